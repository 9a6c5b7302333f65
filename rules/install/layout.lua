-- Where `cubuild install` puts each target. The prefix is written as "/".
local interpreter = require "rules.python.interpreter"
local link = require "rules.link"
local path = require "lua.path"

local layout = {}

---@param context Context
---@param target Resolved
---@return string
function layout.folder(context, target)
  local chosen = type(target.install) == "string" and target.install --[[@as string]]
  if target.import_name then
    local packages = path.resolve("/", chosen or interpreter.ask(context).site_packages)
    return path.folder(path.resolve(packages, interpreter.module_file(context, target)))
  end
  local usual = target.call == "executable" and "bin"
    or target.call == "device_code" and "share/" .. context.description.project.name
    or "lib"
  return path.resolve("/", chosen or usual)
end

---The link of a target's installed copy.
---@param context Context
---@param target Resolved
---@return LinkLine
function layout.line(context, target)
  return link.line(context, target, function(placed)
    return layout.folder(context, placed)
  end)
end

return layout
