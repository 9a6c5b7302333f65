-- The environment variables that hold flags for nvcc. A flag that has a setting in the description
-- language, such as -rdc, is read as that setting.
local fail = require "lua.fail"
local host = require "rules.host"
local list = require "lua.list"
local named = require "rules.compilers.named"
local native = require "native"
local options = require "rules.compilers.nvcc.options"
local path = require "lua.path"
local programs = require "rules.programs"

local environment = {}

---The parsed value of one variable.
---@class FlagVariable
---@field name string
---@field read_by_nvcc boolean nvcc reads the variable itself, so cubuild cannot remove flags from it
---@field flags string[] the flags that are not in one of the fields below
---@field archs NvccOption[]
---@field ccbin string?
---@field cudart string?
---@field rdc boolean?
---@field lto boolean?
---@field problem any the error from reading the variable, which then counts as empty

---nvcc puts these before and after its arguments.
environment.READ_BY_NVCC = { "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS" }

local CUDART = list.set { "-cudart", "--cudart" }
local RDC = list.set { "-rdc", "--relocatable-device-code" }

---@param name string the variable's
---@param option string
---@param value string?
---@param choices string[]
local function check_choice(name, option, value, choices)
  if value and not list.has(choices, value) then
    fail.at({ file = name }, "%s takes one of %s, not '%s'", option, table.concat(choices, ", "), value)
  end
end

---@param name string
---@param flags string[]
---@return FlagVariable
local function read(name, flags)
  local self = { name = name, read_by_nvcc = list.has(environment.READ_BY_NVCC, name) }
  local rdc, lto
  self.archs, flags = options.take(flags, options.ARCH)
  self.ccbin, flags = options.value(flags, options.CCBIN)
  self.cudart, flags = options.value(flags, CUDART)
  rdc, flags = options.value(flags, RDC)
  check_choice(name, "-cudart", self.cudart, { "static", "shared", "none" })
  check_choice(name, "-rdc", rdc, { "true", "false" })
  lto, self.flags = options.switch(flags, "^%-dlto$")
  self.rdc, self.lto = rdc and rdc == "true", lto or nil
  return self
end

---@param name string
---@param request Request
---@return string[]
local function words_of(name, request)
  if name ~= "CUDACXX" then
    return programs.env_words(name)
  end
  local given = not (request.toolkit or request.for_build) and named.nvcc(request)
  return given and given.flags or {}
end

---The variables by name, and as a list in the order in which nvcc gets their flags.
---@param context Context
---@return table<string|integer, FlagVariable>
function environment.variables(context)
  return context:once("nvcc variables", function()
    local all = {}
    for at, name in ipairs { "NVCC_PREPEND_FLAGS", "CUDACXX", "CUDAFLAGS", "NVCC_APPEND_FLAGS" } do
      local ok, result = pcall(function()
        return read(name, words_of(name, context.request))
      end)
      all[at] = ok and result or read(name, {})
      all[at].problem = not ok and result or nil
      all[name] = all[at]
    end
    return all
  end)
end

---Refuses a variable that cannot be read. That waits until the toolkit is needed, since a project
---without CUDA has no use for any of them.
---@param context Context
function environment.check(context)
  for _, variable in ipairs(environment.variables(context)) do
    if variable.problem then
      error(variable.problem, 0)
    end
  end
end

---The settings that the variables give to every target.
---@param context Context
---@return Layer
function environment.layer(context)
  local all = environment.variables(context)
  local layer = { where = { file = "CUDAFLAGS" }, cuda_flags = all.CUDAFLAGS.flags }
  for _, variable in ipairs(all) do
    for _, setting in ipairs { "cudart", "rdc", "lto" } do
      if variable[setting] ~= nil then
        layer[setting] = variable[setting]
      end
    end
  end
  return layer
end

---The list that -arch and -gencode make in the variables.
---@param context Context
---@return ArchText?
function environment.pasted_archs(context)
  local typed, first = {}, nil
  for _, variable in ipairs(environment.variables(context)) do
    for _, option in ipairs(variable.archs) do
      typed[#typed + 1], first = option.typed, first or variable.name
    end
  end
  return first and { text = table.concat(typed, " "), where = { file = first } }
end

---The compiler that a value of -ccbin means, which may be the folder that holds gcc.
---@param value string
---@param root string
---@return Compiler?
local function meant_by_ccbin(value, root)
  local folder = path.resolve(root, value)
  return host.first_found(native.kind(folder) == "folder" and { folder .. "/g++", folder .. "/gcc" } or { value }, root)
end

---@param value string?
---@param origin string what stands before the value, for the message
---@param root string
---@return Compiler?
local function from_ccbin(value, origin, root)
  return value and (meant_by_ccbin(value, root) or fail.at(nil, "%s%s: there is no such compiler", origin, value))
end

---The host compiler that is named for nvcc. Of two, nvcc takes the later on its command line, where
---CMake puts CUDAHOSTCXX between CUDACXX's flags and CUDAFLAGS.
---@param context Context
---@param typed Compiler? from --cxx
---@return Compiler?
function environment.host_compiler(context, typed)
  local all, root = environment.variables(context), context.root
  if context.request.for_build then
    -- A -ccbin in nvcc's own variables is the target's.
    return host.from_variable("CUDAHOSTCXX", root)
  end
  local function from_flags(name)
    return from_ccbin(all[name].ccbin, name .. ": -ccbin ", root)
  end
  return from_flags("NVCC_APPEND_FLAGS")
    or typed
    or from_flags("CUDAFLAGS")
    or host.from_variable("CUDAHOSTCXX", root)
    or from_flags("CUDACXX")
    or from_flags("NVCC_PREPEND_FLAGS")
    or from_ccbin(native.getenv("NVCC_CCBIN"), "NVCC_CCBIN=", root)
end

---The value for -ccbin. nvcc warns in every compile when it is given one compiler in two spellings,
---so this is the spelling in nvcc's own variables, if they name the same compiler.
---@param context Context
---@param compiler Compiler
---@return string
function environment.ccbin(context, compiler)
  local all, spelling = environment.variables(context), compiler.path
  for _, name in ipairs(environment.READ_BY_NVCC) do
    local other = all[name].ccbin and meant_by_ccbin(all[name].ccbin, context.root)
    spelling = other and other.path == compiler.path and all[name].ccbin or spelling
  end
  return spelling
end

return environment
