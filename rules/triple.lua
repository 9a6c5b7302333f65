-- Target triples, such as aarch64-linux-gnu. One system has many, which differ in their vendor.
local triple = {}

local USUAL_NAMES = { arm64 = "aarch64", amd64 = "x86_64", ppc64le = "powerpc64le" }

---@param text string
---@return boolean
function triple.is_linux(text)
  return text:find("^[%w_][%w_.-]*$") ~= nil and (text .. "-"):find("-linux-", 1, true) ~= nil
end

---@param text string
---@return string
function triple.processor(text)
  local name = text:match("^[^-]*")
  return USUAL_NAMES[name] or name
end

---The triple as Debian writes it, without a vendor. Red Hat's triples leave out the "gnu".
---@param text string
---@return string
function triple.plain(text)
  local library = text:match("%-linux%-(.+)") or "gnu"
  return triple.is_linux(text) and ("%s-linux-%s"):format(triple.processor(text), library) or text
end

return triple
