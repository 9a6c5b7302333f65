-- Writes Lua for the descriptions that `cubuild init` makes.
local syntax = {}

local WIDTH = 100

---@param text string
---@return string
function syntax.quoted(text)
  if text:find('"') and not text:find("['\\%c]") then
    return "'" .. text .. "'"
  end
  return (("%q"):format(text):gsub("\\\n", "\\n"))
end

---The nearest text that can name a project or a target.
---@param wanted string
---@return string
function syntax.name(wanted)
  return (wanted:gsub("[^%w_.+-]", "_"):gsub("^[.+-]", "_"))
end

---One `key = value,` line, or nothing for an empty list.
---@param key string
---@param items string[] as Lua
---@return string
function syntax.field(key, items)
  local joined = table.concat(items, ", ")
  if #items <= 1 then
    return items[1] and ("  %s = %s,\n"):format(key, (joined:gsub("\n", "\n  "))) or ""
  elseif #joined > 80 or joined:find("\n") then
    return ("  %s = {\n    %s,\n  },\n"):format(key, (table.concat(items, ",\n"):gsub("\n", "\n    ")))
  end
  return ("  %s = { %s },\n"):format(key, joined)
end

---A table of such lines after `head`, on one line if it is short.
---@param head string
---@param body string
---@return string
function syntax.block(head, body)
  local line = head .. "{ " .. body:gsub(",\n$", ""):gsub("\n +", " "):sub(3) .. " }"
  return #line <= WIDTH and not body:find("{\n") and line or head .. "{\n" .. body .. "}"
end

return syntax
