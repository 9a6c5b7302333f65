-- The environment variables that cubuild reads as CMake does.
local list = require "lua.list"
local native = require "native"

local variables = {}

---CMake's words for false. As CUDAARCHS, they ask for no list.
local CMAKE_FALSE = list.set { "0", "off", "no", "false", "n", "ignore", "notfound" }

---The architecture list in CUDAARCHS.
---@return ArchText?
function variables.cudaarchs()
  local text = native.getenv("CUDAARCHS")
  return text and not CMAKE_FALSE[text:lower()] and { text = text, where = { file = "CUDAARCHS" } } or nil
end

---The folders in a variable that CMake reads as a list of prefixes.
---@param name string
---@return string[]
function variables.prefixes(name)
  return list.matches(native.getenv(name) or "", "[^:;]+")
end

return variables
