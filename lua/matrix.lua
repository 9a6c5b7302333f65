-- `matrix`: axes of configuration, and the cells that they make.
local fail = require "lua.fail"
local list = require "lua.list"

local matrix = {}

---One value of an axis.
---@class AxisEntry
---@field text string as it would be typed
---@field name string? the key that it was written under

---@class Axis
---@field key string "arch", "profile", "toolkit", "cxx", "cudacxx", or "options.NAME"
---@field entries AxisEntry[]

---@class MatrixCell
---@field name string
---@field values table<string, AxisEntry> by the axis's key

---@class Matrix
---@field name string
---@field where Where
---@field cells MatrixCell[]

matrix.AXES = { "arch", "profile", "toolkit", "cxx", "cudacxx" }

local MAX_CELLS = 4096
local MAX_NAME_BYTES = 200

---The axes of a matrix, or the values of one entry of include or exclude, under flat keys.
---@param checked table
---@return table<string, any>
local function flatten(checked)
  local flat = {}
  for _, key in ipairs(matrix.AXES) do
    flat[key] = checked[key]
  end
  for name, value in pairs(checked.options or {}) do
    flat["options." .. name] = value
  end
  return flat
end

---@param flat table<string, any>
---@return string[]
local function keys_in_order(flat)
  return list.filter(list.unique(list.join(matrix.AXES, list.keys(flat))), function(key)
    return flat[key]
  end)
end

---@param count number
---@param where Where
local function check_size(count, where)
  if count > MAX_CELLS then
    fail.at(where, "the matrix has more than %d cells: %.15g", MAX_CELLS, count)
  end
end

---@param axes table<string, AxisEntry[]>
---@param where Where
---@return table<string, AxisEntry>[]
local function product(axes, where)
  local rows, count = next(axes) and { {} } or {}, 1.0
  for _, entries in pairs(axes) do
    count = count * #entries
  end
  check_size(count, where)
  for _, key in ipairs(keys_in_order(axes)) do
    local longer = {}
    for _, row in ipairs(rows) do
      for _, entry in ipairs(axes[key]) do
        local copy = { [key] = entry }
        for other, value in pairs(row) do
          copy[other] = value
        end
        list.push(longer, copy)
      end
    end
    rows = longer
  end
  return rows
end

---The entry that `text` names, or else the one that has it as its value.
---@param entries AxisEntry[]?
---@param text string
---@return AxisEntry?
local function look_up(entries, text)
  return list.find(entries or {}, function(entry)
    return entry.name == text
  end) or list.find(entries or {}, function(entry)
    return entry.text == text
  end)
end

---@param rows table<string, AxisEntry>[]
---@param axes table<string, AxisEntry[]>
---@param pattern table<string, string>
---@param where Where
---@return table<string, AxisEntry>[]
local function without(rows, axes, pattern, where)
  local wanted = {}
  for _, key in ipairs(keys_in_order(pattern)) do
    local known = list.map(axes[key] or {}, function(entry)
      return entry.name or entry.text
    end)
    wanted[key] = look_up(axes[key], pattern[key])
      or fail.at(where, "exclude: the axis %s has no '%s'%s", key, pattern[key], fail.suggest(pattern[key], known))
  end
  return list.filter(rows, function(row)
    return list.find(list.keys(wanted), function(key)
      return row[key] ~= wanted[key]
    end)
  end)
end

---@param row table<string, AxisEntry>
---@return string
local function name_of(row)
  return table.concat(list.map(keys_in_order(row), function(key)
    return ((row[key].name or row[key].text):gsub("[^%w_.]", "_"))
  end), "-")
end

---@param rows table<string, AxisEntry>[]
---@param where Where
---@return MatrixCell[]
local function name_cells(rows, where)
  local taken = {}
  return list.map(rows, function(row)
    local name = name_of(row)
    local problem = taken[name] and "two cells are named '%s'"
      or (#name > MAX_NAME_BYTES or name:find("^%.%.?$") or name == ".cubuild") and "'%s' cannot name a cell's folder"
    if problem then
      fail.at(where, problem .. "; name the values, as in { ampere = \"sm_80\" }", name)
    end
    taken[name] = true
    return { name = name, values = row }
  end)
end

---Works out the cells, and adds the matrix to `declared`.
---@param declared table<string, Matrix>
---@param checked table
function matrix.declare(declared, checked)
  local name, where, axes = checked.name or "default", checked.where, flatten(checked)
  if declared[name] then
    fail.at(where, "the matrix '%s' is already declared at %s", name, fail.place(declared[name].where))
  end
  local rows = product(axes, where)
  for _, entry in ipairs(checked.exclude or {}) do
    rows = without(rows, axes, flatten(entry), fail.field(where, "exclude"))
  end
  check_size(#rows + #(checked.include or {}), fail.field(where, "include"))
  for _, entry in ipairs(checked.include or {}) do
    local row = {}
    for key, text in pairs(flatten(entry)) do
      row[key] = look_up(axes[key], text) or { text = text }
    end
    list.push(rows, row)
  end
  if not rows[1] then
    fail.at(where, "the matrix '%s' has no cell", name)
  end
  declared[name] = { name = name, where = where, cells = name_cells(rows, where) }
end

---What a cell sets, as it would be typed.
---@class CellSettings
---@field arch string?
---@field profile string?
---@field toolkit string?
---@field cxx string?
---@field cudacxx string?
---@field options table<string, string>? nil when it sets none

---@param cell MatrixCell
---@return CellSettings
function matrix.settings(cell)
  local settings = {}
  for key, entry in pairs(cell.values) do
    local option = key:match("^options%.(.*)")
    if option then
      settings.options = settings.options or {}
      settings.options[option] = entry.text
    else
      settings[key] = entry.text
    end
  end
  return settings
end

return matrix
