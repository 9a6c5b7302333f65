-- Profiles: the built-in ones, and inheritance.
local fail = require "lua.fail"
local list = require "lua.list"

local profiles = {}

---@class Profile: Layer
---@field name string
---@field inherits string?

profiles.DEFAULT = "release"

local MAX_ANCESTORS = 64

---@type table<string, Layer>
local BUILT_IN = {
  release = { host_flags = { "-O3" }, defines = { "NDEBUG" } },
  debug = { host_flags = { "-g" }, cuda_flags = { "-lineinfo" } },
  ["device-debug"] = { host_flags = { "-g" }, cuda_flags = { "-G" } },
  profile = { host_flags = { "-O3", "-g" }, defines = { "NDEBUG" }, cuda_flags = { "-lineinfo" } },
}

---The layers of a profile, its oldest ancestor's first.
---@param declared table<string, Profile>
---@param name string
---@return Layer[]
function profiles.layers(declared, name)
  local layers, where = {}, nil
  while true do
    local profile = declared[name]
    if not (profile or BUILT_IN[name]) then
      local known = list.unique(list.join(list.keys(BUILT_IN), list.keys(declared)))
      fail.at(where, "unknown profile '%s'%s", name, fail.suggest(name, known))
    elseif list.has(layers, profile) then
      fail.at(where, "the profile '%s' inherits from itself", name)
    elseif #layers >= MAX_ANCESTORS then
      fail.at(where, "profiles inherit more than %d deep", MAX_ANCESTORS)
    end
    layers[#layers + 1] = profile
    if not (profile and profile.inherits) or profile.inherits == name and BUILT_IN[name] then
      layers[#layers + 1] = BUILT_IN[name]
      return list.reversed(layers)
    end
    name, where = profile.inherits, fail.field(profile.where, "inherits")
  end
end

return profiles
