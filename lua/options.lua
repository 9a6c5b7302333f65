-- The project's own options, which users set with -D name=value.
local fail = require "lua.fail"
local list = require "lua.list"
local types = require "lua.types"

local options = {}

---@class Option
---@field name string
---@field default string|number|boolean
---@field choices any[]?
---@field help string?
---@field value string|number|boolean
---@field where Where

local BOOLEANS = {
  on = true,
  ["true"] = true,
  yes = true,
  ["1"] = true,
  off = false,
  ["false"] = false,
  no = false,
  ["0"] = false,
}

---@param choices any[]
---@return string
local function spell(choices)
  return table.concat(list.map(choices, tostring), ", ")
end

---@param option Option
---@param text string
---@return string|number|boolean
local function convert(option, text)
  local value, wanted = text, nil ---@type any, string?
  if type(option.default) == "boolean" then
    value, wanted = BOOLEANS[text:lower()], "on or off"
  elseif math.type(option.default) == "integer" then
    value, wanted = math.tointeger(tonumber(text)), "a whole number"
  elseif type(option.default) == "number" then
    value, wanted = tonumber(text), "a number"
  end
  if option.choices and not list.has(option.choices, value) then
    value, wanted = nil, "one of " .. spell(option.choices)
  end
  if value == nil then
    fail.at(option.where, "-D %s=%s: the option takes %s", option.name, text, wanted)
  end
  return value
end

---Checks a declaration, gives it its value and adds it to `declared`.
---@param declared Option[]
---@param option Option
---@param given table<string, string>
---@return string|number|boolean
function options.declare(declared, option, given)
  for _, other in ipairs(declared) do
    if other.name == option.name then
      fail.at(option.where, "the option '%s' is already declared at %s", option.name, fail.place(other.where))
    end
  end
  if option.default == nil and option.choices then
    option.default = option.choices[1]
  elseif option.default == nil then
    fail.at(option.where, "option needs the field 'default'")
  elseif option.choices and not list.has(option.choices, option.default) then
    local at = fail.field(option.where, "default")
    fail.at(at, "the default %s is none of %s", types.describe(option.default), spell(option.choices))
  end
  option.value = option.default
  if given[option.name] then
    option.value = convert(option, given[option.name])
  end
  declared[#declared + 1] = option
  return option.value
end

---Refuses a value that its option does not take, or that has no option.
---@param declared Option[]
---@param name string
---@param text string
---@param where Where
function options.check_value(declared, name, text, where)
  local by_name = {}
  for _, option in ipairs(declared) do
    by_name[option.name] = option
  end
  local option = by_name[name]
    or fail.at(where, "the project has no option '%s'%s", name, fail.suggest(name, list.keys(by_name)))
  convert(setmetatable({ where = where }, { __index = option }), text)
end

---Refuses a name that the user typed and the description does not declare.
---@param declared Option[]
---@param typed string[]
function options.check_known(declared, typed)
  local names = list.map(declared, function(option)
    return option.name
  end)
  for _, name in ipairs(typed) do
    if not list.has(names, name) then
      fail.at(nil, "-D %s: the project has no such option%s", name, fail.suggest(name, names))
    end
  end
end

---The lines that --help shows.
---@param declared Option[]
---@return string
function options.help(declared)
  local lines = {}
  for _, option in ipairs(declared) do
    local kind = type(option.default)
    local values = kind == "boolean" and "on|off" or kind == "number" and "NUMBER" or "TEXT"
    values = option.choices and spell(option.choices):gsub(", ", "|") or values
    local default = kind == "boolean" and (option.default and "on" or "off") or types.describe(option.default)
    local usage = ("-D %s=%s"):format(option.name, values)
    local help = option.help and option.help .. " " or ""
    lines[#lines + 1] = ("  %s%s  %s(default: %s)\n"):format(usage, (" "):rep(24 - #usage), help, default)
  end
  return table.concat(lines)
end

return options
