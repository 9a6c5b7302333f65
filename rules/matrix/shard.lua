-- Splits cells among machines. It looks only at the cells, so every machine splits alike.
local arch = require "rules.arch"
local fail = require "lua.fail"
local list = require "lua.list"
local matrix = require "lua.matrix"

local shard = {}

---Stands for a list that only the machine knows, such as `native`. It may overlap with any other.
local ANY = "0"

---@type ArchSource
local NO_TOOLKIT = {
  title = "",
  archs = {},
  expand = function()
    return { arch.image("ptx", ANY) }
  end,
}

---Cells that can share stages.
---@class Cluster
---@field key string what they have in common
---@field targets table<string, true> the virtual architectures of them all
---@field cells MatrixCell[]
---@field first integer the place of the first one in the matrix

---The virtual architectures that a list is compiled through. Refuses a list that is misspelt.
---@param text string?
---@param where Where?
---@return string[]
function shard.targets(text, where)
  return list.map(arch.read(text or "native", NO_TOOLKIT, where), function(image)
    return image.from
  end)
end

---@param cell MatrixCell
---@param with_options boolean
---@return string
local function key_of(cell, with_options)
  local settings = matrix.settings(cell)
  local parts = { settings.toolkit or "", settings.cxx or "", settings.profile or "", settings.cudacxx }
  for _, name in ipairs(list.keys(with_options and settings.options or {})) do
    list.push(parts, name, settings.options[name])
  end
  return table.concat(parts, "\0")
end

---@param a Cluster
---@param b Cluster
---@return any
local function can_share(a, b)
  return a.key == b.key and list.find(list.keys(b.targets), function(target)
    return a.targets[target] or a.targets[ANY] or target == ANY
  end)
end

---@param cells MatrixCell[]
---@param with_options boolean cells with different options are taken to share nothing
---@return Cluster[]
local function clusters_of(cells, with_options)
  local clusters = {}
  for at, cell in ipairs(cells) do
    local targets = list.set(shard.targets(matrix.settings(cell).arch))
    local new = { key = key_of(cell, with_options), targets = targets, cells = { cell }, first = at }
    clusters = list.filter(clusters, function(old)
      if not can_share(old, new) then
        return true
      end
      new.cells, new.first = list.extend(old.cells, new.cells), math.min(new.first, old.first)
      for target in pairs(old.targets) do
        targets[target] = true
      end
      return false
    end)
    list.push(clusters, new)
  end
  return clusters
end

---Each architecture is compiled once, and each cell has its host code.
---@param cluster Cluster
---@return integer
local function cost_of(cluster)
  return 2 * #list.keys(cluster.targets) + #cluster.cells
end

---The cells of one shard, in their order.
---@param cells MatrixCell[]
---@param text string "I/N"
---@return MatrixCell[]
function shard.take(cells, text)
  local index, count = text:match("^([1-9]%d?%d?%d?)/([1-9]%d?%d?%d?)$")
  index, count = tonumber(index or "1"), tonumber(count or "0")
  if index > count then
    fail.at(nil, "--shard takes I/N, with I from 1 to N and N under 10000, not '%s'", text)
  end
  -- An option often leaves most sources alone, so it parts cells only when a shard would be idle.
  local clusters = clusters_of(cells, false)
  clusters = #clusters >= count and clusters or clusters_of(cells, true)
  table.sort(clusters, function(a, b)
    return cost_of(a) > cost_of(b) or cost_of(a) == cost_of(b) and a.first < b.first
  end)
  local loads, ours = {}, {}
  for _, cluster in ipairs(clusters) do
    local lightest = 1
    for each = 2, count do
      lightest = (loads[each] or 0) < (loads[lightest] or 0) and each or lightest
    end
    loads[lightest] = (loads[lightest] or 0) + cost_of(cluster)
    list.extend(ours, lightest == index and cluster.cells or nil)
  end
  local is_ours = list.set(ours)
  return list.filter(cells, function(cell)
    return is_ours[cell]
  end)
end

return shard
