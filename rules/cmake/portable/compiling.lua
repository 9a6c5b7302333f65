-- How one CMake target compiles its sources, and what it gives to those who use it.
local Text = require "rules.cmake.text"
local architectures = require "rules.cmake.portable.architectures"
local closure = require "rules.closure"
local escape = require "rules.compilers.nvcc.escape"
local fixed = require "rules.cmake.compiling"
local list = require "lua.list"
local nvcc_options = require "rules.compilers.nvcc.options"
local open = require "rules.cmake.portable.open"
local path = require "lua.path"
local sources = require "rules.sources"
local usage = require "rules.cmake.usage"
local version = require "lua.version"

local compiling = {}

local packages_seen = closure.among_all(function(node)
  return (node --[[@as Package]]).cmake_targets
end)

---The packages whose settings reach `target`.
---@param target Node
---@return string[] their targets
function compiling.packages(target)
  local names, seen, pending = {}, {}, packages_seen(target)[1] and closure.direct(target) or {}
  for _, node in ipairs(pending) do
    if not seen[node] then
      seen[node] = true
      list.extend(names, (node --[[@as Package]]).cmake_targets)
      list.extend(pending, node.call == "library" and closure.role(node) ~= "module" and node.deps or nil)
    end
  end
  return list.unique(names)
end

---@param variant Variant
---@param settings Settings
---@return string[]
function compiling.compress_flags(variant, settings)
  local mode = settings.compress
  if mode == false or mode == "none" then
    return { "--no-compress" }
  end
  local has_mode = mode
    and mode ~= true
    and open.cuda_version(variant) >= open.written_version(assert(version.parse "12.8"))
  return { mode and "-Xfatbin=-compress-all", has_mode and "--compress-mode=" .. mode or nil }
end

---nvcc's flags for settings, without macros, header folders, the standard and the architectures.
---@param variant Variant
---@param settings Settings
---@return string[]
function compiling.cuda_flags(variant, settings)
  local flags, level = { list.has(settings.host_flags, "-g") and "-g" or nil }, nil
  for _, flag in ipairs(settings.host_flags) do
    level = flag:find("^%-O%w*$") and flag or level
  end
  if level and not nvcc_options.has(settings.cuda_flags, "^%-O%d?$") then
    list.push(flags, escape.forward("-Xcompiler", level))
  end
  return list.join(
    flags,
    compiling.compress_flags(variant, settings),
    variant.context.cuda.cmake.public_flags(settings)
  )
end

---@param define string
---@return string
function compiling.cuda_define(define)
  return (escape.define(define):gsub("%.numbers\2", ".numbers.nvcc\2"))
end

---@param variant Variant
---@param name string
---@param scope string
---@param language string
---@param flags string[]
---@param defines string[]
local function add_options(variant, name, scope, language, flags, defines)
  local odd = list.map(defines, function(define)
    return not usage.is_plain(define) and (language == "cuda" and compiling.cuda_define(define) or "-D" .. define)
  end)
  local condition = ("$<COMPILE_LANGUAGE:%s>"):format(usage.LANGUAGES[language])
  variant:items("target_compile_options", { name }, scope, usage.options(list.join(flags, odd)), condition)
end

---@param variant Variant
---@param name string
---@param scope string
---@param settings Settings
---@param is_installed boolean?
local function add_lists(variant, name, scope, settings, is_installed)
  for _, each in ipairs { { settings.includes }, { settings.system_includes, "SYSTEM" } } do
    local folders = list.map(variant:paths(each[1]), function(folder)
      return is_installed and variant.is_own(folder) and Text.under("BUILD_INTERFACE", { folder }) or folder
    end)
    variant:items("target_include_directories", { name, each[2] }, scope, folders)
  end
  variant:items("target_compile_definitions", { name }, scope, list.filter(settings.defines, usage.is_plain))
end

---@param variant Variant
---@param file string
---@param language string
---@return string
local function source_of(variant, file, language)
  local context = variant.context
  local generator = context.generated[file] --[[@as OpenGenerator?]]
  local own = not generator and not path.under(context.build_dir, file) and path.under(context.root, file)
  local spelled = own and Text.check(own) or generator and generator.globbed[file] or variant:path(file)
  local first = context:once("language " .. file, function()
    if sources.LANGUAGES[path.extension(file)] ~= language then
      variant:call("set_source_files_properties", { spelled, "PROPERTIES", "LANGUAGE", usage.LANGUAGES[language] })
    end
    return language
  end)
  if first ~= language then
    variant:refuse(variant.where, "compile '%s' both as %s and as %s", path.shown(context.root, file), first, language)
  end
  return spelled
end

---What must stand before the target: the languages of its sources, and the flags for LTO.
---@param variant Variant
---@param units OpenUnit[]
---@return string[] sources
function compiling.prepare(variant, units)
  local files = {}
  for _, unit in ipairs(units) do
    variant.shared.has_c = variant.shared.has_c or unit.language == "c"
    unit.lto_flags = unit.lto and architectures.flags(variant, unit.archs, "lto") or nil
    for _, file in ipairs(unit.originals) do
      files[#files + 1] = source_of(variant, file, unit.language)
    end
  end
  return files
end

---Writes the settings of units that differ only in their language.
---@param variant Variant
---@param target OpenTarget
---@param name string
---@param units OpenUnit[]
---@param properties table<string, string?>
function compiling.units(variant, target, name, units, properties)
  local settings = units[1].settings
  add_lists(variant, name, "PRIVATE", settings)
  for _, unit in ipairs(units) do
    local standard, flags = fixed.set_standard(properties, unit), nil
    if unit.language == "cuda" then
      standard = standard and not nvcc_options.has(settings.cuda_flags, "^%-%-?std$") and standard:gsub("^gnu", "c")
        or nil
      flags = compiling.cuda_flags(variant, settings)
      properties.CUDA_ARCHITECTURES = unit.lto and "OFF" or Text.variable(unit.archs)
      properties.CUDA_SEPARABLE_COMPILATION = unit.rdc and "ON" or nil
    end
    flags = flags or unit.language == "c" and settings.c_flags or settings.cxx_flags
    flags = list.join({ unit.lto_flags }, { standard and "-std=" .. standard or nil }, flags)
    add_options(variant, name, "PRIVATE", unit.language, flags, settings.defines)
  end
  if (settings.unity or 0) > 1 then
    properties.UNITY_BUILD, properties.UNITY_BUILD_BATCH_SIZE = "ON", tostring(settings.unity)
  end
  properties.POSITION_INDEPENDENT_CODE = target.call ~= "executable" and "ON" or nil
end

---Writes what a library gives to the compiles of its dependants.
---@param variant Variant
---@param name string
---@param settings Settings
---@param is_installed boolean?
function compiling.interface(variant, name, settings, is_installed)
  add_lists(variant, name, "INTERFACE", settings, is_installed)
  local flags = { c = settings.c_flags, ["c++"] = settings.cxx_flags }
  flags.cuda = variant.context.cuda.cmake.public_flags(settings)
  for _, language in ipairs(list.keys(flags)) do
    add_options(variant, name, "INTERFACE", language, flags[language], settings.defines)
  end
  local standard = settings.std and settings.std:gsub("03$", "98"):match("%d%d$")
  variant:items("target_compile_features", { name }, "INTERFACE", { standard and "cxx_std_" .. standard })
end

return compiling
