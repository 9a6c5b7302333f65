-- How one CMake target compiles its sources.
local Text = require "rules.cmake.text"
local list = require "lua.list"
local toolkit = require "rules.toolkit"
local usage = require "rules.cmake.usage"

local compiling = {}

---The standards that every supported CMake knows for every compiler. Others are given as flags.
local STANDARDS = list.set { "c99", "c11", "c17", "c++11", "c++14", "c++17" }

---The values of a target's list properties.
---@class Lists
---@field includes string[]
---@field system_includes string[]
---@field defines string[]
---@field options string[]

---Sets CUDA_ARCHITECTURES where that can say `images`, and otherwise returns their flags.
---@param context Context
---@param properties table<string, string?>
---@param images Image[]
---@param lto boolean?
---@return string[] flags
function compiling.architectures(context, properties, images, lto)
  local items = not lto and usage.architectures(images)
  local is_named = items and not table.concat(items):find("f")
  properties.CUDA_ARCHITECTURES = is_named and table.concat(items --[[@as string[] ]], ";") or "OFF"
  return is_named and {} or context.cuda.arch_flags(images, lto)
end

---@param properties table<string, string?>
---@param unit Unit
---@return string? standard when it is left to a flag
function compiling.set_standard(properties, unit)
  local standard = unit.settings[unit.language == "c" and "c_std" or "std"]
  if not (standard and STANDARDS[standard]) then
    return standard
  end
  local language = usage.LANGUAGES[unit.language]
  properties[language .. "_STANDARD"], properties[language .. "_EXTENSIONS"] = standard:match("%d+"), "OFF"
  return nil
end

---@param context Context
---@param target Resolved
---@param unit Unit
---@param properties table<string, string?>
---@return string[]
local function flags_of(context, target, unit, properties)
  local settings, standard = unit.settings, compiling.set_standard(properties, unit)
  if unit.language ~= "cuda" then
    local compiler = unit.language == "c" and context:cc() or context:host().cxx
    local flags = unit.language == "c" and settings.c_flags or settings.cxx_flags
    return list.join(compiler.flags, { standard and "-std=" .. standard }, flags)
  end
  for _, folder in ipairs(list.join(settings.includes, settings.system_includes)) do
    local odd = folder:match("[,'\"$`\\]")
    if odd then
      Text.refuse(odd, "nvcc's header folder " .. folder)
    end
  end
  local rest = { std = standard or false, defines = {}, includes = {}, system_includes = {} }
  local bare = { images = {}, settings = setmetatable(rest, { __index = settings }) }
  properties.CUDA_SEPARABLE_COMPILATION = unit.rdc and "ON" or nil
  local flags = compiling.architectures(context, properties, unit.images, unit.lto)
  return list.extend(flags, context.cuda.cmake.compile_flags(context, target, bare))
end

---@param context Context
---@param settings Settings
---@param with_toolkit boolean? host compiles need the toolkit's headers
---@param options string[]
---@return Lists
function compiling.lists(context, settings, with_toolkit, options)
  local kit = with_toolkit and toolkit.host_includes(context:toolkit()) or {}
  return {
    includes = list.map(settings.includes, Text.check),
    system_includes = list.map(list.unique(list.join(settings.system_includes, kit)), Text.check),
    defines = list.filter(settings.defines, usage.is_plain),
    options = options,
  }
end

---Fills in `properties` for units that differ only in their language.
---@param context Context
---@param target Resolved
---@param units Unit[]
---@param properties table<string, string?>
---@return Lists
function compiling.units(context, target, units, properties)
  local options, has_host = {}, false
  for _, unit in ipairs(units) do
    local flags = flags_of(context, target, unit, properties)
    options[#options + 1] = usage.for_language(context, unit.language, flags, unit.settings.defines)
    has_host = has_host or unit.language ~= "cuda"
  end
  properties.POSITION_INDEPENDENT_CODE = target.call ~= "executable" and "ON" or nil
  return compiling.lists(context, units[1].settings, has_host and target.uses_cuda, options)
end

return compiling
