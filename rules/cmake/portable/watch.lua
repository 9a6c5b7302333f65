-- While the description runs, a word stands for each value that CMake's user may choose freely. This
-- sees what the description does with those words. A comparison with known text gives the axis another
-- value, and any other look inside the word is refused.
local description = require "lua.description"
local list = require "lua.list"
local native = require "native"

local watch = {}

local STRING_FUNCTIONS = list.matches("byte find gmatch gsub len lower match reverse sub upper", "%S+")

---Lua has no hook for these operators, so each operand goes through a metamethod that gives it back.
---`|` binds just tighter than a comparison, and `^` just tighter than `#`, so no operand needs parsing.
local WATCHED = {
  ["=="] = "|cubuild_left == cubuild_equal|",
  ["~="] = "|cubuild_left ~= cubuild_equal|",
  ["<"] = "|cubuild_left < cubuild_order|",
  ["<="] = "|cubuild_left <= cubuild_order|",
  [">"] = "|cubuild_left > cubuild_order|",
  [">="] = "|cubuild_left >= cubuild_order|",
  ["#"] = "#cubuild_length^",
  ["["] = "[cubuild_key(",
  ["]"] = ")]",
}

---@param text string valid Lua
---@param at integer
---@return integer last where the comment, string, attribute or operator that starts at `at` ends
local function token_end(text, at)
  local level = text:match("^%-%-%[(=*)%[", at) or text:match("^%[(=*)%[", at)
  local quote = text:match("^[\"']", at)
  if level then
    return assert(select(2, text:find("]" .. level .. "]", at, true)))
  elseif quote then
    repeat
      at = assert(text:find("[\\" .. quote .. "]", at + 1))
      local is_escape = text:sub(at, at) == "\\"
      at = is_escape and at + 1 or at
    until not is_escape
    return at
  end
  for _, pattern in ipairs { "^%-%-[^\r\n]*", "^<%s*const%s*>", "^<%s*close%s*>", "^<<", "^>>", "^[<>=~]=" } do
    local _, last = text:find(pattern, at)
    if last then
      return last
    end
  end
  return at
end

---@type table<string, string>
local rewritten = {}

---The same program, on the same lines, with its operators watched.
---@param text string
---@return string
function watch.rewrite(text)
  if not rewritten[text] and load(text, "", "t") then
    local parts, done = {}, 0
    for at in text:gmatch("()[][<>=~#\"'-]") do
      ---@cast at -string, +integer
      if at > done then
        local last = token_end(text, at)
        local token = text:sub(at, last)
        list.push(parts, text:sub(done + 1, at - 1), WATCHED[token] or token)
        done = last
      end
    end
    rewritten[text] = table.concat(parts) .. text:sub(done + 1)
  end
  return rewritten[text] or text
end

---The axis whose word is in `value`, if there is one.
---@param variant Variant
---@param value any
---@return OpenAxis?
local function axis_in(variant, value)
  return list.find(variant.shared.axes, function(axis)
    local word = axis.free and axis.values[1]
    return word and (value == word or type(value) == "string" and value:find(tostring(word), 1, true))
  end)
end

---@param variant Variant
---@param value any
---@param use string what the description does with the value
---@return any value
local function forbid(variant, value, use)
  local axis = axis_in(variant, value)
  if axis then
    local problem = "leave %s open, since the description %s; make it an option with choices, or fix one with -D"
    variant:refuse(description.here(variant.context.description), problem, axis.title, use)
  end
  return value
end

---Adds the value for which `open` would equal `known`.
---@param variant Variant
---@param open any
---@param known any
local function note_equal(variant, open, known)
  local axis = type(open) == type(known) and open ~= known and axis_in(variant, open)
  if not axis then
    return
  elseif type(axis.values[1]) == "number" then
    forbid(variant, open, "compares it")
  end
  local before, after = open:match("^(.-)" .. axis.values[1] .. "(.*)$")
  forbid(variant, before .. after .. known, "compares it with another open value")
  local value = known:sub(#before + 1, -#after - 1)
  if before .. value .. after == known and not list.has(axis.values, value) then
    list.push(axis.values, value)
  end
end

---Adds the globals that rewritten text uses, and those that must not read a word.
---@param variant Variant
---@param globals table<string, any>
---@return table<string, any> globals
function watch.add_globals(variant, globals)
  local lefts = {}
  local function operator(event, act)
    return setmetatable({}, { [event] = act })
  end
  globals.cubuild_left = operator("__bor", function(left)
    lefts[#lefts + 1] = { left }
    return left
  end)
  globals.cubuild_equal = operator("__bor", function(_, right)
    local left = table.remove(lefts)[1]
    note_equal(variant, left, right)
    note_equal(variant, right, left)
    return right
  end)
  globals.cubuild_order = operator("__bor", function(_, right)
    forbid(variant, table.remove(lefts)[1], "compares it")
    return (forbid(variant, right, "compares it"))
  end)
  globals.cubuild_length = operator("__pow", function(_, value)
    return (forbid(variant, value, "takes its length"))
  end)
  function globals.cubuild_key(key)
    return (forbid(variant, key, "uses it as a table's key"))
  end
  globals.tonumber = native.keep_caller(function(value, ...)
    return tonumber(type(value) == "string" and forbid(variant, value, "reads it with tonumber") or value, ...)
  end)
  return globals
end

---Runs the description, and refuses the string functions that it calls on a word.
---@param variant Variant
---@param services Services
---@return boolean ok, any problem
function watch.run(variant, services)
  local state, real = variant.context.description, {}
  for _, name in ipairs(STRING_FUNCTIONS) do
    real[name] = string[name]
    local function watched(text, ...)
      if state.texts[debug.getinfo(3, "S").source] then
        forbid(variant, text, "reads it with string." .. name)
        forbid(variant, (...), "reads it with string." .. name)
      end
      return real[name](text, ...)
    end
    rawset(string, name, native.keep_caller(watched))
  end
  local ok, problem = pcall(description.run, state, services)
  for name, original in pairs(real) do
    rawset(string, name, original)
  end
  return ok, problem
end

return watch
