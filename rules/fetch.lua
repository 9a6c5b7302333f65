-- `fetch`: an archive or a git commit, as a folder in the store that checkouts share.
local archive = require "rules.fetch.archive"
local fail = require "lua.fail"
local git = require "rules.fetch.git"
local handle = require "lua.handle"
local list = require "lua.list"
local path = require "lua.path"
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

---@param context Context
---@param node Fetched the checked fields
---@return table
function fetch.call(context, node)
  local origin = origin_of(node)
  node.dir = store.folder_of(origin)
  local first = list.find(fetch.all(context), function(other)
    return other.name == node.name
  end)
  if not first then
    store.provide(node, origin, not context.request.stays_offline)
    list.push(fetch.all(context), node)
  elseif first.dir ~= node.dir then
    fail.at(node.where, "'%s' is already fetched at %s, with other content", node.name, fail.place(first.where))
  end
  return handle.object(("fetch '%s'"):format(node.name), { name = node.name, dir = node.dir })
end

return fetch
