-- `find { cmake = ... }`: the question to CMake, and the checks of its answer.
local fail = require "lua.fail"
local installed = require "rules.packages.installed"
local libs = require "rules.libs"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local toolchain = require "rules.packages.toolchain"

local lookup = {}

---Whether CMake has found a package under one of `roots`. A Find module may name only the system's libraries.
---@param answer PackageAnswer
---@param roots string[]
---@return any
local function is_under(answer, roots)
  local layer = answer.usage.layer
  local found = answer.folder and { answer.folder }
    or list.filter(list.join(layer.libs, layer.includes, layer.system_includes), path.is_absolute)
  return not found[1]
    or list.find(found, function(name)
      return list.find(roots, function(root)
        return path.under(root, name .. "/") or path.under(native.real_path(root) or root, name .. "/")
      end)
    end)
end

---@param context Context
---@param node Found
---@return Layer? layer, string? problem
local function ask(context, node)
  local arguments, roots = list.matches(node.cmake, "%S+"), node.prefixes
  local package = table.remove(arguments, 1)
  if not (package and package:find("^[%w_.+-]+$")) or arguments[1] and not arguments[1]:find("^[%d%u]") then
    local problem = 'cmake takes a package and then its oldest version, such as "fmt 9", and not "%s"'
    fail.at(fail.field(node.where, "cmake"), problem, node.cmake)
  end
  local answer = installed.ask(context, {
    name = node.name,
    packages = { package },
    arguments = arguments,
    components = node.components,
    targets = node.targets,
    options = node.options,
    prefixes = roots,
  })
  if not answer.usage then
    return nil, answer.problem
  elseif roots[1] and not is_under(answer, roots) then
    return nil, ("CMake finds %s only outside %s"):format(package, table.concat(roots, " and "))
  end
  local foreign = list.find(answer.usage.layer.libs, function(name)
    return path.is_absolute(name) and libs.is_foreign(context, name)
  end)
  if foreign then
    return nil, ("CMake finds %s, which is not for %s"):format(foreign, context:cross().processor)
  end
  node.targets, node.variables = answer.targets or node.targets, answer.variables
  node.uses_cuda, node.is_stub = answer.usage.uses_cuda, answer.usage.is_stub
  return answer.usage.layer
end

---@param context Context
---@param node Found
---@return Layer? layer, string? problem
function lookup.find(context, node)
  local build_type, layer, problem = toolchain.build_type(context), ask(context, node)
  -- The description may declare the profile only later, and a package can differ by build type.
  node.load = layer and function()
    if toolchain.build_type(context) ~= build_type then
      layer, problem = ask(context, node)
      node.public = layer or fail.at(node.where, "cannot find %s: %s", node.name, problem)
    end
  end
  return layer, problem
end

return lookup
