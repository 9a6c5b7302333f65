-- Remembers what a run of CMake gave, with all that it looked at, so that it need not run again.
local list = require "lua.list"
local native = require "native"

local record = {}

---Raise this when the layout changes. A record of another version is made again.
local VERSION = 1

---A file up to this size counts as unchanged while its content is.
local MAX_COMPARED_BYTES = 1 << 20

---@alias Sightings table<string, { stamp: integer, digest: string? }> how some files and folders looked

---@class Record
---@field version integer?
---@field key string stands for the commands
---@field files Sightings
---@field sources Sightings those that only the compilers read
---@field variables table<string, string> of the environment
---@field result table

---@param name string
---@return string?
local function digest_of(name)
  local _, _, size = native.stamp(name)
  -- A pipe or a device has the size 0 too, and reading it might never end.
  return native.kind(name) == "file" and size <= MAX_COMPARED_BYTES and (size == 0 and "" or native.digest_file(name))
    or nil
end

---Notes how `paths` look now, unless they are noted already, and watches them.
---@param paths string[]
---@param seen Sightings?
---@return Sightings
function record.see(paths, seen)
  seen = seen or {}
  for _, name in ipairs(paths) do
    if not seen[name] then
      native.watch(name)
      seen[name] = { stamp = (native.stamp(name)), digest = digest_of(name) }
    end
  end
  return seen
end

---@param seen Sightings
---@return string[]
local function changed_among(seen)
  return list.filter(list.keys(seen), function(name)
    local old = seen[name]
    return native.stamp(name) ~= old.stamp and not (old.digest and old.digest == digest_of(name))
  end)
end

---The record in `folder`, if only its sources can have changed, and those that have.
---Where nothing has changed, all that it names is watched.
---@param folder string
---@param key string
---@return Record? found, string[] edited
function record.load(folder, key)
  local file = folder .. "/record.json"
  local found = native.parse_json(native.read(file) or "")
  if not (found and found.version == VERSION and found.key == key) or changed_among(found.files)[1] then
    return nil, {}
  end
  for _, name in ipairs(list.keys(found.variables)) do
    if (native.getenv(name) or "") ~= found.variables[name] then
      return nil, {}
    end
  end
  local edited = changed_among(found.sources)
  if not edited[1] then
    list.map(list.join({ file }, list.keys(found.files), list.keys(found.sources)), native.watch)
  end
  return found, edited
end

---When the record in `folder` was saved, on the clock of file times.
---@param folder string
---@return integer
function record.time(folder)
  return (select(2, native.stamp(folder .. "/record.json")))
end

---@param folder string
---@param made Record
function record.save(folder, made)
  made.version = VERSION
  native.write(folder .. "/record.json", native.json(made, true))
end

---Call this before the folder changes, so that a run that fails or is killed leaves no record of an older one.
---@param folder string
function record.discard(folder)
  os.remove(folder .. "/record.json")
end

return record
