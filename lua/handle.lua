-- Handles are what a description holds of targets, dependencies and facts: read-only objects on
-- which an unknown field is an error.
local fail = require "lua.fail"
local list = require "lua.list"

local handle = {}

---@type table<table, Node>
local nodes = setmetatable({}, { __mode = "k" })

---An object with fixed fields. A field that is a function in `lazy` is computed at each read.
---@param title string
---@param values table<string, any>
---@param lazy table<string, fun(): any>?
---@return table
function handle.object(title, values, lazy)
  lazy = lazy or {}
  return setmetatable({}, {
    __metatable = title,
    __tostring = function()
      return title
    end,
    __index = function(_, key)
      if lazy[key] then
        return lazy[key]()
      elseif values[key] == nil then
        local known = list.join(list.keys(values), list.keys(lazy))
        error(("%s has no field '%s'%s"):format(title, tostring(key), fail.suggest(tostring(key), known)), 2)
      end
      return values[key]
    end,
    __newindex = function(_, key)
      error(("cannot set '%s': %s is read-only"):format(tostring(key), title), 2)
    end,
  })
end

---The handle that stands for `node` in deps, sources and commands.
---@param node Node
---@param values table<string, any>? fields beside `name`
---@param lazy table<string, fun(): any>?
---@return table
function handle.of(node, values, lazy)
  values = values or {}
  values.name = node.name
  local object = handle.object(("%s '%s'"):format(node.call, node.name), values, lazy)
  nodes[object] = node
  return object
end

---@param value any
---@return Node?
function handle.node(value)
  return nodes[value]
end

return handle
