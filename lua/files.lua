-- Turns paths and globs into the files that they name.
local fail = require "lua.fail"
local native = require "native"
local path = require "lua.path"

local files = {}

---@param pattern Glob
---@param where Where the field that names it
---@return string[] files sorted
function files.glob(pattern, where)
  local ok, found = pcall(native.glob, pattern.folder, pattern.pattern)
  return ok and found or fail.at(fail.field(where, pattern.text), "%s", found)
end

---@param pattern string|Glob
---@param where Where the field that names it
---@return string[] files sorted, and at least one
function files.expand(pattern, where)
  if type(pattern) == "table" then
    local found = files.glob(pattern, where)
    if not found[1] then
      fail.at(fail.field(where, pattern.text), "no file matches '%s'", pattern.text)
    end
    return found
  end
  ---@cast pattern string
  local kind = native.kind(pattern)
  if kind ~= "file" then
    native.watch(pattern) -- `cubuild watch` waits for it to appear.
    local shown = path.shown(where.dir, pattern)
    local problem = kind and ("is a folder; name its files, as in '%s/*.cu'"):format(shown) or "does not exist"
    fail.at(fail.field(where, shown), "'%s' %s", shown, problem)
  end
  return { pattern }
end

---Whether `name` is a file or a folder, or nil. Configuring runs again when the answer changes.
---@param name string
---@return ("file"|"folder")?
function files.probe(name)
  native.watch(name)
  return native.kind(name)
end

---A text file's content without a byte order mark.
---@param name string
---@param where Where?
---@return string
function files.text(name, where)
  native.watch(name)
  local text, problem = native.read(name)
  if not text then
    fail.at(where, "%s", problem)
  end
  ---@cast text string
  return (text:gsub("^\239\187\191", ""))
end

return files
