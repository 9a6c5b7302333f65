-- Builds nvcc's command lines, and refuses flags that would not work in them.
local arch = require "rules.arch"
local environment = require "rules.compilers.nvcc.environment"
local escape = require "rules.compilers.nvcc.escape"
local fail = require "lua.fail"
local flag_files = require "rules.flag_files"
local host_flags = require "rules.compilers.nvcc.host_flags"
local list = require "lua.list"
local native = require "native"
local nvcc_toolkit = require "rules.compilers.nvcc.toolkit"
local options = require "rules.compilers.nvcc.options"
local programs = require "rules.programs"
local version = require "lua.version"

local commands = {}

---Options that users may not put into their flags, each with advice on what to write instead.
local OWNED = {}
for advice, names in pairs {
  ["set rdc"] = "-rdc --relocatable-device-code -dc --device-c",
  ["set lto = true"] = "-dlto --dlink-time-opt -lto --lto",
  ["use --cxx or CUDAHOSTCXX"] = "-ccbin --compiler-bindir",
  ["use device_code"] = "-ptx --ptx -cubin --cubin -fatbin --fatbin -optix-ir --optix-ir -ltoir --ltoir",
  ["it leaves out the object"] = "-tilebc --tilebc -tilecubin --tilecubin -tilefatbin --tilefatbin",
  ["give a source group a language"] = "-x --x",
  ["set cudart"] = "-cudart --cudart",
  ["cubuild names the outputs"] = "-o --output-file -MF --dependency-output -MT --dependency-target-name -MD -MMD "
    .. "-M --generate-dependencies -MM --generate-nonsystem-dependencies -E --preprocess -cuda --cuda "
    .. "-dlink --device-link -shared -dryrun --dryrun -clean --clean-targets",
} do
  for option in names:gmatch("%S+") do
    OWNED[option] = advice
  end
end

local each_option, has_option = options.each, options.has

---@param where Where
---@param typed string the flag, with its quotes and its field
---@param chosen ArchText
local function refuse_second_list(where, typed, chosen)
  local other = fail.place(chosen.where)
  fail.at(where, "%s conflicts with the arch list '%s' (%s); keep only the list", typed, chosen.text, other)
end

---@param flags string[]
---@param where Where
---@param chosen ArchText?
---@param arch_only boolean?
local function refuse_owned(flags, where, chosen, arch_only)
  each_option(flags, function(name, at)
    local typed = flags[at] .. (flags[at] == name and options.ARCH[name] and " " .. (flags[at + 1] or "") or "")
    local field = where.line and " in cuda_flags" or ""
    if options.ARCH[name] and chosen then
      refuse_second_list(where, ("'%s'%s"):format(typed, field), chosen)
    elseif options.ARCH[name] then
      fail.at(
        where,
        "'%s'%s chooses architectures; give them with arch or --arch, which take it as it is",
        typed,
        field
      )
    elseif OWNED[name] and not arch_only then
      fail.at(where, "'%s'%s is not for users to give; %s", typed, field, OWNED[name])
    end
  end)
end

---Refuses architectures in the environment's flags that differ from the list in use. nvcc adds those
---in its own variables to every compile, so they are also refused where `supports` narrows the list.
---@param context Context
---@param settings Settings
local function check_pasted_archs(context, settings)
  local pasted, chosen = context:pasted_archs(), context:arch_list(settings.arch)
  if not (pasted and chosen) then
    return
  end
  local built = arch.text((context:images(settings)))
  local wanted = arch.text(context:parsed(pasted))
  if arch.text(context:parsed(chosen)) ~= wanted then
    refuse_second_list(pasted.where, ("'%s'"):format(pasted.text), chosen)
  end
  for _, variable in ipairs(built ~= wanted and environment.variables(context) or {}) do
    if variable.read_by_nvcc and variable.archs[1] then
      fail.at(
        settings.constraints[#settings.constraints].where,
        "supports leaves only %s, but nvcc adds '%s' from %s to every compile; move that to CUDAARCHS",
        built,
        variable.archs[1].typed,
        variable.name
      )
    end
  end
end

---The flags that nvcc gets from the environment, beside CUDAFLAGS.
---@param context Context
---@return string[]
local function implied_flags(context)
  return context:once("implied flags", function()
    local all = environment.variables(context)
    refuse_owned(all.CUDACXX.flags, { file = "CUDACXX" })
    return list.join(all.NVCC_PREPEND_FLAGS.flags, all.CUDACXX.flags, all.NVCC_APPEND_FLAGS.flags)
  end)
end

---Checks `flags` with a dry run of nvcc, once for each set of them.
---@param context Context
---@param flags string[]
---@param where Where
local function ask_nvcc(context, flags, where)
  context:once("dry run\0" .. table.concat(flags, "\0"), function()
    local plan, complaint = nvcc_toolkit.dry_run(nvcc_toolkit.find(context), flags)
    if not plan then
      local option = complaint and complaint:match("Unknown option '(.*)'") or ""
      local hint = option:find(" %-") and "; one string is one argument, so write a list"
        or option:find("^%-Wl,") and "; it belongs in link_flags"
        or option:find("^%-[Wfmp]") and "; the host compiler's flags belong in host_flags"
      fail.at(where, "%s refuses the flags: %s%s", nvcc_toolkit.find(context).title, complaint, hint or "")
    end
  end)
end

---@param context Context
---@param settings Settings
---@return string[]
local function compress_flags(context, settings)
  local mode = settings.compress
  if mode == nil then
    return {}
  elseif mode == false or mode == "none" then
    return { "--no-compress" }
  end
  local has_modes = mode ~= true and nvcc_toolkit.find(context).help:find("--compress-mode", 1, true)
  return { "-Xfatbin=-compress-all", has_modes and "--compress-mode=" .. mode or nil }
end

---nvcc has its own spelling for -g and -O, and passes them on.
---@param context Context
---@param settings Settings
---@return string[] own, string[] forwarded
local function split_host_flags(context, settings)
  local own, forwarded, level = {}, {}, nil
  for _, flag in ipairs(list.join(context:host().for_cuda.flags, settings.host_flags)) do
    if flag:find("^%-O%w*$") then
      level = flag
    elseif flag == "-g" then
      own = { flag }
    else
      list.push(forwarded, escape.forward("-Xcompiler", flag))
    end
  end
  if
    level and not (has_option(settings.cuda_flags, "^%-O%d?$") or has_option(settings.cuda_flags, "^%-%-optimize$"))
  then
    list.push(own, level:find("^%-O%d$") and level or escape.forward("-Xcompiler", level))
  end
  return own, forwarded
end

---@param flags string[]
---@return boolean
local function debugs_device(flags)
  return list.has(flags, "-G") or list.has(flags, "--device-debug")
end

---@param flags string[]
---@return string[]
local function without_needless_lineinfo(flags)
  local debugs = debugs_device(flags)
  return list.filter(flags, function(flag)
    return not (debugs and (flag == "-lineinfo" or flag == "--generate-line-info"))
  end)
end

---Checks a unit's flags, and returns the place for errors about them: the last layer that gave any.
---@param context Context
---@param target Resolved
---@param settings Settings
---@return Where
function commands.check_flags(context, target, settings)
  local chosen, blamed = context:arch_list(settings.arch), target.where
  for _, layer in ipairs(settings.layers) do
    if layer.where and layer.cuda_flags and layer.cuda_flags[1] then
      blamed = fail.field(layer.where, "cuda_flags")
      refuse_owned(layer.cuda_flags, blamed, chosen)
      refuse_owned(select(2, flag_files.read_by(context, layer.cuda_flags)), blamed, chosen, true)
    end
  end
  check_pasted_archs(context, settings)
  return blamed
end

---@param context Context
---@param settings Settings
local function check_host(context, settings)
  local all = list.join(implied_flags(context), settings.cuda_flags)
  if not has_option(all, "^%-%-?allow%-unsupported%-compiler$") then
    context:once("host checked", function()
      nvcc_toolkit.check_host(context)
    end)
  end
end

---The start of every nvcc command.
---@param context Context
---@return string[]
function commands.start(context)
  return context:once("nvcc", function()
    escape.check_file(context.build_dir .. "/", nil)
    return nvcc_toolkit.command(nvcc_toolkit.find(context))
  end)
end

---One -gencode for each image. With `lto`, machine code is left for the device link to make.
---@param images Image[]
---@param lto boolean?
---@return string[]
function commands.arch_flags(images, lto)
  local values = list.map(images, function(image)
    local deferred = lto and image.kind == "sass"
    return deferred and ("arch=compute_%s,code=lto_%s"):format(image.from, image.from) or arch.gencode(image)
  end)
  local flags = {}
  for _, value in ipairs(list.unique(values)) do
    list.push(flags, "-gencode", value)
  end
  return flags
end

---@param context Context
---@param images Image[]
function commands.check_archs(context, images)
  local kit = nvcc_toolkit.find(context)
  local plan, complaint = nvcc_toolkit.dry_run(kit, list.push(commands.arch_flags(images), "-c"))
  if not plan then
    fail.at(nil, "%s refuses the list: %s", kit.title, complaint)
  end
end

---@param context Context
---@param target Resolved
---@param unit Unit
function commands.prepare(context, target, unit)
  local settings = unit.settings
  -- Only nvcc reads this list: C and C++ have their copies in `c_flags` and `cxx_flags`.
  list.extend(settings.host_flags, host_flags.for_nvcc(context, settings.host_flags, settings.cuda_flags))
  -- nvcc has no device LTO under -G, and a debug profile should work on any project.
  unit.lto = unit.lto and not debugs_device(settings.cuda_flags)
  for _, file in ipairs(unit.sources) do
    escape.check_file(file, target.where)
  end
end

---The flags of a CUDA compile, which follow `commands.start`.
---@param context Context
---@param target Resolved
---@param unit Unit
---@param mode string[] such as { "-dc" }
---@param extra string[] host flags that cubuild adds
---@return string[]
function commands.compile_flags(context, target, unit, mode, extra)
  local settings = unit.settings
  local where = commands.check_flags(context, target, settings)
  check_host(context, settings)
  local own, forwarded = split_host_flags(context, settings)
  local checked = list.join(commands.arch_flags(unit.images, unit.lto), own, compress_flags(context, settings))
  if settings.std and not has_option(settings.cuda_flags, "^%-%-?std$") then
    list.push(checked, "-std=" .. settings.std:gsub("^gnu", "c"))
  end
  list.extend(checked, without_needless_lineinfo(settings.cuda_flags))
  ask_nvcc(context, list.join(checked, mode), where)
  local flags = list.join(checked, forwarded)
  for _, flag in ipairs(extra) do
    list.push(flags, escape.forward("-Xcompiler", flag))
  end
  for _, flag in ipairs(settings.ptxas_flags) do
    list.push(flags, escape.forward("-Xptxas", flag))
  end
  list.extend(flags, list.map(settings.defines, escape.define))
  list.extend(flags, escape.includes("-I", settings.includes))
  return list.join(flags, escape.includes("-isystem", settings.system_includes), mode)
end

---@param context Context
---@param target Resolved
---@param unit Unit
---@param format OutputFormat
---@param extra string[]
---@return string[] command, string[] implicit
function commands.compile(context, target, unit, format, extra)
  local mode = format == "object" and { unit.rdc and "-dc" or "-c" }
    or list.push({ unit.rdc and "-rdc=true" or nil }, "-" .. format)
  local flags, settings = commands.compile_flags(context, target, unit, mode, extra), unit.settings
  local raw = list.join(context:host().for_cuda.flags, settings.cuda_flags, settings.host_flags, settings.ptxas_flags)
  for _, name in ipairs(environment.READ_BY_NVCC) do
    list.extend(raw, programs.env_words(name))
  end
  return list.join(commands.start(context), flags),
    list.join(nvcc_toolkit.find(context).tools, (flag_files.read_by(context, raw)))
end

commands.ALSO_FOR_DEVICE_LINK = list.set {
  "-G",
  "--device-debug",
  "-lineinfo",
  "--generate-line-info",
  "-allow-unsupported-compiler",
  "--allow-unsupported-compiler",
  "-Wno-deprecated-gpu-targets",
  "--Wno-deprecated-gpu-targets",
  "-concat",
  "--concat",
}

---The flags of a device link, which stand between `commands.start` and -dlink.
---@param context Context
---@param target Resolved
---@param link DeviceLink
---@return string[]
function commands.device_link_flags(context, target, link)
  local settings, where = target.settings, target.where
  local flags = list.join(commands.arch_flags(link.images), compress_flags(context, settings))
  local kept = list.filter(list.unique(without_needless_lineinfo(settings.cuda_flags)), function(flag)
    return commands.ALSO_FOR_DEVICE_LINK[flag] and not (link.lto and (flag == "-G" or flag == "--device-debug"))
  end)
  list.extend(flags, kept)
  if link.lto then
    nvcc_toolkit.check_lto(context, where)
    list.push(flags, "-dlto")
    for _, flag in ipairs(settings.ptxas_flags) do
      list.push(flags, escape.forward("-Xptxas", flag))
    end
  end
  -- Only nvcc's own small stub is compiled here, so only flags that shape the object matter.
  for _, flag in ipairs(list.join(context:host().for_cuda.flags, settings.host_flags)) do
    if flag:find("^%-m") or flag:find("^%-%-sysroot=") or flag:find("^%-%-gcc%-toolchain=") then
      list.push(flags, escape.forward("-Xcompiler", flag))
    end
  end
  if link.flags[1] then
    ask_nvcc(context, list.join(flags, link.flags, { "-dc" }), where)
  end
  return list.extend(flags, link.flags)
end

---@param context Context
---@param target Resolved
---@param link DeviceLink
---@param format OutputFormat
---@return string[] command, string[] implicit
function commands.device_link(context, target, link, format)
  local kit, flags = nvcc_toolkit.find(context), commands.device_link_flags(context, target, link)
  local command = list.join(commands.start(context), flags, { "-dlink" })
  for _, flag in ipairs(host_flags.for_nvcc(context, {}, link.flags)) do
    list.push(command, escape.forward("-Xcompiler", flag))
  end
  local tools = { kit.compiler, kit.host.path, native.real_path(kit.bin .. "/nvlink") }
  return list.push(command, format == "object" and "-Xcompiler=-fPIC" or "-" .. format),
    list.extend(tools, (flag_files.read_by(context, link.flags)))
end

---nvcc reads a response file itself, and before 12.9 may put all of it on nvlink's command line. So
---there nvlink is given the file, and nvcc just the one input that it insists on.
---@param context Context
---@param file string
---@param inputs string[]
---@return string[] arguments, string[] contents
function commands.response_file(context, file, inputs)
  if nvcc_toolkit.find(context).version < version.parse "12.9" then
    return { escape.forward("-Xnvlink", "--options-file=" .. file), inputs[1] }, table.move(inputs, 2, #inputs, 1, {})
  end
  return { "--options-file", (file:gsub(",", "\\,")) }, inputs
end

---@param source string
---@param output string
---@return string[][]
function commands.samples(source, output)
  return { { "-c", source, "-o", output }, { "-dc", source, "-o", output }, { "-dlink", output .. ".o", "-o", output } }
end

return commands
