-- Sorts the flags of one of CMake's compile commands into the fields of a description.
local list = require "lua.list"
local options = require "rules.compilers.nvcc.options"
local path = require "lua.path"
local quote = require "rules.quote"
local settings = require "rules.import.settings"

local flags = {}

---For each of CMake's build types, the nearest profile, and the type's usual flags that the profile replaces.
---@type table<string, { profile: string, flags: table<string, true> }>
flags.BUILD_TYPES = {
  RELEASE = { profile = "release", flags = list.set { "-O3", "-DNDEBUG" } },
  DEBUG = { profile = "debug", flags = list.set { "-g" } },
  RELWITHDEBINFO = { profile = "profile", flags = list.set { "-O2", "-g", "-DNDEBUG" } },
  MINSIZEREL = { profile = "release", flags = list.set { "-DNDEBUG" } },
}

---Options whose value may follow in the same word or the next, and the field that it goes to.
local VALUE_FIELDS = {
  { "-D", "defines" },
  { "-I", "includes" },
  { "-isystem", "system_includes" },
  { "--define-macro", "defines" },
  { "--include-path", "includes" },
  { "--system-include", "system_includes" },
}

local FORWARDED = {
  ["-Xcompiler"] = "cuda_host",
  ["--compiler-options"] = "cuda_host",
  ["-Xptxas"] = "ptxas_flags",
  ["--ptxas-options"] = "ptxas_flags",
}

---cubuild decides these itself. -t and --threads only say how nvcc shares out its work.
local NEEDLESS = list.set(list.matches(
  "-fPIC -fpic -fPIE -fpie -x -c -MD -MMD -Winvalid-pch -ccbin --compiler-bindir -cudart --cudart -t --threads "
    .. "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler --cuda-path",
  "%S+"
))

local RDC = list.set { "-dc", "--device-c", "-fgpu-rdc" }

---nvcc's own options that look like the host compiler's.
local NVCC_OWN = list.set(list.matches(
  "-ftz -fmad -ftemplate-backtrace-limit -ftemplate-depth -fdevice-time-trace -fdevice-sanitize -fdevice-syntax-only "
    .. "-frandom-seed -m64 -maxrregcount -Wreorder -Wdefault-stream-launch -Wext-lambda-captures-this "
    .. "-Wmissing-launch-bounds -Wno-deprecated-declarations -Wno-deprecated-gpu-targets",
  "%S+"
))

---The words of a piece of a command, which the file API escapes for Make or Ninja and for a shell.
---@param fragment table
---@return string[]
function flags.words(fragment)
  return quote.words((fragment.fragment:gsub("%$%$", "$"))) or { fragment.fragment }
end

---Puts each flag together with the arguments that follow it.
---@param words string[]
---@return string[][]
function flags.split(words)
  local split = {}
  for _, word in ipairs(words) do
    local last = split[#split]
    local alone = last and not last[2] and last[1] or ""
    local is_awaited = alone:find("^%-X[%w_-]+$") or alone:find("^%-%-%a+%-options$") or alone == "-mllvm"
    if is_awaited or last and not word:find("^[-@]") then
      list.push(last, word)
    else
      list.push(split, { word })
    end
  end
  return split
end

---@param flag string[]
---@return string name, string? value
local function parts(flag)
  local name, value = flag[1]:match("^([^=]*)=(.*)")
  return name or flag[1], value or flag[2]
end

---CMake has nvcc pass the options that it does not know to the host compiler, and cubuild does not.
---@param flag string[]
---@return boolean
local function is_for_host(flag)
  local name, value = parts(flag)
  if name == "-Werror" then
    return not value
  end
  local looks_so = name:find("^%-[Wfm]") or name:find("^%-g[%dg]") or name:find("^%-O%a") or name:find("^%-p[ei]")
  return not NVCC_OWN[name] and (looks_so or name == "-pthread" or name == "--coverage") and true or false
end

---Adds the architectures of one flag to `archs`, as a description spells them.
---@param archs string[]
---@param flag string[]
---@return boolean is_lto
local function add_archs(archs, flag)
  local name, value = parts(flag)
  value = (value or ""):gsub('"', "")
  local codes = value:gsub("lto_", "sm_")
  local number, listed = codes:match("^arch=compute_(%w+),code=%[?([%w_,]+)%]?$")
  local rest = number and (listed .. ","):gsub("%a+_" .. number .. ",", "")
  if rest == "" then
    list.extend(archs, list.matches(listed, "[^,]+"))
  elseif number or not codes:find("_") then
    list.push(archs, codes)
  elseif name:find("arch") and codes:find("^sm_%d+$") then
    list.push(archs, codes, (codes:gsub("sm", "compute")))
  else
    list.push(archs, name .. "=" .. codes)
  end
  return codes ~= value
end

---Writes sm_90 and compute_90 as sm_90+ptx.
---@param archs string[]
---@return string[]
local function shortened(archs)
  local has = list.set(archs)
  return list.map(list.unique(archs), function(name)
    local kind, number = name:match("^(%a+)_(%w+)$")
    if kind and has["sm_" .. number] and has["compute_" .. number] then
      return kind == "sm" and name .. "+ptx"
    end
    return name
  end)
end

---@param flag string[]
---@param folder string where the compiler runs
---@return Item?
local function valued_item(flag, folder)
  for _, each in ipairs(VALUE_FIELDS) do
    local option, field = each[1], each[2]
    if flag[1]:sub(1, #option) == option then
      local value = flag[1] == option and flag[2] or flag[1]:sub(#option + 1):gsub("^=", "")
      return settings.item(field, field == "defines" and value or path.resolve(folder, value))
    end
  end
  return nil
end

---The command that is being sorted.
---@class Sorting
---@field items Item[]
---@field archs string[]
---@field switches table<string, true> nvcc's options without a value so far; a repeat changes nothing
---@field folder string
---@field language "c"|"c++"|"cuda"
---@field is_nvcc boolean

---@param self Sorting
---@param flag string[]
---@param field string where it goes unless it has a field of its own
local function sort(self, flag, field)
  local name, value = parts(flag)
  local is_nvcc = self.is_nvcc and field == "cuda_flags"
  local valued = field ~= "ptxas_flags" and valued_item(flag, self.folder)
  local function add(...)
    list.push(self.items, settings.item(...))
  end
  if NEEDLESS[name] or is_nvcc and name:find("^%-t%d+$") then
    return
  elseif valued then
    list.push(self.items, valued)
  elseif (name == "-std" or name == "--std") and value then
    add(self.language == "c" and "c_std" or "std", value)
  elseif is_nvcc and FORWARDED[name] and value then
    local words = quote.words((value:gsub("\\?,", { [","] = " ", ["\\,"] = "," }))) or { value }
    for _, inner in ipairs(flags.split(words)) do
      sort(self, inner, FORWARDED[name])
    end
  elseif is_nvcc and options.ARCH[name] or name == "--cuda-gpu-arch" or name == "--offload-arch" then
    if add_archs(self.archs, flag) then
      add("lto", true)
    end
  elseif name == "--no-cuda-include-ptx" then
    self.archs = list.filter(self.archs, function(each)
      return each ~= (value or ""):gsub("sm", "compute")
    end)
  elseif RDC[name] or (name == "-rdc" or name == "--relocatable-device-code") then
    self.items[#self.items + 1] = value ~= "false" and settings.item("rdc", true) or nil
  elseif name == "-dlto" or name == "--dlink-time-opt" then
    add("lto", true)
  elseif is_nvcc and is_for_host(flag) then
    add("cuda_host", table.unpack(flag))
  elseif not (is_nvcc and self.switches[name]) then
    self.switches[name] = is_nvcc and not value or self.switches[name]
    add(field, table.unpack(flag))
  end
end

---@param words string[] a command's flags
---@param language "c"|"c++"|"cuda"
---@param compiler string? CMake's name for its maker
---@param folder string where the compiler runs
---@return Item[]
function flags.sort(words, language, compiler, folder)
  local self = { items = {}, archs = {}, switches = {}, folder = folder, language = language }
  self.is_nvcc = language == "cuda" and compiler ~= "Clang"
  for _, flag in ipairs(flags.split(words)) do
    sort(self, flag, language == "cuda" and "cuda_flags" or settings.HOST_FIELDS[language])
  end
  return list.push(self.items, self.archs[1] and settings.item("arch", table.unpack(shortened(self.archs))) or nil)
end

---cubuild puts its macros after all flags, where they would undo a -U. This respells each -U that ends
---a definition as -Wp,-U, which the compilers read after every -D.
---@param words string[]
---@param defines string[] those that come before `words`
---@return string[]
function flags.with_lasting_undefines(words, defines)
  local split, is_defined, ending = flags.split(words), { NDEBUG = true }, {}
  for _, define in ipairs(defines) do
    is_defined[define:match("^[%w_]*")] = true
  end
  for at, flag in ipairs(split) do
    local letter, name = table.concat(flag):match("^%-([DU])([%w_]+)")
    if letter == "D" then
      is_defined[name], ending[name] = true, nil
    elseif letter and is_defined[name] then
      ending[name] = at
    end
  end
  for name, at in pairs(ending) do
    split[at] = { "-Wp,-U" .. name }
  end
  return list.join(table.unpack(split))
end

---Removes the flags that the build type gave, and the optimisation levels that a later one overrides.
---@param words string[]
---@param build_type string
---@return string[]
function flags.without_build_type(words, build_type)
  local own, kept = (flags.BUILD_TYPES[build_type] or flags.BUILD_TYPES.RELEASE).flags, {}
  for _, flag in ipairs(flags.split(words)) do
    if flag[1]:find("^%-O%w*$") then
      kept = list.filter(kept, function(earlier)
        return not earlier[1]:find("^%-O%w*$")
      end)
    end
    kept[#kept + 1] = not own[flag[1]] and flag or nil
  end
  return list.join(table.unpack(kept))
end

return flags
