-- Intersects the architectures that were asked for with those that some code supports.
local arch = require "rules.arch"
local fail = require "lua.fail"
local list = require "lua.list"

local supports = {}

---A span of GPU numbers, or one architecture with a suffix.
---@class Support
---@field first integer
---@field last integer
---@field special Image? for sm_90a or sm_100f

---@param text string
---@param where Where?
---@return Support[]
local function parse(text, where)
  local items, open = {}, nil
  for word in text:lower():gsub("([<>=])%s+", "%1"):gmatch("[^%s,;]+") do
    local operator, rest = word:match("^([<>]?=?)(.*)")
    local image = (arch.read_item(rest) or {})[1]
    if not image or operator == "=" or operator ~= "" and image.suffix ~= "" then
      fail.at(where, "supports cannot read '%s'; write sm_80, sm_90a, sm_100f, >=sm_80 or <sm_90", word)
    end
    local step = #operator == 1 and 1 or 0
    if operator:find(">") then
      open = { first = image.number + step, last = math.maxinteger }
      list.push(items, open)
    elseif operator:find("<") and open and open.first <= image.number - step then
      open.last, open = image.number - step, nil
    elseif operator:find("<") then
      list.push(items, { first = 0, last = image.number - step })
    else
      local special = image.suffix ~= "" and image or nil
      list.push(items, { first = image.number, last = image.number, special = special })
    end
  end
  -- "<sm_100 >=sm_80" is one span too, and not everything.
  if #items == 2 and items[1].first == 0 and open and open.first <= items[1].last then
    return { { first = open.first, last = items[1].last } }
  end
  return items
end

---What `image` becomes in code that needs the features of `special`.
---@param image Image
---@param special Image
---@return Image?
local function specialise(image, special)
  local fits = special.suffix == "a" and image.number == special.number
    or special.suffix == "f" and arch.in_family(special.number, image.number)
  if not fits then
    return nil
  elseif image.kind == "ptx" then
    -- Plain PTX is asked for to serve later GPUs, which PTX with a suffix does not.
    return (image.suffix == "a" or image.suffix == special.suffix) and image or nil
  end
  return arch.image("sass", image.suffix == "a" and image.name or special.name)
end

---@param image Image
---@param item Support
---@return Image?
local function fit(image, item)
  if item.special then
    return specialise(image, item.special)
  elseif image.number < item.first or image.number > item.last then
    return nil
  end
  -- The source sees the virtual architecture, so that must be supported too.
  local through = arch.image("ptx", image.from).number
  return through >= item.first and image or arch.image(image.kind, image.name)
end

local RANKS = { a = 2, f = 1 }

---@param item Support
---@return integer
local function rank(item)
  return item.special and RANKS[item.special.suffix] * 1000 + item.special.number or 0
end

---The items of a `supports`, the most specific first.
---@param text string
---@param where Where?
---@return Support[]
function supports.ranked(text, where)
  local items = parse(text, where)
  table.sort(items, function(a, b)
    return rank(a) > rank(b) or rank(a) == rank(b) and a.first < b.first
  end)
  return items
end

---The images to build. Of several items that fit an image, the most specific counts.
---@param asked Image[]
---@param text string
---@param where Where?
---@return Image[]
function supports.intersect(asked, text, where)
  local items = supports.ranked(text, where)
  return arch.sorted(list.map(asked, function(image)
    for _, item in ipairs(items) do
      local fitted = fit(image, item)
      if fitted then
        return fitted
      end
    end
    return nil
  end))
end

return supports
