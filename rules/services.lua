-- What a running description can ask of the machine.
local arch = require "rules.arch"
local fail = require "lua.fail"
local handle = require "lua.handle"
local host = require "rules.host"
local python_packages = require "rules.python.packages"
local ready = require "rules.ready"
local resolve = require "rules.resolve"
local settings = require "lua.settings"
local triple = require "rules.triple"
local version = require "lua.version"

local services = {}

---The module of each call. It is loaded when a description first makes that call.
local CALLS = {
  find = "rules.find",
  fetch = "rules.fetch",
  cmake_project = "rules.packages.project",
  config_header = "rules.config_header",
  generate = "rules.generate",
  test = "rules.test",
}

---@param context Context
---@return table
local function cuda_object(context)
  return handle.object("cuda", ready.toolkit_libraries(context), {
    version = function()
      return context:toolkit().version
    end,
    compiler = function()
      return context.cuda.name
    end,
    root = function()
      return context:toolkit().root
    end,
  })
end

---@param context Context
---@return table
local function host_object(context)
  local function identity(index)
    return function()
      return context:once("host identity", function()
        return { host.identify(context:host().cxx) }
      end)[index]
    end
  end
  local function processor()
    return context:once("host processor", function()
      return triple.processor(host.triple(context:host().cxx))
    end)
  end
  local lazy = { compiler = identity(1), version = identity(2), processor = processor }
  return handle.object("host", { cross = context:cross() ~= nil }, lazy)
end

---@param context Context
---@return Services
function services.new(context)
  local calls = {}
  for name, module in pairs(CALLS) do
    calls[name] = function(checked)
      return require(module).call(context, checked)
    end
  end
  return {
    calls = calls,
    globals = {
      cuda = cuda_object(context),
      host = host_object(context),
      openmp = ready.openmp(context),
      mpi = ready.mpi(context),
      python = python_packages.object(context),
    },
    arch = function(scope)
      context.arch_was_read = true
      return arch.items(context:asked(settings.merge(context:ambient(scope)).arch))
    end,
    file_of = function(target)
      context.uses_python = context.uses_python or target.import_name ~= nil
      local product = resolve.products(context, target)[1]
      return product and product.path
    end,
    check_project = function(project)
      if project.cuda and not context.peeking and not version.range(project.cuda)(context:toolkit().version) then
        fail.at(
          fail.field(project.where, "cuda"),
          "the project needs CUDA %s, and the toolkit is %s; choose another with --toolkit",
          project.cuda,
          context:toolkit().title
        )
      end
    end,
  }
end

return services
