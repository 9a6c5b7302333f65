-- Runs the description once, and turns what it declares into CMake's statements.
local Text = require "rules.cmake.text"
local Variant = require "rules.cmake.portable.variant"
local architectures = require "rules.cmake.portable.architectures"
local closure = require "rules.closure"
local code = require "rules.cmake.portable.device_code"
local description = require "lua.description"
local fail = require "lua.fail"
local fixed = require "rules.cmake.targets"
local generated = require "rules.cmake.portable.generated"
local handle = require "lua.handle"
local install = require "rules.cmake.portable.install"
local list = require "lua.list"
local open = require "rules.cmake.portable.open"
local packages = require "rules.cmake.portable.packages"
local path = require "lua.path"
local portable = require "rules.cmake.portable.resolve"
local python = require "rules.cmake.portable.python"
local resolve = require "rules.resolve"
local targets = require "rules.cmake.portable.targets"
local test = require "rules.test"
local tests = require "rules.cmake.portable.tests"
local watch = require "rules.cmake.portable.watch"

local statements = {}

local CALLS = {
  option = open.option,
  find = packages.find,
  fetch = packages.fetch,
  cmake_project = packages.cmake_project,
  config_header = generated.config_header,
  generate = generated.declare,
  test = function(variant, node)
    return test.call(variant.context, node)
  end,
}

---Stands for the toolkit's folder, so that it counts as an absolute path.
local TOOLKIT = "/cubuild-toolkit"

---@param variant Variant
---@return Services
local function services_of(variant)
  local context, calls = variant.context, {}
  local function refuse(...)
    return variant:refuse(description.here(context.description), ...)
  end
  for name, call in pairs(CALLS) do
    calls[name] = function(checked)
      variant.where = checked.where
      return call(variant, checked)
    end
  end
  local cuda = handle.object("cuda", packages.toolkit_libraries(variant), {
    version = function()
      return open.cuda_version(variant)
    end,
    compiler = function()
      return context.cuda.name
    end,
    root = function()
      architectures.enable_cuda(variant)
      variant.text:place(TOOLKIT, Text.variable("CUDAToolkit_BIN_DIR") .. "/..")
      return TOOLKIT
    end,
  })
  return {
    calls = calls,
    rewrite = watch.rewrite,
    globals = watch.add_globals(variant, {
      cuda = cuda,
      host = open.host(variant),
      os = open.os(variant),
      openmp = packages.openmp(),
      mpi = packages.mpi(variant),
      python = python.object(variant),
      -- Only the first run prints.
      print = variant.typed ~= true and function() end or nil,
    }),
    arch = function()
      return refuse("give config.arch, since CMake chooses the architectures; use supports and provides")
    end,
    profile = function()
      return open.profile(variant)
    end,
    version = open.written_version,
    check_read = function(name)
      local spelled = variant:path(name)
      if path.is_absolute(spelled) or path.under(TOOLKIT, name .. "/") or path.under(context.build_dir, name) then
        refuse("look at '%s', which is not one of the project's files", (spelled:gsub("\1(.-)\2", "${%1}")))
      elseif name:find(open.FREE_TEXT) then
        refuse("look at a path that comes from an option or a variable")
      end
    end,
    file_of = function(target)
      ---@cast target OpenTarget
      target.products = target.import_name and python.declare(variant, target) or resolve.products(context, target)
      return (target.products[1] or {}).path
    end,
    check_project = function(project)
      return project.cuda and architectures.check_toolkit(variant, project)
    end,
  }
end

---A path in a flag may lead out of the project.
---@param variant Variant
local function place_parents(variant)
  local folder, spelled = path.folder(variant.context.root), variant:absolute_paths()
  local function is_below(name)
    return path.under(folder, name .. "/")
  end
  while folder ~= "/" and variant:may_reach(folder) and not list.find(spelled, is_below) do
    variant.text:place(folder, Variant.SOURCE_DIR .. path.way(variant.context.root, folder))
    folder = path.folder(folder)
  end
end

---@param variant Variant
local function write_targets(variant)
  local context = variant.context
  local declared, project = context.description.targets, context.description.project
  variant.installed = install.choose(declared)
  for _, generator in
    ipairs(context.generators --[[@as OpenGenerator[] ]])
  do
    generator.makers = generator.when ~= "configure" and { variant:own_name("generate." .. generator.name) } or nil
  end
  local function each_dependency(wanted)
    for _, target in ipairs(declared) do
      variant.where = target.where
      for _, node in ipairs(list.filter(closure.direct(target), wanted)) do
        packages.need(variant, node)
      end
    end
  end
  each_dependency(function(node)
    return node.call ~= "cmake_project"
  end)
  for _, target in
    ipairs(declared --[[@as OpenTarget[] ]])
  do
    variant.where, target.cmake_name = target.where, fixed.name_of(project, target)
    target.object_targets, target.makers = {}, {}
    portable.target(variant, target)
    if target.embed then
      target.provided.includes = { code.embed_folder(variant, target) }
    end
  end
  each_dependency(function(node)
    return node.call == "cmake_project"
  end)
  variant:gap("outputs")
  variant:lines(
    'set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")',
    'set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")',
    'set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/bin")'
  )
  if next(variant.installed) then
    variant:lines("set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)")
  end
  if variant.has_cuda then
    variant:lines("set(CMAKE_CUDA_RUNTIME_LIBRARY None) # Each target names its own.")
  end
  for _, target in
    ipairs(context.targets --[[@as OpenTarget[] ]])
  do
    variant.where = target.where;
    (target.call == "device_code" and code or targets).write(variant, target)
  end
  for _, generator in
    ipairs(context.generators --[[@as OpenGenerator[] ]])
  do
    if generator.makers then
      variant.where = generator.where
      generated.write(variant, generator)
    end
  end
  tests.write(variant)
  install.write(variant)
end

---The values in which a run departs from the defaults, for a message.
---@param variant Variant
---@return string
local function departures(variant)
  local parts = list.map(variant.shared.axes, function(axis)
    local index = variant.choice[axis.key] or 1
    local is_free = axis.free and index == 1 and variant.typed ~= true
    return is_free and axis.title .. " left open" or index > 1 and (axis.tests[index] or ("NOT " .. axis.tests[1]))
  end)
  return parts[1] and (" (with %s)"):format(table.concat(parts, ", ")) or ""
end

---Fills in the atoms of a run. Where the description stops itself, they make CMake stop too.
---@param variant Variant
function statements.write(variant)
  local context = variant.context
  function context.images(_, settings)
    return architectures.images(variant, settings)
  end
  local ok, problem = watch.run(variant, services_of(variant))
  for name, text in pairs(context.description.texts) do
    variant.shared.texts[name] = text
  end
  place_parents(variant)
  if variant.refusal then
    error(variant.refusal, 0)
  elseif not ok then
    variant.problem = tostring(problem)
    variant:stop(variant.problem)
  end
  variant:gap("targets")
  if ok then
    ok, problem = pcall(write_targets, variant)
    problem = not ok and tostring(problem)
    if problem and type(variant.typed) == "table" then
      variant.problem = problem
    elseif problem then
      local where = not problem:find("^[^:]*%.lua:%d") and variant.where or nil
      fail.at(where, "%s%s", problem, departures(variant))
    end
  end
end

return statements
