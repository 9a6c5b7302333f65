-- `fetch`: an archive or a git commit, as a folder in the store that checkouts share.
local archive = require "rules.fetch.archive"
local fail = require "lua.fail"
local folders = require "rules.fetch.folders"
local git = require "rules.fetch.git"
local handle = require "lua.handle"
local list = require "lua.list"
local native = require "native"
local store = require "rules.fetch.store"

local fetch = {}

---@class Request
---@field stays_offline boolean? `fetch` brings nothing, so its folder may be absent

---@param node Fetched
---@return Origin
local function origin_of(node)
  local has_url = node.url and node.url[1]
  if has_url and not (node.git or node.rev) then
    return archive.origin(node)
  elseif node.git and not (has_url or node.sha256) then
    node.url = nil
    return git.origin(node)
  end
  return fail.at(node.where, "fetch takes either url and sha256, or git and rev")
end

---The build folder's own copy of what is in the store. It lasts until other content is asked for.
---@param context Context
---@param node Fetched
---@return string folder
local function writable_copy(context, node)
  local folder = context.build_dir .. "/.cubuild/fetched/" .. node.name
  local stamp, copy = folder .. "/key", folder .. "/src"
  if native.read(stamp) ~= node.key or not native.kind(copy) then
    local elsewhere = native.trial_path(folder)
    stamp, copy = (elsewhere or folder) .. "/key", (elsewhere or folder) .. "/src"
    native.renew_folder(elsewhere or folder)
    folders.copy(node, copy)
    native.replace(stamp, node.key)
  end
  native.watch(stamp)
  native.watch(copy)
  return copy
end

---@param context Context
---@param node Fetched the checked fields
---@return table
function fetch.call(context, node)
  local origin = origin_of(node)
  local first = list.find(folders.all(context), function(other)
    return other.name == node.name
  end)
  if not first then
    node.key, node.dir = origin.key, store.folder_of(origin)
    if not context.request.stays_offline then
      store.provide(node, origin)
    end
    node.dir = node.writable and not context.peeking and writable_copy(context, node) or node.dir
    list.push(folders.all(context), node)
  elseif first.key ~= origin.key or not first.writable ~= not node.writable then
    fail.at(node.where, "'%s' is already fetched at %s, with other fields", node.name, fail.place(first.where))
  end
  return handle.object(("fetch '%s'"):format(node.name), { name = node.name, dir = (first or node).dir })
end

return fetch
