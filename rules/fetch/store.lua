-- The store of fetched sources. An entry is a folder that is named by the archive's hash or the
-- commit's id. It holds the files in `src`, and in `manifest` what each was when it was fetched.
-- An entry is made in a draft folder and gets its name by one rename, so nobody sees half of one.
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"

local store = {}

---@class Origin
---@field key string names the content
---@field bring fun(node: Fetched, draft: string): string makes a folder of the files in `draft`, or fails

---Everything under a folder, named from there. Python's caches are left out, since running a
---fetched script writes them.
---@param top string
---@param visit fun(path: string)? is called for each file and folder before it is looked at
---@return FolderMember[]
local function members_of(top, visit)
  local members = {}
  local function walk(folder, prefix)
    for _, member in ipairs(native.list_folder(folder)) do
      local is_folder, name = member.kind == "folder", member.name
      if not (is_folder and name == "__pycache__") then
        member.name = prefix .. name
        list.push(members, member)
        if visit then
          visit(folder .. "/" .. name)
        end
        if is_folder then
          walk(folder .. "/" .. name, member.name .. "/")
        end
      end
    end
  end
  walk(top, "")
  return members
end

---@param top string
---@param member FolderMember
---@return string
local function content_of(top, member)
  local is_file = member.kind == "file" or member.kind == "program"
  return member.kind .. " " .. (is_file and native.digest_file(top .. "/" .. member.name) or member.target or "")
end

---The manifest has three texts for each member, and each ends in a zero byte. While a member's
---stamp is as recorded, its content need not be read.
---@param member FolderMember
---@param content string
---@return string
local function record(member, content)
  return ("%s\0%s\0%s\0"):format(member.name, content, member.stamp)
end

---Whether an entry is all there. One that has been edited is an error, so that the edit is neither used nor lost.
---@param node Fetched
---@param entry string
---@return boolean
local function is_whole(node, entry)
  local manifest, top = native.read(entry .. "/manifest"), entry .. "/src"
  if not manifest or native.kind(top) ~= "folder" then
    return false
  end
  local contents, stamps, count = {}, {}, 0
  for name, content, stamp in manifest:gmatch("([^\0]*)\0([^\0]*)\0([^\0]*)\0") do
    contents[name], stamps[name], count = content, stamp, count + 1
  end
  local records = list.map(members_of(top), function(member)
    local content = contents[member.name]
    if stamps[member.name] ~= member.stamp and content ~= content_of(top, member) then
      fail.at(
        node.where,
        "%s/%s was %s after '%s' was fetched, and other checkouts share it; move %s away to have it fetched again, "
          .. "and give fetch writable = true if the build itself writes there",
        top,
        member.name,
        content and "changed" or "added",
        node.name,
        entry
      )
    end
    return record(member, content)
  end)
  if #records == count and table.concat(records) ~= manifest then
    -- The store may be read-only, and new stamps only save time.
    native.replace(entry .. "/manifest", table.concat(records))
  end
  return #records == count
end

---Whether a link leads out of `top`, by its text or through other links.
---@param top string a real path
---@param link FolderMember
---@return boolean
local function leads_outside(top, link)
  local depth = select(2, link.name:gsub("/", ""))
  for part in link.target:gmatch("[^/]+") do
    depth = depth + (part == ".." and -1 or part == "." and 0 or 1)
    if depth < 0 then
      return true
    end
  end
  local real = native.real_path(top .. "/" .. link.name) or top
  return path.is_absolute(link.target) or not (real == top or path.under(top, real))
end

---@param node Fetched
---@param origin Origin
---@param entry string
---@param draft string
local function add(node, origin, entry, draft)
  local function check(problem)
    return problem and fail.at(node.where, "cannot store '%s': %s", node.name, problem)
  end
  local top, new = origin.bring(node, draft), draft .. "/entry"
  local records = list.map(members_of(top, native.make_read_only), function(member)
    if member.target and leads_outside(top, member) then
      check(("'%s' is a link to '%s', outside its folder"):format(member.name, member.target):gsub("%c", "?"))
    end
    return record(member, content_of(top, member))
  end)
  check(native.replace(new .. "/manifest", table.concat(records)))
  check(select(2, os.rename(top, new .. "/src")))
  -- What is in the way is another user's or machine's new entry, or the remains of a removed one.
  if not os.rename(new, entry) and not is_whole(node, entry) then
    os.rename(entry, draft .. "/remains")
    check(select(2, os.rename(new, entry)))
  end
end

---Where the files are, or will be.
---@param origin Origin
---@return string
function store.folder_of(origin)
  return path.normal(("%s/%s/src"):format(native.store_folder(), origin.key))
end

---Sees to it that `node.dir` holds the origin's files, and watches them all.
---@param node Fetched
---@param origin Origin
---@param may_fetch boolean
function store.provide(node, origin, may_fetch)
  local entry = path.folder(node.dir)
  native.without_limits(function()
    if may_fetch and not is_whole(node, entry) then
      native.with_draft(entry, node.name, function(draft)
        if not is_whole(node, entry) then
          add(node, origin, entry, draft)
        end
      end)
    end
    native.watch(node.dir)
    members_of(node.dir, function(file)
      -- Ninja and Make cannot name every file, and one that the build does not use must not stop them.
      if not file:find("[^%w_.,+@ /\128-\255-]", #node.dir) then
        native.watch(file)
      end
    end)
  end)
end

return store
