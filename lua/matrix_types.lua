-- Adds the types of a matrix's fields. Unlike other lists, an axis stays as it is written.
local fail = require "lua.fail"
local list = require "lua.list"
local matrix = require "lua.matrix"
local types = require "lua.types"

---@param value any
---@param at Reading
---@return string
local function read_value(value, at)
  if at.field.name == "arch" then
    local items = types.all.strings.read(value, at)
    types.expect(items[1], value, at, 'architectures such as "sm_80"')
    return table.concat(items, ",")
  elseif at.field.name == "options" and type(value) == "boolean" then
    return tostring(value)
  end
  local is_text = type(value) == "string" and value ~= "" or type(value) == "number"
  types.expect(is_text or value == "" and at.field.name == "options", value, at, "strings")
  return types.all.string.read(tostring(value), at)
end

---@param value any
---@param at Reading
---@return AxisEntry[]
local function read_axis(value, at)
  local written = types.is_plain_table(value) and value or { value }
  local entries = list.map(list.positional(written), function(item)
    return { text = read_value(item, at), name = item == "" and "_" or nil }
  end)
  for _, name in ipairs(list.keys(written)) do
    types.expect(name ~= "", name, at, "names with something in them")
    list.push(entries, { name = name, text = read_value(written[name], at) })
  end
  return entries[1] and entries or fail.at(at.where, "an axis in '%s' is an empty list", at.field.name)
end

---@param read fun(value: any, at: Reading): any
---@return fun(value: any, at: Reading): table<string, any>
local function by_option(read)
  return function(value, at)
    local is_named = types.is_plain_table(value) and #list.positional(value) == 0
    types.expect(is_named, value, at, "a table with the options' names as its keys")
    local results = {}
    for _, name in ipairs(list.keys(value)) do
      results[name] = read(value[name], at)
    end
    return results
  end
end

---@param value any
---@param at Reading
---@return table[]
local function read_cells(value, at)
  types.expect(types.is_plain_table(value), value, at, "a list of tables")
  return list.map(list.keys(value)[1] and { value } or list.positional(value), function(item)
    local cell = item and at.shape("cell", item, at.where)
    local function is_set(axis)
      return cell[axis]
    end
    if cell and not (list.find(matrix.AXES, is_set) or next(cell.options or {})) then
      fail.at(at.where, "an entry of '%s' names no axis", at.field.name)
    end
    return cell
  end)
end

local VALUE = "string|number|boolean"
local VALUES = "table<string|integer, " .. VALUE .. ">"

types.all.axis = { read = read_axis, editor = "string|table<string|integer, cubuild.Strings>" }
types.all.axis_value = { read = read_value, editor = "cubuild.Strings" }
types.all.option_axes = { read = by_option(read_axis), editor = "table<string, " .. VALUES .. ">" }
types.all.option_values = { read = by_option(read_value), editor = "table<string, " .. VALUE .. ">" }
types.all.cells = { read = read_cells, editor = "(cubuild.cell|false)[]" }
