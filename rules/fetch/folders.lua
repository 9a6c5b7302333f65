-- The folders that a description has fetched, for the rules that treat their files specially.
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"

local folders = {}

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
function folders.all(context)
  return context:once("fetched", function()
    return {}
  end)
end

---A path in a fetched folder as "NAME/REST", which is the same wherever the store is. nil for any other path.
---@param context Context
---@param file string
---@return string?
function folders.relative(context, file)
  local node = list.find(folders.all(context), function(fetched)
    return path.under(fetched.dir, file .. "/") ~= nil
  end)
  return node and node.name .. file:sub(#node.dir + 1)
end

---Makes `copy` a folder with the same files, which may be written to.
---@param node Fetched
---@param copy string it must not exist
function folders.copy(node, copy)
  for _, command in ipairs { { "cp", "-R", "--reflink=auto", node.dir, copy }, { "chmod", "-R", "u+w", copy } } do
    local status, out, errors = native.run(command)
    if status ~= 0 then
      fail.at(node.where, "cannot copy '%s': %s", node.name, programs.complaint(out, errors))
    end
  end
end

return folders
