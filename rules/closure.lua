-- Walks over dependencies. A description can name only what it has already declared, so there are
-- no cycles.
local Walk = require "rules.walk"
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

---@alias NodeTest fun(node: Node): any
---@alias Search fun(target: Node): Node[]

---@param node Node
---@return Node[]
function closure.direct(node)
  return list.join(node.deps, node.private_deps)
end

---@param node Node
---@return Node[]
local function last_first(node)
  return list.reversed(closure.direct(node))
end

---@return true
local function any()
  return true
end

---A search for the wanted nodes below a target, each before those that it depends on and otherwise
---as written. It remembers its work, so make it once and use it for every target.
---@param edges fun(node: Node): Node[]
---@param wanted NodeTest
---@return Search
local function search(edges, wanted)
  local walk = Walk.new(function(node)
    return SEALED[closure.role(node)] and {} or list.reversed(edges(node))
  end, wanted)
  return function(target)
    return list.reversed(walk:from(target, last_first))
  end
end

---A search through everything that a target needs.
---@param wanted NodeTest
---@return Search
function closure.among_all(wanted)
  return search(closure.direct, wanted)
end

---A search down to and with the nodes for which `stops` holds.
---@param stops NodeTest
---@param wanted NodeTest? all by default
---@return Search
function closure.down_to(stops, wanted)
  return search(function(node)
    return stops(node) and {} or closure.direct(node)
  end, wanted or any)
end

---@param node Node
---@return boolean
function closure.is_shared(node)
  return closure.role(node) == "shared"
end

---Everything that a target needs, at build time or at run time.
closure.all = closure.among_all(any)

---The nodes that no shared library stands in front of.
closure.inside = closure.down_to(closure.is_shared)

---The nodes that the link of a target sees. A shared library hides its private dependencies.
closure.linked = search(function(node)
  return closure.is_shared(node) and node.deps or closure.direct(node)
end, any)

---What a target's user expects beside it: loaded device code, modules, other programs, generated files.
closure.companions = closure.among_all(function(node)
  local role = closure.role(node)
  return role == "file" or role == "module" or role == "executable" or role == "generate"
end)

---What a target loads at run time.
closure.loaded = closure.among_all(function(node)
  local role = closure.role(node)
  return role == "shared" or role == "module" or role == "file"
end)

local visible = Walk.new(function(node)
  return SEALED[closure.role(node)] and {} or node.deps
end, function(node)
  local provided = (node --[[@as Resolved]]).provided or {}
  return node.public or node.generated or provided.includes or provided.defines and provided.defines[1]
end)

---The nodes that give settings or generated files to `target`, each after those that it depends on.
---@param target Node
---@return Node[]
function closure.visible(target)
  return list.join(visible:from(target, closure.direct))
end

---Whether a dependency gives `target` the toolkit's headers. Each has taken that from its own.
---@param target Node
---@return boolean
function closure.brings_cuda(target)
  return list.find(closure.direct(target), function(node)
    return node.uses_cuda
  end) ~= nil
end

local loose = closure.down_to(function(node)
  return closure.role(node) == "static" or closure.role(node) == "shared"
end, function(node)
  return closure.role(node) == "object" or closure.role(node) == "embedded"
end)

---The targets whose objects go into the archive or link of `target`: itself, and the object
---libraries and embedded device code that no library between them holds.
---@param target Resolved
---@return Resolved[]
function closure.holders(target)
  return list.join({ target }, loose(target))
end

return closure
