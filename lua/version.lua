-- Versions and version ranges. Two versions are compared on the parts that both have, so that
-- 12.8.93 equals 12.8.
local fail = require "lua.fail"
local list = require "lua.list"

local version = {}

---@class Version
---@field major integer
---@field minor integer
---@field patch integer
---@field parts integer[] as many as were written

local meta = { __name = "version" }

---@param text string
---@return Version?
function version.parse(text)
  if not (text .. "."):gsub("%d%d?%d?%d?%d?%d?%d?%d?%.", ""):match("^$") then
    return nil
  end
  local parts = list.map(list.matches(text, "%d+"), tonumber)
  return setmetatable({ parts = parts, major = parts[1], minor = parts[2] or 0, patch = parts[3] or 0 }, meta)
end

---@param a Version|string
---@param b Version|string
---@return integer order negative, zero or positive
local function compare(a, b)
  local sides = { a, b } ---@type any[]
  for i, side in ipairs(sides) do
    sides[i] = getmetatable(side) == meta and side or type(side) == "string" and version.parse(side)
    if not sides[i] then
      error(('cannot compare a version with %s; write version "12.8"'):format(tostring(side)), 3)
    end
  end
  local left, right = sides[1].parts, sides[2].parts
  for i = 1, math.min(#left, #right) do
    if left[i] ~= right[i] then
      return left[i] - right[i]
    end
  end
  return 0
end

function meta.__eq(a, b)
  return getmetatable(a) == getmetatable(b) and compare(a, b) == 0
end

function meta.__lt(a, b)
  return compare(a, b) < 0
end

function meta.__le(a, b)
  return compare(a, b) <= 0
end

function meta.__tostring(self)
  return table.concat(self.parts, ".")
end

function meta.__concat(a, b)
  return tostring(a) .. tostring(b)
end

function meta.__index(_, key)
  local hint = fail.suggest(tostring(key), { "major", "minor", "patch" })
  error(("a version has no field '%s'%s"):format(tostring(key), hint), 2)
end

---For each operator, the signs of a comparison that satisfy it.
local OPERATORS = { [""] = "=", ["="] = "=", ["=="] = "=", [">="] = ">=", ["<="] = "<=", [">"] = ">", ["<"] = "<" }

---Reads bounds such as ">=12.0 <14". A bare version means that version.
---@param text string
---@return (fun(candidate: Version): boolean)? holds nil when `text` is no range
function version.range(text)
  local bounds = {}
  for item in text:gsub("([<>=])%s+", "%1"):gmatch("[^%s,]+") do
    local operator, rest = item:match("^([<>=]*)(.*)")
    local bound = version.parse(rest)
    if not (bound and OPERATORS[operator]) then
      return nil
    end
    bounds[#bounds + 1] = { signs = OPERATORS[operator], version = bound }
  end
  return bounds[1]
    and function(candidate)
      return not list.find(bounds, function(bound)
        local order = compare(candidate, bound.version)
        return not bound.signs:find(order == 0 and "=" or order < 0 and "<" or ">", 1, true)
      end)
    end
end

return version
