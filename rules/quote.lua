-- Text on its way to nvcc, which splits values at commas and pastes them into shell lines.
local fail = require "lua.fail"
local list = require "lua.list"

local quote = {}

---Splits at spaces and removes quotes as a shell does, but expands nothing.
---@param line string
---@return string[]? words nil when a quote is left open
function quote.words(line)
  local words, word, open, escaped = {}, nil, nil, false
  for char in line:gmatch(".") do
    if escaped then
      word = word .. (open and not char:find('[$`"\\]') and "\\" or "") .. char
      escaped = false
    elseif char == "\\" and open ~= "'" then
      word, escaped = word or "", true
    elseif char == open then
      open = nil
    elseif not open and char:find("[\"']") then
      word, open = word or "", char
    elseif not open and char:find("%s") then
      words[#words + 1], word = word, nil
    else
      word = (word or "") .. char
    end
  end
  words[#words + 1] = word
  return not open and words or nil
end

---One item of an nvcc list option.
---@param text string
---@return string
local function item(text)
  return (text:gsub('[\\,"]', "\\%0"))
end

---nvcc puts a macro between double quotes and escapes only those.
---@param define string
---@return string
function quote.define(define)
  return "-D" .. item(define:gsub("[\\$`]", "\\%0"))
end

---One word of a shell line.
---@param word string
---@return string
function quote.shell(word)
  return word:find("^[%w_@%%+=:,./-]+$") and word or "'" .. word:gsub("'", "'\\''") .. "'"
end

---Passes one argument through -Xcompiler, -Xptxas or the like, whose values reach a shell bare.
---@param option string
---@param argument string
---@return string
function quote.forward(option, argument)
  return option .. "=" .. item(argument == "" and "" or quote.shell(argument))
end

---The flags for header folders. When nvcc would damage one name, all go to the host compiler
---directly, which keeps their order.
---@param option "-I"|"-isystem"
---@param folders string[]
---@return string[]
function quote.includes(option, folders)
  local odd = table.concat(folders):find("[,'\"$`\\]")
  local flags = {}
  for _, folder in ipairs(folders) do
    if odd then
      list.push(flags, quote.forward("-Xcompiler", option .. folder))
    elseif option == "-I" then
      list.push(flags, option .. folder)
    else
      list.push(flags, option, folder)
    end
  end
  return flags
end

---Refuses a file name that nvcc cannot be given in any form.
---@param name string
---@param where Where?
function quote.check_file(name, where)
  local char = name:match('[$`"\\%c]') or name:find(",", 1, true) and name:match("(,)[^/]*$")
  if char then
    local shown = char:find("%c") and "a control character" or "'" .. char .. "'"
    fail.at(where, "nvcc cannot take '%s', because of %s in its name; rename it", name, shown)
  end
end

---The text of a response file, as gcc, ar and nvcc read it.
---@param arguments string[]
---@return string
function quote.response(arguments)
  return table.concat(list.map(arguments, function(argument)
    return '"' .. argument:gsub('[\\"]', "\\%0") .. '"\n'
  end))
end

---A C string literal, which an assembler reads alike.
---@param text string
---@return string
function quote.c_string(text)
  local escaped = text:gsub('[%c\\"?]', function(char)
    return ("\\%03o"):format(char:byte())
  end)
  return '"' .. escaped .. '"'
end

return quote
