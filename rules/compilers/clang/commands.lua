-- Builds clang's command lines, and refuses what clang cannot do.
local arch = require "rules.arch"
local clang_flags = require "rules.compilers.clang.flags"
local clang_toolkit = require "rules.compilers.clang.toolkit"
local compile = require "rules.compile"
local fail = require "lua.fail"
local flag_files = require "rules.flag_files"
local list = require "lua.list"
local native = require "native"
local nvcc_commands = require "rules.compilers.nvcc.commands"
local path = require "lua.path"
local programs = require "rules.programs"

local commands = {}

local MODES = { object = { "-c" }, cubin = { "--cuda-device-only", "-c" }, ptx = { "--cuda-device-only", "-S" } }

---@param option string
---@param values string[]
---@return string[]
local function each_after(option, values)
  local flags = {}
  for _, value in ipairs(values) do
    list.push(flags, option, value)
  end
  return flags
end

---@param context Context
---@return string[]
function commands.start(context)
  local kit = clang_toolkit.find(context)
  return list.join(kit.command, clang_flags.for_host(kit.host.flags), clang_toolkit.include_flags(context))
end

---clang makes machine code for each architecture that it is given, and may keep the PTX beside it.
---@param images Image[]
---@return string[]
function commands.arch_flags(images)
  local flags, ptx = {}, {}
  for _, image in ipairs(images) do
    list.push(flags, "--cuda-gpu-arch=sm_" .. image.name)
    list.push(ptx, image.kind == "ptx" and "--cuda-include-ptx=sm_" .. image.name or nil)
  end
  return list.join(list.unique(flags), { "--no-cuda-include-ptx=all" }, ptx)
end

---@param images Image[]
---@param where Where?
local function refuse_other_virtual(images, where)
  for _, image in ipairs(images) do
    if image.from ~= image.name then
      local advice = ("ask for %s or sm_%s"):format(arch.code(image), image.from)
      fail.at(where, "clang cannot compile %s through compute_%s; %s", arch.code(image), image.from, advice)
    end
  end
end

---Checks the images of an object, where PTX brings its machine code along.
---@param context Context
---@param images Image[]
---@param where Where?
function commands.check_archs(context, images, where)
  refuse_other_virtual(images, where)
  local codes = list.set(list.map(images, arch.code))
  for _, image in ipairs(images) do
    local code, sass = arch.code(image), "sm_" .. image.name
    local other = image.suffix == "f" and "sm_" .. image.number or image.suffix == "" and sass .. "f"
    if not codes[sass] and (codes[other] or other and codes[other:gsub("sm", "compute")]) then
      fail.at(where, "clang cannot keep %s without %s, which cannot be in one binary with %s", code, sass, other)
    elseif not codes[sass] then
      context:once("clang adds " .. sass, function()
        native.note(("cubuild: clang keeps PTX only beside its machine code, so %s brings %s"):format(code, sass))
      end)
    end
  end
end

---@param _ Context
---@param where Where?
function commands.check_lto(_, where)
  fail.at(where, 'clang cannot make the code that nvlink needs for lto; set lto = cuda.compiler == "nvcc"')
end

---@param context Context
---@param target Resolved
---@param unit Unit
function commands.prepare(context, target, unit)
  if unit.lto then
    commands.check_lto(context, target.where)
  end
end

---@param settings Settings
---@return string[] for fatbinary
local function compress_flags(settings)
  local mode = settings.compress
  if mode == nil then
    return {}
  elseif mode == false or mode == "none" then
    return { "--compress=false" }
  end
  return { "--compress-all", mode ~= true and "--compress-mode=" .. mode or nil }
end

---The `cuda_flags` of every layer, with the settings that are flags of the toolkit's tools.
---@param context Context
---@param target Resolved
---@param settings Settings
---@return ClangFlags, Where blamed
local function read_flags(context, target, settings)
  local kit, out = clang_toolkit.find(context), clang_flags.new()
  local blamed = nvcc_commands.check_flags(context, target, settings)
  clang_flags.refuse_owned(kit.named_flags, { file = "CUDACXX" })
  out.fatbinary = list.filter(compress_flags(settings), function(flag)
    return not flag:find("^%-%-compress%-mode") or kit.help:find("--compress-mode", 1, true)
  end)
  for _, layer in ipairs(settings.layers) do
    local where = layer.where and fail.field(layer.where, "cuda_flags") or target.where
    clang_flags.translate(out, layer.cuda_flags or {}, kit.help, where)
  end
  list.extend(out.ptxas, settings.ptxas_flags)
  return out, blamed
end

---Checks `flags` with a dry run of clang, once for each set of them.
---@param context Context
---@param flags string[]
---@param where Where
local function ask_clang(context, flags, where)
  context:once("clang's dry run\0" .. table.concat(flags, "\0"), function()
    local kit = clang_toolkit.find(context)
    local plan, complaint = clang_toolkit.try(kit, list.join(flags, { "-###" }))
    local hint = "clang gets cuda_flags and host_flags, so flags that only gcc has belong in cxx_flags"
    return plan or fail.at(where, "%s refuses the flags: %s (%s)", kit.title, complaint, hint)
  end)
end

---@param context Context
---@param target Resolved
---@param unit Unit
---@param format OutputFormat
---@param extra string[]
---@return string[] command, string[] implicit
function commands.compile(context, target, unit, format, extra)
  local kit, settings = clang_toolkit.find(context), unit.settings
  local mode = MODES[format] or fail.at(fail.field(target.where, "format"), "clang cannot make %s; use nvcc", format)
  if format == "object" then
    commands.check_archs(context, unit.images, target.where)
  else
    refuse_other_virtual(unit.images, target.where)
  end
  clang_toolkit.check_headers(context)
  local read, where = read_flags(context, target, settings)
  local flags = format == "object" and commands.arch_flags(unit.images)
    or { "--cuda-gpu-arch=sm_" .. unit.images[1].name }
  flags[#flags + 1] = settings.std and "-std=" .. settings.std
  list.extend(flags, clang_flags.for_device(read, kit))
  -- `host_flags` are often written for gcc, which has other warnings.
  list.push(flags, "-Wno-unknown-warning-option")
  list.extend(flags, clang_flags.for_host(list.join(kit.host.flags, settings.host_flags, read.host, extra)))
  list.extend(flags, read.own)
  list.extend(flags, format ~= "ptx" and each_after("-Xcuda-ptxas", read.ptxas) or nil)
  list.extend(flags, format == "object" and each_after("-Xcuda-fatbinary", read.fatbinary) or nil)
  flags[#flags + 1] = unit.rdc and "-fgpu-rdc" or nil
  ask_clang(context, list.join(flags, mode), where)
  local headers = list.join(compile.preprocessor_flags(settings, {}), clang_toolkit.include_flags(context))
  local raw = list.join(kit.host.flags, settings.host_flags, read.host, read.own, read.ptxas)
  return list.join(kit.command, flags, headers, mode), list.join(kit.tools, (flag_files.read_by(context, raw)))
end

---@param context Context
---@param target Resolved
---@param unit Unit
---@param parts string[]
---@return string[]
function commands.fatbin(context, target, unit, parts)
  local command = { clang_toolkit.find(context).bin .. "/fatbinary", "-64" }
  list.extend(command, read_flags(context, target, unit.settings).fatbinary)
  for at, image in ipairs(unit.images) do
    local file = path.shown(context.root, parts[at])
    if file:find(",") then
      fail.at(target.where, "fatbinary cannot take '%s', because of the comma; use another build folder", file)
    end
    local kind = image.kind == "sass" and "elf" or "ptx"
    list.push(command, ("--image3=kind=%s,sm=%s,file=%s"):format(kind, image.name, file))
  end
  return list.push(command, "--create")
end

---Each relocatable object registers its code through symbols that are named after its module id.
---clang 22 makes that id from the source's name, which two targets may share, and clang 23 gives every
---object the same. The id is plain text in the object, so digits of the same length can replace it.
---@param context Context
---@param target Resolved
---@param seed string
---@param output string
---@return string[]
function commands.set_module_id(context, target, seed, output)
  local sed = context:once("sed", function()
    return programs.find("sed", context.root)
  end) or fail.at(target.where, "relocatable code from clang needs sed, which is not on PATH")
  local script = ("s/__nv_[[:xdigit:]]\\{12\\}/__nv_%s/g"):format(native.digest(seed):sub(1, 12))
  return { sed, "-n", "-e", script, "-e", "w " .. output }
end

---@param source string
---@param output string
---@return string[][]
function commands.samples(source, output)
  local start = { "--cuda-gpu-arch=sm_80", "-c", source, "-o", output }
  return { start, list.join(start, { "-fgpu-rdc" }) }
end

return commands
