-- Checks a table that a description wrote against its shape, and gives its values one form.
local fail = require "lua.fail"
local fields = require "lua.fields"
local list = require "lua.list"
local types = require "lua.types"

local check = {}

local MAX_NESTING = 64

---What people who come from other tools write, and what it is called here.
local OTHER_NAMES = {
  srcs = "sources",
  files = "sources",
  include_dirs = "includes",
  includedirs = "includes",
  dependencies = "deps",
  links = "libs",
  libraries = "libs",
  cflags = "c_flags",
  flags = "cuda_flags",
  nvcc_flags = "cuda_flags",
  ldflags = "link_flags",
  architectures = "arch",
  gencode = "arch",
  type = "kind",
  command = "run",
}

---@param shape Shape
---@param key string
---@return string
local function advice(shape, key)
  if shape.name == "public" and key == "deps" then
    return "; write deps beside public, since they reach dependants already"
  elseif shape.by_name[OTHER_NAMES[key]] then
    return fail.suggest(OTHER_NAMES[key], { OTHER_NAMES[key] })
  end
  local owners = list.filter(list.keys(fields.shapes), function(name)
    return fields.shapes[name].by_name[key]
  end)
  if #owners > 0 and #owners <= 3 then
    return "; it is a field of " .. table.concat(owners, ", ")
  end
  return fail.suggest(key, list.keys(shape.by_name))
end

---The checked fields of `raw`, and `where`. A group's unnamed items are left to the caller.
---@param name string a key of fields.shapes
---@param raw any
---@param where Where
---@param outer table[]? the tables whose fields hold `raw`
---@return table
function check.shape(name, raw, where, outer)
  local shape = fields.shapes[name]
  local title = name == "group" and "a source group" or name
  if type(raw) ~= "table" or getmetatable(raw) then
    fail.at(where, "%s takes a table of fields, as in %s { ... }, not %s", title, name, types.describe(raw))
  end
  outer = outer or {}
  if list.has(outer, raw) or #outer >= MAX_NESTING then
    fail.at(where, "%s holds itself, or nests more than %d tables deep", title, MAX_NESTING)
  end
  local function check_inner(inner_name, inner, inner_where)
    return check.shape(inner_name, inner, inner_where, list.join(outer, { raw }))
  end
  local checked = { where = where }
  for _, key in ipairs(list.keys(raw)) do
    local field, at = shape.by_name[key], fail.field(where, key)
    if not field then
      fail.at(at, "unknown field '%s' in %s%s", key, title, advice(shape, key))
    end
    checked[key] = types.read(field, raw[key], at, check_inner)
  end
  for key, value in next, raw do
    if type(key) ~= "string" and value and not (name == "group" and math.type(key) == "integer") then
      fail.at(where, "%s in %s has no field name; put several values in braces", types.describe(value), title)
    end
  end
  for _, field in ipairs(shape.fields) do
    local value = checked[field.name]
    if field.required and (value == nil or type(value) == "table" and #value == 0) then
      fail.at(where, "%s needs the field '%s'", title, field.name)
    end
  end
  return checked
end

return check
