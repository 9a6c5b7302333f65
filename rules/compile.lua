-- The compiles of a target: one rule for each unit.
local actions = require "rules.actions"
local flag_files = require "rules.flag_files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local sources = require "rules.sources"
local toolkit = require "rules.toolkit"

local compile = {}

local VERBS = { c = "CC", ["c++"] = "CXX", cuda = "CUDA" }

---Any library may end up inside a shared one, here or after it is installed.
---@param target Resolved
---@return string[]
local function position_flags(target)
  return target.call == "executable" and {} or { "-fPIC" }
end

---Macros and header folders, as gcc and clang take them.
---@param settings Settings
---@param toolkit_includes string[]
---@return string[]
function compile.preprocessor_flags(settings, toolkit_includes)
  local flags = {}
  for _, define in ipairs(settings.defines) do
    list.push(flags, "-D" .. define)
  end
  for _, folder in ipairs(settings.includes) do
    list.push(flags, "-I" .. folder)
  end
  for _, folder in ipairs(list.unique(list.join(settings.system_includes, toolkit_includes))) do
    list.push(flags, "-isystem", folder)
  end
  return flags
end

---Everything of a C or C++ compile but its files.
---@param context Context
---@param target Resolved
---@param unit Unit
---@return string[]
function compile.host_command(context, target, unit)
  local settings, is_c = unit.settings, unit.language == "c"
  local compiler = is_c and context:cc() or context:host().cxx
  local standard = is_c and settings.c_std or not is_c and settings.std
  local command = list.join({ compiler.path }, compiler.flags, { standard and "-std=" .. standard or nil })
  list.extend(command, position_flags(target))
  list.extend(command, is_c and settings.c_flags or settings.cxx_flags)
  local kit = target.uses_cuda and toolkit.host_includes(context:toolkit()) or {}
  list.extend(command, compile.preprocessor_flags(settings, kit))
  return list.push(command, "-c")
end

---Names the language where some source's extension does not.
---@param context Context
---@param unit Unit
---@return string[]
function compile.language_flags(context, unit)
  local forced = list.find(unit.settings.layers, function(layer)
    return (layer --[[@as Group]]).language
  end)
  local differs = forced
    and list.find(unit.sources, function(file)
      return sources.LANGUAGES[path.extension(file)] ~= unit.language
    end)
  return differs and { "-x", unit.language == "cuda" and context.cuda.language or unit.language } or {}
end

---What follows the flags of every compile.
---@type Arguments
compile.FILES = { native.INPUTS, "-o", native.OUTPUT, "-MD", "-MF", native.DEPFILE }

---The text that keeps a target's module ids apart from those of other targets and projects.
---@param context Context
---@param target Resolved
---@return string
function compile.seed(context, target)
  -- A name that was taken from the folder would keep two checkouts from sharing the cache.
  local project = context.description.project
  return (project.where and project.name or "") .. "/" .. target.name
end

---The compiler of a C or C++ unit, and the files that its flags name.
---@param context Context
---@param unit Unit
---@return string[]
local function host_implicit(context, unit)
  local settings = unit.settings
  local compiler = unit.language == "c" and context:cc() or context:host().cxx
  local flags = list.join(compiler.flags, unit.language == "c" and settings.c_flags or settings.cxx_flags)
  return list.join({ compiler.path }, (flag_files.read_by(context, flags)))
end

---The files that the compiler writes. They are the unit's objects, unless those need new module ids.
---@param context Context
---@param target Resolved
---@param unit Unit
---@return string[]
local function compiler_outputs(context, target, unit)
  local set_module_id = unit.rdc and context.cuda.set_module_id
  if not set_module_id then
    return unit.objects
  end
  return list.map(unit.objects, function(object)
    local compiled = object:gsub("%.o$", "") .. "." .. context.cuda.name .. ".o"
    local seed = compile.seed(context, target) .. "/" .. path.shown(context.build_dir, object)
    local command = set_module_id(context, target, seed, object)
    actions.add(context, {
      kind = "command",
      verb = "MODULE",
      -- Each has a rule of its own, and numbering thousands of equal names would be slow.
      owner = target.name .. "_" .. native.digest(seed):sub(1, 8),
      arguments = list.join(command, { native.INPUTS }),
      inputs = { compiled },
      implicit = { command[1] },
      outputs = { object },
    })
    return compiled
  end)
end

---@param context Context
---@param target Resolved
---@param unit Unit
function compile.unit(context, target, unit)
  local is_cuda = unit.language == "cuda"
  local command, implicit
  if is_cuda then
    command, implicit = context.cuda.compile(context, target, unit, "object", position_flags(target))
  else
    command, implicit = compile.host_command(context, target, unit), host_implicit(context, unit)
  end
  local arguments = list.join(command, compile.language_flags(context, unit), compile.FILES)
  native.compiles {
    rule = actions.rule(context, is_cuda and "cuda" or "host", VERBS[unit.language], target.name, arguments),
    sources = unit.sources,
    objects = compiler_outputs(context, target, unit),
    object_dir = target.object_dir,
    seed = is_cuda and compile.seed(context, target) or nil,
    implicit = implicit,
    order_only = target.waits_for,
  }
end

return compile
