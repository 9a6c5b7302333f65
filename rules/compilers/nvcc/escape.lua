-- Escapes values for nvcc, which splits them at commas and pastes them into shell lines.
local fail = require "lua.fail"
local list = require "lua.list"
local quote = require "rules.quote"

local escape = {}

---Escapes one item of an option that takes a list.
---@param text string
---@return string
local function item(text)
  return (text:gsub('[\\,"]', "\\%0"))
end

---The -D flag for a macro. nvcc puts it between double quotes for the shell, and escapes only quotes.
---@param define string
---@return string
function escape.define(define)
  return "-D" .. item(define:gsub("[\\$`]", "\\%0"))
end

---Passes one argument through -Xcompiler, -Xptxas or the like, whose values reach a shell unquoted.
---@param option string
---@param argument string
---@return string
function escape.forward(option, argument)
  return option .. "=" .. item(argument == "" and "" or quote.shell(argument))
end

---The flags for header folders. When nvcc would damage one name, all go to the host compiler
---directly, which keeps their order.
---@param option "-I"|"-isystem"
---@param folders string[]
---@return string[]
function escape.includes(option, folders)
  local odd = table.concat(folders):find("[,'\"$`\\]")
  local flags = {}
  for _, folder in ipairs(folders) do
    if odd then
      list.push(flags, escape.forward("-Xcompiler", option .. folder))
    elseif option == "-I" then
      list.push(flags, option .. folder)
    else
      list.push(flags, option, folder)
    end
  end
  return flags
end

---The -L flag for a folder.
---@param folder string
---@return string
function escape.lib_dir(folder)
  escape.check_file(folder .. "/", nil)
  return "-L" .. item(folder)
end

---Refuses a file name that nvcc cannot be given in any form.
---@param name string
---@param where Where?
function escape.check_file(name, where)
  local char = name:match('[$`"\\%c]') or name:find(",", 1, true) and name:match("(,)[^/]*$")
  if char then
    local shown = char:find("%c") and "a control character" or "'" .. char .. "'"
    fail.at(where, "nvcc cannot take '%s', because of %s in its name; rename it", name, shown)
  end
end

return escape
