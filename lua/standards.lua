-- The order of the C and C++ standards.
local standards = {}

---The oldest standard that a package can be used with.
---@class Minimum
---@field field "std"|"c_std"
---@field number string such as "17"
---@field default string the number of the standard that the compiler takes unasked

---The names that standards had as drafts.
local DRAFTS = { ["9x"] = 99, ["0x"] = 11, ["1x"] = 11, ["1y"] = 14, ["1z"] = 17 }
DRAFTS["2a"], DRAFTS["2b"], DRAFTS["2x"], DRAFTS["2c"], DRAFTS["2y"] = 20, 23, 23, 26, 26

---@param name string a standard such as "gnu++2a", or its number
---@return number year such as 2020
function standards.year(name)
  local number = DRAFTS[name:sub(-2)] or tonumber(name:sub(-2)) or 0
  return number + (number > 80 and 1900 or 2000)
end

---Raises each standard that is older than some layer needs. A newer one stays.
---@param merged Settings
function standards.raise(merged)
  for _, layer in ipairs(merged.layers) do
    for _, minimum in ipairs(layer.minimums or {}) do
      local chosen = merged[minimum.field] or (minimum.field == "std" and "gnu++" or "gnu") .. minimum.default
      if standards.year(chosen) < standards.year(minimum.number) then
        merged[minimum.field] = chosen:sub(1, -3) .. minimum.number
      end
    end
  end
end

return standards
