-- The dependencies among imported targets.
local list = require "lua.list"

local graph = {}

---A string is a ready dependency, such as "cuda.cublas".
---@alias ImportedDependency ImportedTarget|ImportedPackage|string

---@param node ImportedDependency
---@return boolean
function graph.is_target(node)
  return type(node) == "table" and node.call ~= nil
end

---@param target ImportedTarget
---@return ImportedDependency[]
function graph.direct(target)
  return list.join(target.deps, target.private_deps)
end

---@param target ImportedTarget
---@param dependency ImportedDependency?
---@param is_public boolean?
function graph.depend(target, dependency, is_public)
  if dependency and dependency ~= target and not list.has(graph.direct(target), dependency) then
    list.push((is_public or target.call ~= "library") and target.deps or target.private_deps, dependency)
  end
end

---@param target ImportedTarget
---@param edges fun(node: ImportedTarget): ImportedDependency[]
---@return ImportedDependency[]
local function below(target, edges)
  local found = graph.direct(target)
  local seen = list.set(found)
  for _, node in ipairs(found) do
    for _, each in ipairs(graph.is_target(node) and edges(node --[[@as ImportedTarget]]) or {}) do
      found[#found + 1], seen[each] = not seen[each] and each or nil, true
    end
  end
  return found
end

---The dependencies whose public settings a target gets.
---@param target ImportedTarget
---@return ImportedDependency[]
function graph.visible(target)
  return below(target, function(node)
    return node.deps
  end)
end

---The dependencies that a target's link sees.
---@param target ImportedTarget
---@return ImportedDependency[]
function graph.linked(target)
  return below(target, function(node)
    return node.kind == "shared" and node.deps or graph.direct(node)
  end)
end

---The values that packages may have given to a target, itself or through some of its dependencies.
---@param target ImportedTarget
---@param nodes ImportedDependency[]
---@return table<string, true>
function graph.supplied(target, nodes)
  local sets, values = list.join(target.supplies), {}
  for _, node in ipairs(list.filter(nodes, graph.is_target)) do
    list.extend(sets, node.supplies)
  end
  for _, set in ipairs(list.unique(sets)) do
    for value in pairs(set) do
      values[value] = true
    end
  end
  return values
end

return graph
