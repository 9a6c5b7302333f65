-- Errors that point at a line of a description.
local fail = {}

---The place of a call in a description.
---@class Where
---@field file string as shown to users
---@field line integer? nil for what came from the command line or the environment
---@field dir string? the folder that the call's paths are relative to
---@field text string? the file's text
---@field key string? the field, or the text, whose line within the call is meant

---Lua knows only the line on which a call starts, so a field's line is found in the text.
---@param where Where
---@return integer?
local function line_of(where)
  if not (where.key and where.text) then
    return where.line
  end
  local start = 1
  for _ = 2, where.line do
    start = (where.text:find("\n", start, true) or #where.text) + 1
  end
  local call = where.text:match("^[^\n{]*%b{}", start) or ""
  local literal = where.key:gsub("%p", "%%%0")
  local at = call:find("%f[%w_]" .. literal .. "%s*=[^=]") or call:find("[\"']" .. literal .. "[\"']")
  return where.line + select(2, call:sub(1, at or 0):gsub("\n", ""))
end

---"cubuild.lua:12"
---@param where Where
---@return string
function fail.place(where)
  local line = line_of(where)
  return line and where.file .. ":" .. line or where.file
end

---The place of one field, or one quoted string, of the call at `where`.
---@param where Where
---@param key string
---@return Where
function fail.field(where, key)
  return { file = where.file, line = where.line, dir = where.dir, text = where.text, key = key }
end

---Stops configuring.
---@param where Where?
---@param format string
---@param ... any
---@return any never so that it can follow an `or`
function fail.at(where, format, ...)
  return error((where and fail.place(where) .. ": " or "") .. format:format(...), 0)
end

---Edits, counting a swap of neighbours as one.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    local row = { [0] = i }
    rows[i] = row
    for j = 1, #b do
      if i == 0 then
        row[j] = j
      else
        local change = a:byte(i) == b:byte(j) and 0 or 1
        row[j] = math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + change)
        if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
          row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
        end
      end
    end
  end
  return rows[#a][#b]
end

---The end of a message about an unknown name: the nearest known one, or else all of them.
---@param name string
---@param known string[]
---@return string
function fail.suggest(name, known)
  local lower, best, least = name:lower():sub(1, 64), nil, math.max(2, #name // 2) + 1
  for _, candidate in ipairs(known) do
    local edits = distance(lower, candidate:lower())
    if edits < least and edits < #candidate then
      best, least = candidate, edits
    end
  end
  if best then
    return ("; did you mean '%s'?"):format(best)
  end
  return #known > 0 and "; known: " .. table.concat(known, ", ") or "; there are none"
end

return fail
