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

---A whole argument that stands for the items of a list, of which there may be none.
---@param name string
---@return string
function Text.items_of(name)
  return "\3" .. name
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

---CMake writes compile options into a variable of a Makefile, where it escapes # but not the
---backslashes before one, which Make then halves. So under Makefiles they are given twice.
---@param options string
---@return string
local function survive_make(options)
  local under_make = ("$<STREQUAL:%s,Unix Makefiles>"):format(Text.variable("CMAKE_GENERATOR"))
  return (options:gsub("(\\+)#", "%1$<" .. under_make .. ":%1>#"))
end

---Values that hold only under a condition, such as "$<COMPILE_LANGUAGE:C>" or "LINK_ONLY".
---@param condition string
---@param values string[]
---@return string? nil for no values
function Text.under(condition, values)
  -- A named expression, such as HOST_LINK, would split its text at commas.
  local escapes = { [">"] = "$<ANGLE-R>", [","] = not condition:find("^%$") and "$<COMMA>" }
  local text = table.concat(values, ";"):gsub("[>,]", escapes)
  text = condition:find("^%$<COMPILE_LANGUAGE:") and survive_make(text) or text
  return values[1] and ("$<%s:%s>"):format(condition, text)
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
      value = value:gsub("()" .. place[1]:gsub("%p", "%%%0") .. "()", function(at, after)
        local is_inside = value:sub(1, at - 1):find("[/\2][%w_.+-]*$") or value:find("^[%w_.+\128-\255-]", after)
        return not is_inside and place[2] or nil
      end)
    end
  end
  return value
end

---@param value string
---@return string
function Text.quoted(value)
  local escaped = value:gsub('[\\"]', "\\%0"):gsub("%$[%w_/.+-]*{", "\\%0"):gsub("\n", "\\n")
  return '"' .. escaped:gsub("\1(.-)\2", "${%1}") .. '"'
end

---The lines that stop CMake under a condition.
---@param condition string
---@param message string
---@return string ...
function Text.stopping(condition, message)
  return ("if(%s)"):format(condition), ("  message(FATAL_ERROR %s)"):format(Text.quoted(message)), "endif()"
end

---@param value string
---@return string
function Text:argument(value)
  value = self:placed(value)
  if value:find("^[%w_.+=:/-]+$") then
    return value
  end
  return value:find("^\3") and "${" .. value:sub(2) .. "}" or Text.quoted(value)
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

---What CMake changes in one kind of path, or writes unescaped into its build files.
---@class PathRule
---@field never string[] patterns
---@field not_with_make string? a pattern that only its Makefiles cannot take

---@type table<string, PathRule>
local PATHS = {
  folder = { never = { "\\" } },
  source = { never = { "[\\|]", "%${" }, not_with_make = ":" },
  generated = { never = { "[|<>]" }, not_with_make = ":" },
  product = { never = { "[\\|]" }, not_with_make = "[:%%]" },
}

---The commands whose arguments are all paths, or else words that no rule minds.
local PATHS_OF_COMMAND = {
  add_executable = PATHS.source,
  add_library = PATHS.source,
  target_sources = PATHS.source,
  target_include_directories = PATHS.folder,
  target_link_directories = PATHS.folder,
}

---Refuses a path now, or has CMake refuse it once its generator is known.
---@param value string
---@param rule PathRule
function Text:check_path(value, rule)
  local written = self:placed(value)
  for _, pattern in ipairs(rule.never) do
    if written:find(pattern) then
      Text.refuse(written:match(pattern), value)
    end
  end
  local odd = rule.not_with_make and written:match(rule.not_with_make)
  if odd then
    local message = ("CMake's Makefiles cannot take '%s' in %s; avoid it, or use -G Ninja"):format(odd, value)
    self:line(Text.stopping('CMAKE_GENERATOR MATCHES "Makefiles"', self:placed(message)))
  end
end

---@param name string a command
---@param groups string[][] its arguments after the first line
function Text:check_paths(name, groups)
  for _, group in ipairs(groups) do
    for at, value in ipairs(group) do
      local rule = PATHS_OF_COMMAND[name]
        or name == "add_custom_command" and group[1] == "OUTPUT" and PATHS.generated
        or name == "set_target_properties" and group[at - 1] == "OUTPUT_NAME" and PATHS.product
      if rule and not (rule == PATHS.source and value:find("^%$<")) then
        self:check_path(value, rule)
      end
    end
  end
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
  self:check_paths(name, groups or {})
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
