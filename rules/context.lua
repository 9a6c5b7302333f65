-- One configuration: the request, its description, and the tools, each found on first need.
local arch = require "rules.arch"
local compilers = require "rules.compilers.interface"
local cross = require "rules.cross"
local description = require "lua.description"
local host = require "rules.host"
local list = require "lua.list"
local native = require "native"
local profiles = require "lua.profiles"
local programs = require "rules.programs"
local supports = require "rules.supports"
local variables = require "rules.variables"

---@class Context
---@field request Request
---@field root string
---@field build_dir string
---@field work_dir string where generated sources and headers go
---@field description Description
---@field cuda CudaCompiler
---@field peeking boolean the description is run only to look at it, so nothing is written or run
---@field targets Resolved[] each after those that it depends on
---@field generators Generator[]
---@field generated table<string, Generator> what makes each generated file
---@field arch_was_read boolean? the description has looked at config.arch
---@field uses_python boolean? the description has a Python module, or has named a dependency of `python`
---@field description_has_run boolean?
---@field tests DeclaredTest[]
---@field planned_tests PlannedTest[]
---@field outer Context? the cross build, if this one makes its generators' programs
---@field private known table<any, any>
local Context = {}
Context.__index = Context

---@param request Request
---@param peeking boolean?
---@return Context
function Context.new(request, peeking)
  local self = { request = request, root = request.root, build_dir = request.build_dir }
  self.cuda = compilers.choose(request)
  self.description, self.peeking = description.new(request), peeking or false
  self.targets, self.generators, self.generated, self.known = {}, {}, {}, {}
  self.tests, self.planned_tests = {}, {}
  -- Among the sources, generated files would meet the project's own folders and globs.
  self.work_dir = request.build_dir .. (request.build_dir == request.root and "/.cubuild/work" or "")
  return setmetatable(self, Context)
end

---The result of `compute`, which runs only the first time for each key.
---@param key any
---@param compute function
---@return any
function Context:once(key, compute)
  if self.known[key] == nil then
    self.known[key] = compute() or false
  end
  return self.known[key]
end

---The system that programs are built for, when that is not this machine.
---@return Cross?
function Context:cross()
  return self:once("cross", function()
    return cross.find(self)
  end) or nil
end

---@return Host
function Context:host()
  return self:once("host", function()
    return host.find(self.request, self:cross(), function(typed)
      return self.cuda.host_compiler(self, typed)
    end)
  end)
end

---@return Compiler
function Context:cc()
  return self:once("cc", function()
    return host.cc(self:host())
  end)
end

---The folders that the C++ compiler searches unasked.
---@return { include_dirs: string[], lib_dirs: string[] }
function Context:system_dirs()
  return self:once("system folders", function()
    local include_dirs, lib_dirs = host.search_dirs(self:host().cxx, self:cross())
    return { include_dirs = include_dirs, lib_dirs = lib_dirs }
  end)
end

---@return Toolkit
function Context:toolkit()
  return self.cuda.find(self)
end

---The layers under every target of a scope: defaults, the environment, the profile.
---@param scope Scope?
---@return Layer[]
function Context:ambient(scope)
  local environment = self:once("environment", function()
    local layer = self.cuda.environment(self)
    layer.c_flags, layer.cxx_flags = programs.env_words("CFLAGS"), programs.env_words("CXXFLAGS")
    layer.link_flags = programs.env_words("LDFLAGS")
    return layer
  end)
  local profile = profiles.layers(self.description.profiles, self.request.profile or profiles.DEFAULT)
  return list.join(description.defaults(scope), { environment }, profile)
end

---The list that counts for some settings, if there is one anywhere.
---@param written ArchText? the description's
---@return ArchText?
function Context:arch_list(written)
  if self.request.arch then
    return { text = self.request.arch, where = { file = "--arch" } }
  end
  return written and written.is_forced and written or variables.cudaarchs() or written or self:pasted_archs()
end

---The architecture list that the compiler's flags in the environment make.
---@return ArchText?
function Context:pasted_archs()
  return self:once("pasted architectures", function()
    return self.cuda.pasted_archs(self)
  end) or nil
end

---@param written ArchText
---@return Image[]
function Context:parsed(written)
  return self:once("arch " .. written.text, function()
    return arch.parse(written.text, self:toolkit(), written.where)
  end)
end

---The architectures that are asked for.
---@param written ArchText? the description's
---@return Image[]
function Context:asked(written)
  local chosen = self:arch_list(written)
  if chosen then
    return self:parsed(chosen)
  elseif self.outer then
    -- A generator's program may write code for config.arch, so it must see the cross build's.
    return self.outer:asked(nil)
  end
  return self:once("default arch", function()
    local found = not self:cross() and self:toolkit().gpus()
    local reason = self:cross() and "the build is for another machine" or "there is no GPU"
    local images = found or self:toolkit().default
    arch.check(images, self:toolkit(), { file = "this machine's GPU" })
    native.note(
      ("cubuild: no architecture was asked for, so using %s (%s); choose with --arch"):format(
        arch.text(images),
        found and "this machine's GPU" or "the toolkit's default, as " .. reason
      )
    )
    return images
  end)
end

---What is asked for and supported. When that is nothing, also the `supports` that left nothing.
---@param settings Settings
---@return Image[] images, ArchText? culprit
function Context:images(settings)
  local images = self:asked(settings.arch)
  for _, constraint in ipairs(settings.constraints) do
    images = supports.intersect(images, constraint.text, constraint.where)
    if not images[1] then
      return images, constraint
    end
    arch.check(images, self:toolkit(), constraint.where)
  end
  return images, nil
end

return Context
