-- A header's path is part of the preprocessed text, so cells share stages only if they share the file.
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"

local sharing = {}

---The folder for shared files when the build folder is a cell's. No cell's name has a plus sign.
---@param context Context
---@return string?
function sharing.root(context)
  local top = context.build_dir:match("^(.+)/cells/[^/]+$")
  return top and native.kind(top .. "/.cubuild") and top .. "/cells/+shared" or nil
end

---Where a text goes that every cell which differs from this one only in `arch` would write too. The
---name does not come from the text, so an edit leaves the commands as they are.
---@param context Context
---@param text string
---@return string?
function sharing.folder_for(context, text)
  local root, request = sharing.root(context), context.request
  if not root or context.arch_was_read or text:find(context.build_dir, 1, true) then
    return nil
  end
  local key = { request.profile or "", request.toolkit or "", request.cxx or "", request.cudacxx }
  for _, name in ipairs(list.keys(request.options)) do
    list.push(key, name, request.options[name])
  end
  return path.resolve(root, native.digest(table.concat(key, "\0")):sub(1, 16))
end

return sharing
