-- `cubuild init --types`: the definitions for editors.
local definitions = require "lua.definitions"
local list = require "lua.list"
local ready = require "rules.ready"

local command = {}

---@return string
function command.run()
  return definitions.text(list.keys(ready.TOOLKIT_LIBRARIES))
end

return command
