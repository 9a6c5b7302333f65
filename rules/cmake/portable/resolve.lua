-- Works out a target's settings and units as rules/resolve.lua does, with the architectures left open.
local architectures = require "rules.cmake.portable.architectures"
local closure = require "rules.closure"
local description = require "lua.description"
local fail = require "lua.fail"
local list = require "lua.list"
local open = require "rules.cmake.portable.open"
local profiles = require "lua.profiles"
local python = require "rules.cmake.portable.python"
local resolve = require "rules.resolve"
local settings = require "lua.settings"
local sources = require "rules.sources"

local portable = {}

---@class OpenUnit: Unit
---@field archs string? the variable with its architectures
---@field lto_flags string? a reference to its -gencode flags

---@class OpenTarget: Resolved
---@field units OpenUnit[]
---@field cmake_name string
---@field object_targets string[] the object libraries that compile for it
---@field makers string[] the CMake targets that build it
---@field source_generators Generator[]
---@field passed_on Settings? what a library gives to its dependants
---@field link_archs string? the variable with the architectures of its device link

---The declared profiles' layers. The flags of the built-in ones are those of CMake's build types.
---@param variant Variant
---@return Layer[]
local function profile_layers(variant)
  local declared = variant.context.description.profiles
  return next(declared)
      and list.filter(profiles.layers(declared, open.profile(variant)), function(layer)
        return layer.where
      end)
    or {}
end

---@param variant Variant
---@param merged Settings
---@return boolean
local function debugs_device(variant, merged)
  local layers = profiles.layers(variant.context.description.profiles, open.profile(variant))
  local flags = list.join(settings.merge(layers).cuda_flags, merged.cuda_flags)
  return list.has(flags, "-G") or list.has(flags, "--device-debug")
end

---@param variant Variant
---@param target OpenTarget
---@param batch Batch
---@return OpenUnit
local function unit_of(variant, target, batch)
  local merged = batch.groups[1] and settings.merge(list.join(target.settings.layers, batch.groups)) or target.settings
  local unit = { language = batch.language, settings = merged, originals = batch.files, rdc = false, lto = false }
  if batch.language == "cuda" then
    unit.archs, unit.rdc = architectures.needed(variant, target, merged), resolve.is_relocatable(merged.layers)
    unit.lto = unit.rdc and merged.lto == true and not debugs_device(variant, merged)
  end
  return unit
end

---The settings that `target` gets from its dependencies.
---@param target Node
---@return Layer[]
function portable.inherited(target)
  local layers = {}
  for _, node in ipairs(closure.visible(target)) do
    layers[#layers + 1] = node.public
    layers[#layers + 1] = (node --[[@as Resolved]]).provided
  end
  return layers
end

---@param variant Variant
---@param target OpenTarget its dependencies are resolved
function portable.target(variant, target)
  local context = variant.context
  target.units, target.objects = {}, {}
  target.ambient = list.join(description.defaults(target.scope), profile_layers(variant))
  local layers = list.join(target.ambient, portable.inherited(target))
  local own = list.join({ python.layer(variant, target, layers) }, { target.public }, { target })
  local selection = sources.select(context, target, list.extend(layers, own))
  target.provided, target.own_layers = { defines = selection.defines }, list.join(own, selection.groups)
  list.push(layers, target.provided)
  for _, generator in ipairs(selection.generators) do
    list.push(layers, generator.public)
  end
  target.settings, target.source_generators = settings.merge(layers), selection.generators
  for _, batch in ipairs(selection.batches) do
    local unit = unit_of(variant, target, batch)
    list.push(target.units, unit)
    target.has_cuda, target.has_rdc = target.has_cuda or unit.language == "cuda", target.has_rdc or unit.rdc
  end
  target.uses_cuda = closure.brings_cuda(target)
    or target.has_cuda
    or selection.left_out
    or (target.cudart or "none") ~= "none"
  if target.uses_cuda then
    architectures.enable_cuda(variant)
  end
  if not (target.sources[1] or closure.role(target) == "interface" or closure.holders(target)[2]) then
    fail.at(target.where, "%s '%s' has no sources", target.call, target.name)
  end
  list.push(context.targets, target)
end

local open_below = closure.down_to(function(node)
  return closure.is_shared(node) or (node --[[@as Declared]]).device_link
end)

---Plans the device link of `target`, and has CMake check that all its code has the architectures.
---@param variant Variant
---@param target OpenTarget
---@return DeviceLink?
function portable.device_link(variant, target)
  local holders = closure.holders(target)
  for _, node in
    ipairs(open_below(target) --[[@as Resolved[] ]])
  do
    list.extend(holders, closure.role(node) == "static" and not node.device_link and closure.holders(node) or nil)
  end
  local link = { prebuilt = {}, lto = false }
  link.members = list.unique(list.filter(holders, function(holder)
    return holder.has_rdc and (holder == target or holder.call == "library")
  end))
  local merged = target.settings
  local follows = not (merged.arch or merged.constraints[1])
  for _, member in ipairs(link.members) do
    for _, unit in
      ipairs(member.units --[[@as OpenUnit[] ]])
    do
      if unit.rdc then
        target.link_archs = target.link_archs or follows and unit.archs or architectures.needed(variant, target, merged)
        link.lto = link.lto or unit.lto
      end
      if unit.rdc and unit.archs ~= target.link_archs then
        local message = "Relocatable device code in '%s' lacks an architecture that '%s' is linked for."
        architectures.require(variant, unit.archs, message:format(member.name, target.name), target.link_archs)
      end
    end
  end
  return link.members[1] and link
end

return portable
