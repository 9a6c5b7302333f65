-- What a CMake target links, and what those who use it must link.
local Text = require "rules.cmake.text"
local architectures = require "rules.cmake.portable.architectures"
local closure = require "rules.closure"
local commands = require "rules.compilers.nvcc.commands"
local compiling = require "rules.cmake.portable.compiling"
local escape = require "rules.compilers.nvcc.escape"
local fixed = require "rules.cmake.targets"
local layout = require "rules.install.layout"
local libs = require "rules.libs"
local link = require "rules.link"
local list = require "lua.list"
local path = require "lua.path"
local python = require "rules.cmake.portable.python"
local usage = require "rules.cmake.usage"

local linking = {}

local RUNTIMES = { static = "CUDA::cudart_static", shared = "CUDA::cudart" }

---@param variant Variant
---@param name string as in `libs`
---@return string
local function library_of(variant, name)
  -- A bare name could be that of a target.
  return path.is_absolute(name) and variant:path(name) or Text.check(name:find("^[-\1]") and name or "-l" .. name)
end

---The libraries of `user`, which is a target or stands for any user of `itself`.
---@param variant Variant
---@param user OpenTarget
---@param nodes (OpenTarget|Package)[]
---@param itself OpenTarget?
---@return string[]
local function libraries_of(variant, user, nodes, itself)
  local visible, names = list.set(compiling.packages(user)), {}
  local function add(name, is_open)
    list.push(names, is_open and name or Text.under("LINK_ONLY", { name }))
  end
  local uses_cuda, has_rdc, cudart = user.uses_cuda, user.dlink ~= nil, user.settings.cudart
  for _, node in ipairs(nodes) do
    local role = closure.role(node)
    if (role == "static" or role == "shared") and node ~= itself then
      add(node.cmake_name, fixed.agrees(node.passed_on, user.settings))
    end
    for _, name in ipairs(node.cmake_targets or {}) do
      add(name, visible[name])
    end
    uses_cuda, cudart = uses_cuda or node.uses_cuda, cudart or node.settings and node.settings.cudart
    has_rdc = has_rdc or role == "static" and (node.dlink ~= nil or node.has_rdc)
  end
  for _, layer in ipairs(libs.layers(user, nodes)) do
    for _, name in ipairs(layer.libs or {}) do
      list.push(names, library_of(variant, name))
    end
  end
  if uses_cuda then
    local runtime = RUNTIMES[cudart or "static"]
    list.push(names, has_rdc and "-lcudadevrt" or nil)
    add(runtime or "CUDA::toolkit", user.uses_cuda)
  end
  return names
end

---@param variant Variant
---@param name string
---@param scope string
---@param user OpenTarget
---@param itself OpenTarget?
---@return string[] rpath
function linking.write(variant, name, scope, user, itself)
  local nodes, line, folders = link.nodes(user), { flags = {}, rpath = {} }, {}
  local layers = libs.layers(user, nodes)
  link.add_flags(line, list.reversed(layers))
  for _, layer in ipairs(layers) do
    list.extend(folders, layer.lib_dirs)
    for _, file in ipairs(layer.libs or {}) do
      line.rpath[#line.rpath + 1] = path.is_absolute(file) and file:find("%.so[.%d]*$") and path.folder(file) or nil
    end
  end
  local flags, rpath = usage.link_flags(line)
  variant:items("target_link_directories", { name }, scope, variant:paths(list.unique(folders)))
  variant:items("target_link_libraries", { name }, scope, libraries_of(variant, user, nodes, itself))
  variant:items("target_link_options", { name }, scope, usage.options(flags), "HOST_LINK")
  return list.map(list.unique(rpath), function(folder)
    return path.is_absolute(folder) and variant:path(folder) or Text.check(folder)
  end)
end

---@param variant Variant
---@param target Resolved
---@return string
function linking.installed_folder(variant, target)
  return target.import_name and python.folder(target) or layout.folder(variant.context, target)
end

---The run paths that lead from an installed target to the project's other installed libraries.
---@param variant Variant
---@param target OpenTarget
---@return string[]
function linking.installed_rpath(variant, target)
  local here = linking.installed_folder(variant, target)
  return list.unique(list.map(link.nodes(target), function(node)
    return closure.is_shared(node) and "$ORIGIN" .. path.way(here, linking.installed_folder(variant, node))
  end))
end

---The flags of a target's device link, without the architectures.
---@param variant Variant
---@param target OpenTarget
---@param dlink DeviceLink
---@return string[]
function linking.device_flags(variant, target, dlink)
  local settings = target.settings
  local flags = list.join(compiling.compress_flags(variant, settings), { dlink.lto and "-dlto" or nil })
  list.extend(
    flags,
    list.filter(settings.cuda_flags, function(flag)
      return commands.ALSO_FOR_DEVICE_LINK[flag]
    end)
  )
  for _, flag in ipairs(dlink.lto and settings.ptxas_flags or {}) do
    list.push(flags, escape.forward("-Xptxas", flag))
  end
  for _, layer in ipairs(list.reversed(libs.layers(target, closure.inside(target)))) do
    list.extend(flags, layer.device_link_flags)
  end
  return flags
end

---@param variant Variant
---@param target OpenTarget
---@param name string
---@param properties table<string, string?>
function linking.device_link(variant, target, name, properties)
  local archs = assert(target.link_archs)
  local wanted = Text.variable(archs)
  properties.CUDA_ARCHITECTURES = properties.CUDA_ARCHITECTURES or wanted
  local flags = {
    properties.CUDA_ARCHITECTURES ~= wanted and architectures.flags(variant, archs, "fatbin"):gsub("\2", ".escaped\2")
      or nil,
  }
  list.extend(flags, linking.device_flags(variant, target, target.dlink))
  variant:items("target_link_options", { name }, "PRIVATE", usage.options(flags), "DEVICE_LINK")
  properties.CUDA_RESOLVE_DEVICE_SYMBOLS, properties.POSITION_INDEPENDENT_CODE = "ON", "ON"
end

return linking
