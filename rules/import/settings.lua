-- Settings as lists of small items, so that what sources or targets share can be moved outwards.
local list = require "lua.list"

local settings = {}

---One macro, folder or flag, or the value of a field that has only one.
---@class Item
---@field field string a field of the description, or "cuda_host" for a flag that nvcc passes to the host compiler
---@field words any[] the value; a flag may have arguments
---@field key string equal for equal items
---@field is_ordered boolean? its place among its field's items matters
---@field is_inherited boolean? CMake took it from something that the target links

---Sources of one language that are compiled alike.
---@class ImportedGroup
---@field language "c"|"c++"|"cuda"
---@field files string[]
---@field items Item[]

local CUDA = { cuda = true }

---The languages that a field bears on, where those are not all.
local LANGUAGES = {
  std = { cuda = true, ["c++"] = true },
  c_std = { c = true },
  c_flags = { c = true },
  cxx_flags = { ["c++"] = true },
  arch = CUDA,
  rdc = CUDA,
  lto = CUDA,
  cuda_flags = CUDA,
  cuda_host = CUDA,
  ptxas_flags = CUDA,
}

---The field for each language's flags to the host compiler.
settings.HOST_FIELDS = { c = "c_flags", ["c++"] = "cxx_flags", cuda = "cuda_host" }

---@param field string
---@param ... any
---@return Item
function settings.item(field, ...)
  local key = field .. "\0" .. table.concat(list.map({ ... }, tostring), "\0")
  local is_flag = field:find("_flags$") ~= nil or field == "cuda_host"
  return { field = field, words = { ... }, key = key, is_ordered = is_flag }
end

---@param field string
---@param group ImportedGroup
---@return boolean?
function settings.bears_on(field, group)
  return not LANGUAGES[field] or LANGUAGES[field][group.language]
end

---@param items Item[]
---@return table<string, true>
function settings.keys(items)
  return list.set(list.map(items, function(item)
    return item.key
  end))
end

---@param items Item[]
---@param field string
---@return Item[]
function settings.of_field(items, field)
  return list.filter(items, function(item)
    return item.field == field
  end)
end

---Takes one item out of `items` for each of `gone`.
---@param items Item[]
---@param gone Item[]
---@return Item[]
function settings.without(items, gone)
  local counts = {}
  for _, item in ipairs(gone) do
    counts[item.key] = (counts[item.key] or 0) + 1
  end
  return list.filter(items, function(item)
    counts[item.key] = (counts[item.key] or 0) - 1
    return counts[item.key] < 0
  end)
end

---@param item Item
---@return boolean?
local function is_ordered(item)
  return item.is_ordered
end

---The items of one field that both lists have. Ordered items count only up to the first difference,
---so that the outer and the inner settings together keep CMake's order.
---@param ours Item[]
---@param theirs Item[]
---@return Item[]
local function both(ours, theirs)
  local keys, ordered, at, agrees = settings.keys(theirs), list.filter(theirs, is_ordered), 0, true
  return list.filter(ours, function(item)
    if not item.is_ordered then
      return keys[item.key]
    end
    at = at + 1
    agrees = agrees and ordered[at] ~= nil and ordered[at].key == item.key
    return agrees
  end)
end

---The items that every group has, among the groups that their field bears on.
---@param groups ImportedGroup[]
---@return Item[]
function settings.shared(groups)
  local fields, shared = {}, {}
  for _, group in ipairs(groups) do
    for _, item in ipairs(group.items) do
      fields[item.field] = true
    end
  end
  for _, field in ipairs(list.keys(fields)) do
    local common
    for _, group in ipairs(groups) do
      if settings.bears_on(field, group) then
        local own = settings.of_field(group.items, field)
        common = common and both(common, own) or own
      end
    end
    list.extend(shared, common)
  end
  return shared
end

---Turns the flags that the host compiler gets in all of the groups' languages into `host_flags`.
---@param items Item[]
---@param groups ImportedGroup[] those that `items` apply to
---@return Item[]
function settings.with_host_flags(items, groups)
  local fields = list.unique(list.map(groups, function(group)
    return settings.HOST_FIELDS[group.language]
  end))
  if not fields[2] and fields[1] ~= "cuda_host" then
    return items
  end
  local function renamed(some, field)
    return list.map(some, function(item)
      return settings.item(field, table.unpack(item.words))
    end)
  end
  local common
  for _, field in ipairs(fields) do
    local own = renamed(settings.of_field(items, field), "host_flags")
    common = common and both(common, own) or own
  end
  for _, field in ipairs(fields) do
    items = settings.without(items, renamed(common, field))
  end
  return list.join(common, items)
end

return settings
