-- CMake's syntax: arguments, generator expressions and calls.
local fail = require "lua.fail"
local list = require "lua.list"

local WIDTH = 100

---A CMake file being written.
---@class CMakeText
---@field lines string[]
---@field places [string, string][] folders, the innermost first, and what stands for each
local Text = {}
Text.__index = Text

---@return CMakeText
function Text.new()
  return setmetatable({ lines = {}, places = {} }, Text)
end

---A reference to a variable, to be joined to other text. Users' text has no control characters.
---@param name string
---@return string
function Text.variable(name)
  return "\1" .. name .. "\2"
end

---@param name string an object library
---@return string
function Text.objects_of(name)
  return ("$<TARGET_OBJECTS:%s>"):format(name)
end

---@param part string
---@param whole string
function Text.refuse(part, whole)
  fail.at(nil, "CMake cannot take '%s' in %s; avoid it, or use another format", part, whole)
end

---Refuses text that would not reach a tool as it is. CMake has no escape that survives for these.
---@param value string
---@return string value
function Text.check(value)
  local _, opened = value:gsub("%[", "")
  local _, closed = value:gsub("%]", "")
  local problem = value:match("[;\r\n]") or value:match("%$[<(]") or value:match("\\$")
  if problem or opened ~= closed then
    Text.refuse(problem or value:match("[%[%]]"), value)
  end
  return value
end

---Values that hold only under a condition, such as "$<COMPILE_LANGUAGE:C>" or "LINK_ONLY".
---@param condition string
---@param values string[]
---@return string? nil for no values
function Text.under(condition, values)
  -- A named expression, such as HOST_LINK, would split its text at commas.
  local escapes = { [">"] = "$<ANGLE-R>", [","] = not condition:find("^%$") and "$<COMMA>" }
  return values[1] and ("$<%s:%s>"):format(condition, (table.concat(values, ";"):gsub("[>,]", escapes)))
end

---From now on, `folder` is written as `replacement`.
---@param folder string
---@param replacement string
function Text:place(folder, replacement)
  local at = 1
  while self.places[at] and #self.places[at][1] >= #folder do
    at = at + 1
  end
  table.insert(self.places, at, { folder, replacement })
end

---@param value string
---@return string
function Text:placed(value)
  for _, place in ipairs(self.places) do
    if value:find(place[1], 1, true) then
      value = value:gsub("()" .. place[1]:gsub("%p", "%%%0") .. "%f[^%w_.+-]", function(at)
        local is_inside = value:sub(1, at - 1):find("[/\2][%w_.+-]*$")
        return not is_inside and place[2] or nil
      end)
    end
  end
  return value
end

---@param value string
---@return string
function Text:argument(value)
  value = self:placed(value)
  if value:find("^[%w_.+=:/-]+$") then
    return value
  end
  return '"' .. value:gsub('[\\"]', "\\%0"):gsub("%$%w*{", "\\%0"):gsub("\1(.-)\2", "${%1}") .. '"'
end

---@param ... string
function Text:line(...)
  list.push(self.lines, ...)
end

---Options fill a line, and each path has its own.
---@param words string[]
---@return string
local function wrap(words)
  local rows = {}
  for _, word in ipairs(words) do
    if rows[1] and #rows[#rows] + #word < WIDTH and not (word .. rows[#rows]):find("/") then
      rows[#rows] = rows[#rows] .. " " .. word
    else
      list.push(rows, word)
    end
  end
  return table.concat(rows, words[1]:find("^[%u_]+$") and "\n    " or "\n  ")
end

---One command. A long one gets a line for each of `groups`.
---@param name string
---@param head string[] the arguments of the first line
---@param groups string[][]?
function Text:call(name, head, groups)
  local function spell(values)
    return list.map(values, function(value)
      return self:argument(value)
    end)
  end
  local rows = { name .. "(" .. table.concat(spell(head), " ") }
  for _, group in ipairs(groups or {}) do
    local row = table.concat(spell(group), " ")
    rows[#rows + 1] = #row <= WIDTH and row or wrap(spell(group))
  end
  local whole = table.concat(rows, " "):gsub("^([%w_]+%() ", "%1")
  self:line((#whole < WIDTH and whole or table.concat(rows, "\n  ")) .. ")")
end

---@return string
function Text:text()
  return table.concat(self.lines, "\n") .. "\n"
end

return Text
