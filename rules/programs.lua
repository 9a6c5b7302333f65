-- Finding programs, and reading what the environment says about them.
local fail = require "lua.fail"
local native = require "native"
local path = require "lua.path"
local quote = require "rules.quote"

local programs = {}

---The absolute path of a program that is named as in a shell. It is watched.
---@param name string
---@param folder string where a relative path starts
---@return string?
function programs.find(name, folder)
  local found = native.which(name:find("/") and path.resolve(folder, name) or name)
  if found then
    native.watch(found)
  end
  return found
end

---The words of a variable such as CXXFLAGS.
---@param name string
---@return string[]
function programs.env_words(name)
  return quote.words(native.getenv(name) or "") or fail.at({ file = name }, "a quote is not closed")
end

---What a program printed when it failed, for the end of a message.
---@param out string
---@param errors string
---@return string
function programs.complaint(out, errors)
  local text = (errors:find("%S") and errors or out):gsub("#%$[^\n]*\n", ""):match("^%s*(.-)%s*$")
  return #text > 2000 and "..." .. text:sub(-2000) or text
end

return programs
