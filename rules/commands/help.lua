-- The project's own options, for `cubuild --help`.
local configure = require "rules.configure"
local description = require "lua.description"
local native = require "native"
local options = require "lua.options"

local command = {}

---Help should work where building does not, so an error only ends the list early.
---@param request Request
---@return string
function command.run(request)
  if not native.kind(request.root .. "/" .. description.FILE) then
    return ""
  end
  request.stays_offline = true
  local context, problem = configure.peek(request)
  local text = options.help(context.description.options)
  if problem then
    text = ("%s  (the description stopped early: %s)\n"):format(text, problem)
  end
  return text ~= "" and ("\nOptions of %s:\n%s"):format(context.description.project.name, text) or ""
end

return command
