-- Walks over dependencies. A description can name only what it has already declared, so there are
-- no cycles.
local list = require "lua.list"

local closure = {}

---How `deps` uses a node: a library's first kind, "embedded" or "file" for device code, and else
---the call that made it.
---@param node Node
---@return string
function closure.role(node)
  ---@cast node Declared
  if node.call == "device_code" then
    return node.embed and "embedded" or "file"
  end
  return node.call == "library" and node.kind[1] or node.call
end

---These stand alone: their own dependencies do not reach whoever depends on them.
local SEALED = { executable = true, module = true, embedded = true, file = true }

---Every node below `start`, each before those that it depends on and otherwise as written.
---@param start Node
---@param edges fun(node: Node): Node[]
---@return Node[]
local function below(start, edges)
  local order, seen = {}, {}
  local function visit(nodes)
    for _, node in ipairs(list.reversed(nodes)) do
      if not seen[node] then
        seen[node] = true
        visit(SEALED[closure.role(node)] and {} or edges(node))
        order[#order + 1] = node
      end
    end
  end
  visit(closure.direct(start))
  return list.reversed(order)
end

---@param node Node
---@return Node[]
function closure.direct(node)
  return list.join(node.deps, node.private_deps)
end

---Everything that `target` needs, at build time or at run time.
---@param target Node
---@return Node[]
function closure.all(target)
  return below(target, closure.direct)
end

---The nodes whose public settings reach `target`, each after those that it depends on.
---@param target Node
---@return Node[]
function closure.visible(target)
  local order, seen = {}, {}
  local function visit(nodes)
    for _, node in ipairs(nodes) do
      if not seen[node] then
        seen[node] = true
        visit(SEALED[closure.role(node)] and {} or node.deps)
        order[#order + 1] = node
      end
    end
  end
  visit(closure.direct(target))
  return order
end

---The nodes that the link of `target` sees. A shared library hides its private dependencies.
---@param target Node
---@return Node[]
function closure.linked(target)
  return below(target, function(node)
    return closure.role(node) == "shared" and node.deps or closure.direct(node)
  end)
end

---The nodes below `target`, down to and with those for which `stops` holds.
---@param target Node
---@param stops fun(node: Node): any
---@return Node[]
function closure.down_to(target, stops)
  return below(target, function(node)
    return stops(node) and {} or closure.direct(node)
  end)
end

---The targets whose objects go into the archive or link of `target`: itself, and the object
---libraries and embedded device code that no library between them holds.
---@param target Resolved
---@return Resolved[]
function closure.holders(target)
  local nodes = closure.down_to(target, function(node)
    return closure.role(node) == "static" or closure.role(node) == "shared"
  end)
  return list.join(
    { target },
    list.filter(nodes, function(node)
      return closure.role(node) == "object" or closure.role(node) == "embedded"
    end)
  )
end

return closure
