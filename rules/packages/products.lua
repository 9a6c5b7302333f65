-- The libraries that a cmake_project has built. They are in the build folder, which an installation must outlive.
local path = require "lua.path"

local products = {}

---The name of the cmake_project that has built a library, if one has.
---@param context Context
---@param lib Lib
---@return string?
function products.maker(context, lib)
  local inner = lib.file and path.under(context.build_dir .. "/.cubuild/projects", lib.file)
  return inner and inner:match("[^/]*")
end

---Why an installed program or shared library would not load once the build folder is gone.
---@param context Context
---@param target Resolved
---@param line LinkLine?
---@return string?
function products.why_unloadable(context, target, line)
  for _, lib in ipairs(line and line.libs or {}) do
    local project = products.maker(context, lib)
    if project and not lib.file:find("%.[ao]$") then
      local problem = "'%s' cannot be installed: it loads %s of the cmake_project '%s'; make that library static"
      return problem:format(target.name, path.base(lib.file), project)
    end
  end
  return nil
end

return products
