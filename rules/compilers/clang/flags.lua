-- Turns `cuda_flags`, which are written for nvcc, and `host_flags` into clang's flags.
local fail = require "lua.fail"
local list = require "lua.list"
local quote = require "rules.quote"

local flags = {}

---What a list of flags asks of clang.
---@class ClangFlags
---@field own string[] in clang's syntax
---@field host string[] for the host compiler, as `flags.for_host` takes them
---@field ptxas string[]
---@field fatbinary string[]
---@field lineinfo boolean?
---@field debug boolean?
---@field approximates_sqrt boolean?
---@field forwards_unknown boolean? whether further flags that are not nvcc's are for the host compiler

---Fills `out` for one of nvcc's options. It returns false for a value that has no equivalent.
---@alias Translate fun(out: ClangFlags, value: string): any

---@type table<string, Translate>
local SWITCHES, WITH_VALUE = {}, {}

---@param options table<string, Translate>
---@param names string
---@param translate Translate
local function define(options, names, translate)
  for name in names:gmatch("%S+") do
    options[name] = translate
  end
end

---The items of one of nvcc's lists. A comma after a backslash or between double quotes separates nothing.
---nvcc removes the backslashes, and leaves the quotes.
---@param value string
---@return string[]? items nil when a quote is left open, or a backslash ends the list
local function items(value)
  local found, item, is_quoted = {}, "", false
  for escape, char in (value .. ","):gmatch("(\\?)(.)") do
    if escape == "" and char == "," and not is_quoted then
      found[#found + 1], item = item ~= "" and item or nil, ""
    else
      item, is_quoted = item .. char, is_quoted ~= (escape == "" and char == '"')
    end
  end
  return item == "" and found or nil
end

---nvcc pastes a macro into a shell line between double quotes.
---@param macro string
---@return string
local function as_macro(macro)
  return (macro:gsub("\\([\\$`])", "%1"))
end

---@param item string
---@return string
local function unquoted(item)
  return (item:gsub('"', ""))
end

---@param field string
---@param prefix string
---@param read (fun(item: string): string)?
---@return Translate
local function each_item(field, prefix, read)
  return function(out, value)
    local found = items(value)
    for _, item in ipairs(found or {}) do
      list.push(out[field], prefix .. (read or unquoted)(item))
    end
    return found ~= nil
  end
end

---nvcc pastes these values into a shell line, so one item may hold several arguments.
---@param field string
---@return Translate
local function forwarded(field)
  return function(out, value)
    local found = items(value)
    local words = found and quote.words(table.concat(found, " "))
    return words ~= nil and list.extend(out[field], words)
  end
end

---@param choices table<string, { own: string[]?, ptxas: string[]? }>
---@return Translate
local function one_of(choices)
  return function(out, value)
    for name in (value .. ","):gmatch("([^,]*),") do
      if not choices[name] then
        return false
      end
      list.extend(out.own, choices[name].own)
      list.extend(out.ptxas, choices[name].ptxas)
    end
  end
end

local function nothing() end

-- clang always behaves as these ask, or they steer only nvcc's own messages and processes.
define(
  SWITCHES,
  [[-expt-relaxed-constexpr --expt-relaxed-constexpr -extended-lambda --extended-lambda -expt-extended-lambda
    --expt-extended-lambda -allow-unsupported-compiler --allow-unsupported-compiler -Wno-deprecated-gpu-targets
    --Wno-deprecated-gpu-targets -m64 --m64]],
  nothing
)
define(WITH_VALUE, "-t --threads -diag-suppress --diag-suppress -target-dir --target-directory", nothing)
define(WITH_VALUE, "-Xcudafe", function(_, value)
  return value:find("^%-%-diag_suppress=[%w_,]+$") ~= nil or value == "--display_error_number"
end)

define(SWITCHES, "-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler", function(out)
  out.forwards_unknown = true
end)
define(SWITCHES, "-lineinfo --generate-line-info", function(out)
  out.lineinfo = true
end)
define(SWITCHES, "-G --device-debug", function(out)
  out.debug = true
end)
define(SWITCHES, "-g --debug", function(out)
  list.push(out.host, "-g")
end)
define(SWITCHES, "-w --disable-warnings", function(out)
  list.push(out.own, "-w")
  list.push(out.ptxas, "--disable-warnings")
end)
define(SWITCHES, "-res-usage --resource-usage", function(out)
  list.push(out.ptxas, "-v")
end)
for _, warning in ipairs { "Wreorder", "Wno-deprecated-declarations" } do
  define(SWITCHES, ("-%s --%s"):format(warning, warning), function(out)
    list.push(out.own, "-" .. warning)
  end)
end

define(WITH_VALUE, "-D --define-macro", each_item("own", "-D", as_macro))
define(WITH_VALUE, "-U --undefine-macro", each_item("own", "-U"))
define(WITH_VALUE, "-I --include-path", each_item("own", "-I"))
define(WITH_VALUE, "-isystem --system-include", each_item("own", "-isystem"))
define(WITH_VALUE, "-include --pre-include", each_item("own", "--include="))
for _, name in ipairs { "std", "stdlib", "ftemplate-depth", "ftemplate-backtrace-limit" } do
  define(WITH_VALUE, ("-%s --%s"):format(name, name), each_item("own", ("-%s="):format(name)))
end
define(WITH_VALUE, "-O --optimize", each_item("host", "-O"))
define(WITH_VALUE, "-maxrregcount --maxrregcount", each_item("ptxas", "--maxrregcount="))
define(WITH_VALUE, "-Xcompiler --compiler-options", forwarded("host"))
define(WITH_VALUE, "-Xptxas --ptxas-options", forwarded("ptxas"))
define(WITH_VALUE, "-Xfatbin --fatbin-options", forwarded("fatbinary"))
define(WITH_VALUE, "-prec-div --prec-div", one_of { ["true"] = {} })
define(WITH_VALUE, "-prec-sqrt --prec-sqrt", function(out, value)
  out.approximates_sqrt = value == "false"
  return value == "true" or value == "false"
end)
define(
  WITH_VALUE,
  "-ftz --ftz",
  one_of {
    ["true"] = { own = { "-fgpu-flush-denormals-to-zero" } },
    ["false"] = { own = { "-fno-gpu-flush-denormals-to-zero" } },
  }
)
define(
  WITH_VALUE,
  "-fmad --fmad",
  one_of {
    ["true"] = { own = { "-Xarch_device", "-ffp-contract=fast" }, ptxas = { "--fmad=true" } },
    ["false"] = { own = { "-Xarch_device", "-ffp-contract=off" }, ptxas = { "--fmad=false" } },
  }
)
-- clang's driver passes its option on only for HIP.
define(
  WITH_VALUE,
  "-default-stream --default-stream",
  one_of {
    legacy = { own = { "-Xclang", "-fgpu-default-stream=legacy" } },
    ["per-thread"] = { own = { "-Xclang", "-fgpu-default-stream=per-thread" } },
  }
)
define(
  WITH_VALUE,
  "-Werror --Werror",
  one_of {
    ["all-warnings"] = { own = { "-Werror" }, ptxas = { "--warning-as-error" } },
    ["cross-execution-space-call"] = {},
    reorder = { own = { "-Werror=reorder" } },
    ["deprecated-declarations"] = { own = { "-Werror=deprecated-declarations" } },
  }
)

---clang's own options that take the next argument for another tool or pass.
local FORWARDS = list.set {
  "-Xarch_device", "-Xarch_host", "-Xclang", "-Xcuda-ptxas", "-Xcuda-fatbinary", "-Xpreprocessor", "-Xassembler",
  "-mllvm",
}

---clang's own options that users may not give, each with advice on what to write instead.
local OWNED = {}
for advice, names in pairs {
  ["give architectures with arch, --arch or CUDAARCHS"] = "--cuda-gpu-arch --no-cuda-gpu-arch --offload-arch "
    .. "--no-offload-arch --cuda-include-ptx --no-cuda-include-ptx",
  ["set rdc"] = "-fgpu-rdc -fno-gpu-rdc -fcuda-rdc -fno-cuda-rdc",
  ["use device_code"] = "--cuda-device-only --offload-device-only --cuda-host-only --offload-host-only -S -emit-llvm",
  ["use --toolkit"] = "--cuda-path",
  ["nvlink cannot read the objects that it makes"] = "--offload-new-driver -foffload-lto",
} do
  for name in names:gmatch("%S+") do
    OWNED[name] = advice
  end
end

---What comes closest to some of nvcc's options that clang lacks.
local CLOSEST = {
  use_fast_math = "-fgpu-approx-transcendentals, -ftz=true, -prec-sqrt=false and -Xarch_device -ffast-math",
}

---@param typed string
---@param where Where
local function refuse(typed, where)
  local closest = CLOSEST[typed:match("^%-*(.*)")]
  fail.at(
    where,
    "nvcc's '%s' has no exact equivalent in clang%s; give it only if cuda.compiler == \"nvcc\"",
    typed,
    closest and " (the closest are " .. closest .. ")" or ""
  )
end

---Refuses those of clang's own options that cubuild writes itself.
---@param given string[]
---@param where Where
function flags.refuse_owned(given, where)
  for _, flag in ipairs(given) do
    local advice = OWNED[flag:match("^[^=]*")]
    if advice then
      fail.at(where, "'%s' is not for users to give; %s", flag, advice)
    end
  end
end

---Reads the option at `at` as one of nvcc's.
---@param given string[]
---@param at integer
---@return string name, string? value, integer count of the arguments that it takes
local function read_option(given, at)
  local flag, following = given[at], given[at + 1]
  local name, value = flag:match("^(%-[DUI])=?(.+)")
  if not name then
    name, value = flag:match("^(%-[Ot])(%d+)$")
  end
  if not name then
    name, value = flag:match("^([^=]+)=(.*)")
  end
  -- Without a kind of warning after it, -Werror is clang's.
  local takes_next = WITH_VALUE[flag] and following and not (flag == "-Werror" and following:find("^%-"))
  return name or flag, takes_next and following or value, takes_next and 2 or 1
end

---@return ClangFlags
function flags.new()
  return { own = {}, host = {}, ptxas = {}, fatbinary = {} }
end

---Adds `given` to `out`. What is not nvcc's is taken to be clang's. nvcc's other options must not
---reach clang, which would read -use_fast_math as -u, and -objtemp as -o.
---@param out ClangFlags
---@param given string[]
---@param nvcc_help string what nvcc --help prints
---@param where Where
function flags.translate(out, given, nvcc_help, where)
  flags.refuse_owned(given, where)
  local function in_help(text)
    return nvcc_help:find(text, 1, true) ~= nil
  end
  local at = 1
  while given[at] do
    local flag, name, value, count = given[at], read_option(given, at)
    local translate = (value and WITH_VALUE or SWITCHES)[name]
    local is_listed = name:sub(1, 1) == "-" and (in_help("\n" .. name .. " ") or in_help("(" .. name .. ")"))
    local is_nvccs = translate ~= nil or is_listed
    if name == "-Werror" and count == 1 then
      -- Both compilers have -Werror=KIND.
      is_nvccs = value ~= nil and in_help("'" .. value:match("[^,]*") .. "'")
    end
    if FORWARDS[flag] then
      count = 2
      list.push(out.own, flag, given[at + 1])
    elseif not is_nvccs then
      list.push(out.forwards_unknown and out.host or out.own, flag)
    elseif not translate or translate(out, value or "") == false then
      refuse(table.concat(given, " ", at, at + count - 1), where)
    end
    at = at + count
  end
end

---The flags that make device code what it is with nvcc. By itself clang does not optimise it, and
---approximates sqrtf. For a clang that may lack the setting for that, a macro names the exact function.
---@param read ClangFlags
---@param kit ClangToolkit
---@return string[]
function flags.for_device(read, kit)
  local out, lines = {}, read.lineinfo and "-gline-directives-only" or nil
  for _, flag in ipairs(read.debug and { "-O0", "-g" } or { "-O3", lines }) do
    list.push(out, "-Xarch_device", flag)
  end
  local exact_sqrt = kit.clang_version.major < 22 and { "-D__nv_sqrtf=__nv_fsqrt_rn" }
    or { "-mllvm", "-nvvm-reflect-add=__CUDA_PREC_SQRT=1" }
  return list.extend(out, not read.approximates_sqrt and exact_sqrt or nil)
end

---The host flags that must not shape device code. With nvcc no host flag does, but clang's passes
---have to agree on the language and the layout of types, so the others reach both.
local HOST_ONLY = {
  "^%-O", "^%-g$", "^%-g%d$", "^%-ggdb", "^%-gdwarf", "^%-gline", "^%-gsplit", "^%-pg$", "^%-%-coverage$", "^%-f.*math",
  "^%-ffp%-", "^%-f.*sanitize", "^%-f.*stack%-", "^%-f.*profile", "^%-f.*coverage", "^%-fcf%-protection",
  "^%-finstrument%-", "^%-f.*inline%-functions", "^%-fno%-inline$", "^%-f.*unroll%-loops", "^%-f.*signed%-zeros$",
  "^%-f.*honor%-", "^%-f.*approx%-func$", "^%-f.*cx%-", "^%-fcomplex%-arithmetic", "^%-fexcess%-precision", "^%-mrecip",
}

---Host flags, for a command that compiles device code too. -flto is left out, since nvlink and gcc
---cannot read the bitcode that it makes.
---@param given string[]
---@return string[]
function flags.for_host(given)
  local out = {}
  for at, flag in ipairs(given) do
    local is_value = FORWARDS[given[at - 1]]
    local is_host_only = not is_value and list.find(HOST_ONLY, function(pattern)
      return flag:find(pattern)
    end)
    out[#out + 1] = is_host_only and "-Xarch_host" or nil
    out[#out + 1] = (is_value or not (flag:find("^%-flto") or flag:find("^%-f.*fat%-lto%-objects$"))) and flag or nil
  end
  return out
end

return flags
