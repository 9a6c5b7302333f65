-- The environment variables that cubuild reads as other build tools do.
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

---The name of a variable such as CXX. In a cross build that one is for the target system, and the
---programs that generators run take CXX_FOR_BUILD, as under Autoconf.
---@param request Request
---@param name string
---@return string
function variables.name(request, name)
  return request.for_build and name .. "_FOR_BUILD" or name
end

return variables
