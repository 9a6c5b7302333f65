-- `fetch`: an archive or a git commit, as a folder in the store that checkouts share.
local archive = require "rules.fetch.archive"
local fail = require "lua.fail"
local git = require "rules.fetch.git"
local handle = require "lua.handle"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local store = require "rules.fetch.store"

local fetch = {}

---@class Request
---@field stays_offline boolean? `fetch` brings nothing, so its folder may be absent

---@class Fetched
---@field name string
---@field where Where
---@field url string[]? the archive's addresses. One on this machine is an absolute path
---@field sha256 string? in lower case
---@field git string? the repository's address, or its absolute path
---@field rev string? in lower case
---@field writable boolean?
---@field key string names the content
---@field dir string the unpacked folder

---What the description has fetched so far, in its order, and each name once.
---@param context Context
---@return Fetched[]
function fetch.all(context)
  return context:once("fetched", function()
    return {}
  end)
end

---A path in a fetched folder as "NAME/REST", which is the same wherever the store is. nil for any other path.
---@param context Context
---@param file string
---@return string?
function fetch.relative(context, file)
  local node = list.find(fetch.all(context), function(fetched)
    return path.under(fetched.dir, file .. "/") ~= nil
  end)
  return node and node.name .. file:sub(#node.dir + 1)
end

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
    for _, command in ipairs { { "cp", "-R", "--reflink=auto", node.dir, copy }, { "chmod", "-R", "u+w", copy } } do
      local status, out, errors = native.run(command)
      if status ~= 0 then
        fail.at(node.where, "cannot copy '%s': %s", node.name, programs.complaint(out, errors))
      end
    end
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
  local first = list.find(fetch.all(context), function(other)
    return other.name == node.name
  end)
  if not first then
    node.key, node.dir = origin.key, store.folder_of(origin)
    if not context.request.stays_offline then
      store.provide(node, origin)
    end
    node.dir = node.writable and not context.peeking and writable_copy(context, node) or node.dir
    list.push(fetch.all(context), node)
  elseif first.key ~= origin.key or not first.writable ~= not node.writable then
    fail.at(node.where, "'%s' is already fetched at %s, with other fields", node.name, fail.place(first.where))
  end
  return handle.object(("fetch '%s'"):format(node.name), { name = node.name, dir = (first or node).dir })
end

return fetch
