-- Asks nvcc for its toolkit's version, folders and architectures.
local arch = require "rules.arch"
local environment = require "rules.compilers.nvcc.environment"
local escape = require "rules.compilers.nvcc.escape"
local fail = require "lua.fail"
local files = require "lua.files"
local flag_files = require "rules.flag_files"
local host = require "rules.host"
local list = require "lua.list"
local locate = require "rules.compilers.nvcc.locate"
local native = require "native"
local options = require "rules.compilers.nvcc.options"
local path = require "lua.path"
local programs = require "rules.programs"
local quote = require "rules.quote"
local target_dir = require "rules.compilers.nvcc.target_dir"
local toolkit = require "rules.toolkit"
local triple = require "rules.triple"
local version = require "lua.version"

local nvcc_toolkit = {}

---@class NvccToolkit: Toolkit
---@field ccbin string the value for -ccbin
---@field bin string the folder of nvcc's own tools
---@field help string what nvcc --help prints
---@field tools string[] the programs whose change makes every object out of date
---@field nvvm string? the folder of cicc and libnvvm

local OLDEST = "12.0"

---The start of every command for this toolkit's nvcc.
---@param self NvccToolkit
---@return string[]
function nvcc_toolkit.command(self)
  return list.join({ self.compiler, "-ccbin", self.ccbin }, self.flags)
end

---What nvcc would run for an empty source.
---@param self NvccToolkit
---@param flags string[]
---@return string? plan, string? complaint
function nvcc_toolkit.dry_run(self, flags)
  local overrides = list.map(environment.READ_BY_NVCC, function(name)
    local words = list.matches(native.getenv(name) or "", "%S+")
    local kept = options.without_threads(words)
    return #kept < #words and name .. "=" .. table.concat(kept, " ")
  end)
  local command = options.without_threads(list.join(nvcc_toolkit.command(self), { "--dryrun" }, flags))
  local status, out, errors = native.run(list.push(command, "-x", "cu", "/dev/null"), nil, overrides)
  if status ~= 0 then
    return nil, (programs.complaint(out, errors):gsub("nvcc fatal%s*: ", ""))
  end
  return "\n" .. errors
end

---@param plan string
---@return Image[]
local function images_of(plan)
  local images = {}
  for kind, name in plan:gmatch("%-%-image3=kind=(%a+),sm=(%w+),") do
    list.push(images, arch.image(kind == "elf" and "sass" or "ptx", name))
  end
  return arch.sorted(images)
end

---@param plan string
---@param name string
---@return string?
local function variable_of(plan, name)
  return plan:match(".*\n#%$ " .. name .. "=([^\n]*)")
end

---The existing folders that some words name, as in -I/cuda/include or -isystem /cuda/include/cccl.
---@param line string?
---@param patterns string[] for the options
---@return string[]
local function named_in(line, patterns)
  local words, folders = quote.words(line or "") or {}, {}
  for at, word in ipairs(words) do
    for _, option in ipairs(patterns) do
      local folder = word:match("^" .. option .. "(.*)")
      folder = folder == "" and words[at + 1] or folder
      folders[#folders + 1] = folder and path.is_absolute(folder) and native.real_path(folder) or nil
    end
  end
  return list.unique(folders)
end

---The folders beyond the toolkit's own in which plain nvcc would find a file: those of the flags in
---its plan, and then those of its host compiler.
---@param kit Toolkit
---@param link_plan string
---@param cross Cross?
---@return Folders
local function searched(kit, link_plan, cross)
  local include_dirs, lib_dirs = host.search_dirs(kit.host, cross)
  local preprocess, link = link_plan:match("\n#%$ ([^\n]* %-E [^\n]*)"), link_plan:match(".*\n#%$ ([^\n]* %-o [^\n]*)")
  return {
    include_dirs = list.join(named_in(preprocess, { "%-I", "%-isystem" }), include_dirs),
    lib_dirs = list.join(named_in(link, { "%-L" }), lib_dirs),
  }
end

---The existing folders that some of nvcc's variables name, such as INCLUDES="-I/cuda/include".
---@param plan string
---@param ... string
---@return string[]
local function folders_of(plan, ...)
  local folders = {}
  for _, name in ipairs { ... } do
    list.extend(folders, named_in(variable_of(plan, name), { "%-[IL]", "%-isystem" }))
  end
  return list.unique(folders)
end

---@param help string
---@return string[]
local function archs_of(help)
  local images = list.map(list.unique(list.matches(help, "'sm_(%d+[af]?)'")), function(name)
    return arch.image("sass", name)
  end)
  return list.map(arch.sorted(images), function(image)
    return image.name
  end)
end

---@param self NvccToolkit
---@param plan string
local function read_layout(self, plan)
  self.bin = native.real_path(variable_of(plan, "_HERE_") or "") or path.folder(self.compiler)
  self.root = path.folder(self.bin)
  self.include_dirs = folders_of(plan, "INCLUDES", "SYSTEM_INCLUDES")
  self.lib_dirs, self.stub_dirs = {}, {}
  local folders = folders_of(plan, "LIBRARIES")
  -- Wheels have lib where nvcc expects lib64, and the HPC SDK keeps the maths libraries apart.
  local maths = ("%s/../../math_libs/%d.%d"):format(self.root, self.version.major, self.version.minor)
  folders[#folders + 1] = not folders[1] and native.real_path(self.root .. "/lib") or nil
  folders[#folders + 1] = native.real_path(maths .. "/lib64")
  self.maths_include = native.real_path(maths .. "/include")
  for _, folder in ipairs(folders) do
    list.push(path.base(folder) == "stubs" and self.stub_dirs or self.lib_dirs, folder)
  end
  local cicc_dir = variable_of(plan, "CICC_PATH") or (variable_of(plan, "TOP") or self.root) .. "/nvvm/bin"
  local cicc = native.real_path(cicc_dir .. "/cicc") or native.real_path(self.root .. "/nvvm/bin/cicc")
  self.nvvm = cicc and path.folder(path.folder(cicc))
  self.tools = { self.compiler, self.host.path, cicc }
  self.tools[#self.tools + 1] = native.real_path(self.bin .. "/ptxas")
  for _, tool in ipairs(list.join(self.tools, { self.bin .. "/nvcc.profile" })) do
    native.watch(tool)
  end
end

---Machine code for each kind of GPU that is visible, or nil when there is none.
---@param self NvccToolkit
---@return Image[]?
local function visible_gpus(self)
  -- The answer changes when the build folder moves to a machine with another driver or GPU.
  native.getenv("CUDA_VISIBLE_DEVICES")
  native.watch("/dev/nvidiactl")
  local status, out = native.run { self.bin .. "/__nvcc_device_query" }
  local names = status == 0 and list.matches(out, "%d%d+") or {}
  local images = arch.sorted(list.map(names, function(name)
    return arch.image("sass", name)
  end))
  return images[1] and images or nil
end

---@param self NvccToolkit
---@return string
local function compile_plan(self)
  local plan, complaint = nvcc_toolkit.dry_run(self, { "-c" })
  local given = table.concat(list.join({ self.host.path }, self.flags), " ")
  return plan or fail.at(nil, "%s does not work with %s: %s", self.title, given, complaint)
end

---nvcc asks its host compiler for the processor without passing any flags. If that gives the wrong
---answer, device code disagrees with host code on whether char is signed.
---@param self NvccToolkit
---@param cross Cross
local function check_host_target(self, cross)
  if triple.processor(host.triple { path = self.host.path, flags = {} }) ~= cross.processor then
    fail.at(
      nil,
      "nvcc does not see that --target makes %s build for %s; make a link to it named %s-clang++, and use that",
      self.host.path,
      cross.processor,
      cross.triple
    )
  end
end

---nvcc names the target's folder even if that is not installed. The headers are the same for every
---processor, so another folder's then serve, and only the libraries must come from elsewhere.
---@param self NvccToolkit
local function borrow_headers(self)
  local header = "crt/host_config.h"
  local other = not toolkit.holder(self.include_dirs, { header })
    and not options.value(self.flags, options.TARGET_DIR)
    and native.glob(self.root .. "/targets", "*/include/" .. header)[1]
  if other then
    list.push(self.flags, "-target-dir", other:match(".*/targets/([^/]+)"))
    read_layout(self, compile_plan(self))
  end
end

---@param context Context
---@param self NvccToolkit
local function find_runtime(context, self)
  local cross = context:cross()
  if cross and cross.is_foreign then
    check_host_target(self, cross)
    borrow_headers(self)
  end
  toolkit.retarget(context, self)
  local own = list.set(self.lib_dirs)
  toolkit.add_runtime(self)
  -- nvlink must find the target's device runtime before it meets this machine's.
  for _, folder in ipairs(cross and self.lib_dirs or {}) do
    self.flags[#self.flags + 1] = not own[folder] and escape.lib_dir(folder) or nil
  end
end

---@param context Context
---@param flags string[]
---@return NvccToolkit
local function examine(context, flags)
  local self = { host = context:host().for_cuda, flags = flags }
  self.compiler, self.ccbin = locate.nvcc(context), environment.ccbin(context, self.host)
  local folders
  function self.searched()
    folders = folders or searched(self, nvcc_toolkit.dry_run(self, {}) or "", context:cross())
    return folders
  end
  function self.prefixes()
    return toolkit.of_prefixes(context.root)
  end
  function self.gpus()
    return visible_gpus(self)
  end
  self.version = locate.version_of(self.compiler)
    or fail.at(nil, "%s is not nvcc: it does not answer --version as nvcc does", self.compiler)
  self.title = ("CUDA %d.%d (%s)"):format(self.version.major, self.version.minor, self.compiler)
  if self.version < version.parse(OLDEST) then
    fail.at(nil, "%s is too old; cubuild needs CUDA %s or later", self.title, OLDEST)
  end
  local plan = compile_plan(self)
  read_layout(self, plan)
  find_runtime(context, self)
  self.default = images_of(plan)
  self.help = select(2, native.run { self.compiler, "--help" })
  self.archs = archs_of(self.help)
  function self.expand(word, where)
    if word == "native" then
      local problem = context:cross() and "the build is for another machine" or "none is visible"
      return self.gpus() or fail.at(where, "native needs a GPU, and %s; name architectures, such as sm_80", problem)
    end
    local expanded, problem = nvcc_toolkit.dry_run(self, { "-c", "-arch=" .. word })
    return images_of(expanded or fail.at(where, "%s: %s", self.title, problem))
  end
  return self
end

---The toolkit, which is examined once for each value of -target-dir.
---@param context Context
---@return NvccToolkit
function nvcc_toolkit.find(context)
  local folder = target_dir.of(context)
  return context:once("toolkit " .. (folder or ""), function()
    environment.check(context)
    local _, flags = options.take(environment.variables(context).CUDACXX.flags, options.TARGET_DIR)
    local kit = examine(context, list.extend(flags, folder and { "-target-dir", folder } or nil))
    list.extend(kit.tools, (flag_files.read_by(context, flags)))
    return kit
  end)
end

---Refuses a host compiler that the toolkit's headers would refuse.
---@param context Context
function nvcc_toolkit.check_host(context)
  local self = nvcc_toolkit.find(context)
  local flags = { "-E", "-o", "/dev/null", "-D__CUDACC__", "-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__" }
  for _, folder in ipairs(self.include_dirs) do
    list.push(flags, "-I" .. folder)
  end
  local status, out, errors = host.try(self.host, list.push(flags, "-include", "crt/host_config.h"))
  if status == 0 then
    return
  end
  local reason = errors:match("unsupported [^!\n]*version! (.-)[!.%s]*The nvcc flag")
  if not reason then
    fail.at(nil, "%s cannot read the headers of %s: %s", self.host.path, self.title, programs.complaint(out, errors))
  end
  local family, found = host.identify(self.host)
  fail.at(
    nil,
    "%s refuses %s %s (%s): %s. Choose another with --cxx, or put -allow-unsupported-compiler into cuda_flags",
    self.title,
    family,
    found,
    self.host.path,
    reason
  )
end

---Refuses device LTO when the toolkit lacks its library.
---@param context Context
---@param where Where?
function nvcc_toolkit.check_lto(context, where)
  local kit = nvcc_toolkit.find(context)
  if kit.nvvm and not files.probe(kit.nvvm .. "/lib64/libnvvm.so") then
    -- nvlink loads it from that one place, and wheels keep it in another.
    local misplaced = native.glob(kit.root, "lib/libnvvm.so.*")[1]
    local advice = misplaced and "make that a link to " .. misplaced or "in conda: cuda-nvvm-impl"
    fail.at(where, "lto needs nvvm/lib64/libnvvm.so, which %s lacks (%s)", kit.title, advice)
  end
end

return nvcc_toolkit
