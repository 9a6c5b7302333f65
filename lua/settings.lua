-- Merges layers of settings: lists append, and single values replace.
local fields = require "lua.fields"
local list = require "lua.list"
local standards = require "lua.standards"
local types = require "lua.types"

local settings = {}

---An architecture list as it was written.
---@class ArchText
---@field text string
---@field where Where
---@field is_forced boolean? it is from a variable, so later layers and CUDAARCHS do not replace it

---The settings that one place gives: defaults, the environment, a profile, `public`, a target or a
---source group. Every path is absolute.
---@class Layer
---@field where Where?
---@field arch ArchText?
---@field supports ArchText?
---@field rdc boolean?
---@field lto boolean?
---@field std string?
---@field c_std string?
---@field minimums Minimum[]? what packages ask of `std` and `c_std`
---@field includes string[]?
---@field system_includes string[]?
---@field defines string[]? "NAME" or "NAME=VALUE"
---@field cuda_flags string[]?
---@field host_flags string[]?
---@field c_flags string[]?
---@field cxx_flags string[]?
---@field ptxas_flags string[]?
---@field device_link_flags string[]?
---@field link_flags string[]?
---@field libs string[]? names, absolute paths, or arguments that start with "-"
---@field lib_dirs string[]?
---@field rpath string[]?
---@field cudart string?
---@field compress (boolean|string)?
---@field unity integer?

---Merged layers. Every list is there, and `c_flags` and `cxx_flags` include `host_flags`.
---@class Settings: Layer
---@field layers Layer[]
---@field constraints ArchText[] every layer's `supports`

---Keeps one definition of each macro: the last, in the place of the first.
---@param defines string[]
---@return string[]
local function last_definitions(defines)
  local kept, places = {}, {}
  for _, define in ipairs(defines) do
    local name = define:match("^[%w_]*")
    places[name] = places[name] or #kept + 1
    kept[places[name]] = define
  end
  return kept
end

local appended, replaced = {}, {}
for _, field in ipairs(fields.settings) do
  list.push(types.all[field.type].appends and appended or replaced, field.name)
end

---@param layers Layer[]
---@return Settings
function settings.merge(layers)
  local merged = { layers = layers, constraints = {} }
  for _, name in ipairs(appended) do
    merged[name] = {}
  end
  local forced
  for _, layer in ipairs(layers) do
    forced = layer.arch and layer.arch.is_forced and layer.arch or forced
    list.extend(merged.c_flags, layer.host_flags)
    list.extend(merged.cxx_flags, layer.host_flags)
    for _, name in ipairs(appended) do
      list.extend(merged[name], layer[name])
    end
    for _, name in ipairs(replaced) do
      if layer[name] ~= nil then
        merged[name] = layer[name]
      end
    end
    merged.constraints[#merged.constraints + 1] = layer.supports
  end
  standards.raise(merged)
  for _, name in ipairs { "includes", "system_includes", "lib_dirs", "rpath" } do
    merged[name] = list.unique(merged[name])
  end
  merged.defines, merged.arch = last_definitions(merged.defines), forced or merged.arch
  return merged
end

return settings
