-- The addresses of archives and repositories.
local path = require "lua.path"

local address = {}

---The absolute path that a plain path or a file:// address names. nil for any other address.
---@param text string
---@param folder string where a relative path starts
---@return string?
function address.local_path(text, folder)
  local encoded = text:match("^file://(/.*)") or text:match("^file://localhost(/.*)")
  if encoded then
    return path.normal((encoded:gsub("%%(%x%x)", function(hex)
      return hex ~= "00" and string.char(tonumber(hex, 16)) or nil
    end)))
  end
  -- As for git, a colon before the first slash ends a scheme or a host.
  return not text:find("^[^/]*:") and path.resolve(folder, text) or nil
end

---An address without the password or the query, which may hold a token.
---@param text string
---@return string
function address.shown(text)
  if path.is_absolute(text) then
    return text
  end
  -- A password may have been typed with a bare slash in it, or without a scheme before it.
  text = text:gsub("://[^/]*@", "://", 1):gsub("://[^/:]*:%d*[^%d/].*@", "://", 1):gsub("^[^/]*:[^/]*@", "")
  return (text:gsub("%?.*", "?..."))
end

return address
