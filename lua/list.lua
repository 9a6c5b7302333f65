-- Small operations on lists and sets.
local list = {}

---Adds `items` to the end of `target`.
---@generic T
---@param target T[]
---@param items T[]?
---@return T[] target
function list.extend(target, items)
  if items then
    table.move(items, 1, #items, #target + 1, target)
  end
  return target
end

---Adds the arguments to the end of `target`.
---@generic T
---@param target T[]
---@param ... T
---@return T[] target
function list.push(target, ...)
  return list.extend(target, { ... })
end

---A new list of all the items of the given lists.
---@param ... any[]
---@return any[]
function list.join(...)
  local joined = {}
  for i = 1, select("#", ...) do
    list.extend(joined, (select(i, ...)))
  end
  return joined
end

---The results of `change`, without those that are nil or false.
---@param items any[]
---@param change fun(item: any): any
---@return any[]
function list.map(items, change)
  local results = {}
  for _, item in ipairs(items) do
    results[#results + 1] = change(item) or nil
  end
  return results
end

---@generic T
---@param items T[]
---@param wanted fun(item: T): any
---@return T[]
function list.filter(items, wanted)
  return list.map(items, function(item)
    return wanted(item) and item
  end)
end

---The first item that is wanted.
---@generic T
---@param items T[]
---@param wanted fun(item: T): any
---@return T?
function list.find(items, wanted)
  for _, item in ipairs(items) do
    if wanted(item) then
      return item
    end
  end
  return nil
end

---@param items any[]
---@param value any
---@return boolean
function list.has(items, value)
  for _, item in ipairs(items) do
    if item == value then
      return true
    end
  end
  return false
end

---@param items any[]
---@return table<any, true>
function list.set(items)
  local set = {}
  for _, item in ipairs(items) do
    set[item] = true
  end
  return set
end

---Keeps the first of equal items.
---@generic T
---@param items T[]
---@return T[]
function list.unique(items)
  local seen = {}
  return list.filter(items, function(item)
    local first = not seen[item]
    seen[item] = true
    return first
  end)
end

---@generic T
---@param items T[]
---@return T[]
function list.reversed(items)
  local reversed = {}
  for i = #items, 1, -1 do
    reversed[#reversed + 1] = items[i]
  end
  return reversed
end

---The string keys of a table, sorted.
---@param map table
---@return string[]
function list.keys(map)
  local keys = {}
  for key in next, map do
    if type(key) == "string" then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys)
  return keys
end

---The values under a table's integer keys, in order, whatever holes lie between them.
---@param map table
---@return any[]
function list.positional(map)
  local indices, ordered = {}, true
  for key in next, map do
    if math.type(key) == "integer" then
      ordered = ordered and key > (indices[#indices] or math.mininteger)
      indices[#indices + 1] = key
    end
  end
  if not ordered then
    table.sort(indices)
  end
  for i, index in ipairs(indices) do
    indices[i] = map[index]
  end
  return indices
end

---`stem`, or else the first of stem_2, stem_3, ... that is no key of `taken`. It becomes one.
---@param taken table<string, any>
---@param stem string
---@return string
function list.claim_name(taken, stem)
  local name, count = stem, 1
  while taken[name] do
    count = count + 1
    name = stem .. "_" .. count
  end
  taken[name] = true
  return name
end

---Every match of a Lua pattern.
---@param text string
---@param pattern string
---@return string[]
function list.matches(text, pattern)
  local found = {}
  for match in text:gmatch(pattern) do
    found[#found + 1] = match
  end
  return found
end

return list
