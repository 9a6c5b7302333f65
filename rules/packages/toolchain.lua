-- Tells CMake to use this build's compilers, target system, profile and architectures.
local clang_flags = require "rules.compilers.clang.flags"
local environment = require "rules.variables"
local list = require "lua.list"
local path = require "lua.path"
local quote = require "rules.quote"
local settings = require "lua.settings"
local toolkit = require "rules.toolkit"
local triple = require "rules.triple"
local usage = require "rules.cmake.usage"

local toolchain = {}

---@alias CMakeVariables table<string, string|boolean|nil>

---The line starts with a space, so that one can be added to another.
---@param words string[]
---@return string
local function line_of(words)
  return " " .. table.concat(list.map(words, quote.shell), " ")
end

---The build type that is most like the profile. It chooses among the configurations of a package.
---@param context Context
---@return string
function toolchain.build_type(context)
  local is_declared, layers = pcall(context.ambient, context)
  local is_optimised, has_symbols = not is_declared, false
  for _, flag in ipairs(is_declared and settings.merge(layers).cxx_flags or {}) do
    if flag:find("^%-O") then
      is_optimised = flag ~= "-O0" and flag ~= "-Og"
    end
    has_symbols = has_symbols or flag:find("^%-g") ~= nil
  end
  return not is_optimised and "Debug" or has_symbols and "RelWithDebInfo" or "Release"
end

---@param variables CMakeVariables
---@param cross Cross
---@param prefixes string[]
local function add_target_system(variables, cross, prefixes)
  variables.CMAKE_SYSTEM_NAME, variables.CMAKE_SYSTEM_PROCESSOR = cross.processor and "Linux", cross.processor
  variables.CMAKE_CROSSCOMPILING_EMULATOR = table.concat(cross.emulator or {}, ";")
  variables.CMAKE_FIND_USE_PACKAGE_REGISTRY = false
  if cross.sysroot then
    variables.CMAKE_SYSROOT, variables.CMAKE_FIND_ROOT_PATH = cross.sysroot, table.concat(prefixes, ";")
    variables.CMAKE_FIND_ROOT_PATH_MODE_PROGRAM = "NEVER"
    for _, kind in ipairs { "INCLUDE", "LIBRARY", "PACKAGE" } do
      variables["CMAKE_FIND_ROOT_PATH_MODE_" .. kind] = "ONLY"
    end
  else
    -- The target's libraries are then in /usr/TRIPLE and /usr/lib/TRIPLE, and share /usr/include with this machine's.
    variables.CMAKE_SYSTEM_PREFIX_PATH = "/usr/" .. triple.plain(cross.triple)
    variables.CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH = false
    variables.CMAKE_IGNORE_PREFIX_PATH = "/usr/local;/opt"
    variables.CMAKE_IGNORE_PATH = "/usr/lib;/usr/lib64;/lib;/lib64"
  end
end

---The flag that defines a macro for the CUDA compiler.
---@param context Context
---@param define string
---@return string
function toolchain.cuda_define(context, define)
  return context.cuda.name == "clang" and "-D" .. define or context.cuda.cmake.define(define)
end

---Flags and macros in the words of the CUDA compiler.
---@param context Context
---@param merged Settings
---@return string[]
local function cuda_flags(context, merged)
  local flags = list.map(merged.defines, function(define)
    return toolchain.cuda_define(context, define)
  end)
  if context.cuda.name == "clang" then
    local read, kit = clang_flags.new(), context:toolkit() --[[@as ClangToolkit]]
    clang_flags.translate(read, merged.cuda_flags, kit.help, { file = "the profile or CUDAFLAGS" })
    local device = clang_flags.for_device(read, kit)
    return list.join(device, clang_flags.for_host(list.join(merged.host_flags, read.host)), read.own, flags)
  end
  local own = list.filter(merged.host_flags, function(flag)
    return flag == "-g" or flag:find("^%-O%d$")
  end)
  return list.join(own, context.cuda.cmake.public_flags(merged), flags)
end

---@param context Context
---@param variables CMakeVariables
---@param kit Toolkit
local function add_toolkit(context, variables, kit)
  local command = list.join(context.cuda.command(context))
  variables.CMAKE_CUDA_COMPILER = table.remove(command, 1)
  if context.cuda.name == "clang" then
    -- CMake 3 would try clang only with architectures that CUDA 13 has dropped.
    variables.CMAKE_CUDA_COMPILER_ID_TEST_FLAGS_FIRST = "--cuda-gpu-arch=sm_" .. kit.default[1].name
  else
    variables.CMAKE_CUDA_HOST_COMPILER = kit.host.path
    command = list.join(kit.flags, cuda_flags(context, settings.merge { { host_flags = kit.host.flags } }))
  end
  variables.CMAKE_CUDA_FLAGS = line_of(command)
  variables.CUDAToolkit_ROOT, variables.CUDA_TOOLKIT_ROOT_DIR = kit.root, kit.root
  -- FindCUDAToolkit knows the runtime only by a name that wheels lack.
  local runtime = toolkit.library(kit, { "libcudart.so", "libcudart.so." .. kit.version.major })
  if runtime and path.base(runtime) ~= "libcudart.so" then
    variables.CUDA_CUDART, variables.CUDA_cudart_LIBRARY = runtime, runtime
  end
end

---What every run of CMake is given.
---@param context Context
---@param prefixes string[] to search before all others
---@param kit Toolkit?
---@return CMakeVariables
function toolchain.variables(context, prefixes, kit)
  local variables = { CMAKE_BUILD_TYPE = toolchain.build_type(context) }
  variables.CMAKE_PREFIX_PATH = table.concat(prefixes, ";")
  for language, compiler in pairs { C = context:cc(), CXX = context:host().cxx } do
    variables["CMAKE_" .. language .. "_COMPILER"] = compiler.path
    variables["CMAKE_" .. language .. "_FLAGS"] = line_of(list.filter(compiler.flags, function(flag)
      -- CMAKE_SYSROOT gives it, and with quotes that last through CMake's trial compiles.
      return flag ~= "--sysroot=" .. (context.request.sysroot or "")
    end))
  end
  -- CMake 4 would refuse the many projects that ask for an older version than this.
  variables.CMAKE_POLICY_VERSION_MINIMUM = "3.5"
  if kit then
    add_toolkit(context, variables, kit)
  end
  local cross = context:cross()
  if cross then
    local named = environment.prefixes("CMAKE_PREFIX_PATH")
    add_target_system(variables, cross, list.join(prefixes, named, { kit and kit.root }))
    variables.CMAKE_LIBRARY_PATH = kit and table.concat(list.join(kit.lib_dirs, kit.stub_dirs), ";")
  end
  return variables
end

---@param context Context
---@param variables CMakeVariables
---@param images Image[]
function toolchain.add_architectures(context, variables, images)
  -- Not every CMake has a name for sm_90a, and none has one for machine code from older PTX.
  local has_suffix = list.find(images, function(image)
    return image.suffix ~= ""
  end)
  local items = not has_suffix and usage.architectures(images)
  if items then
    variables.CMAKE_CUDA_ARCHITECTURES = table.concat(items, ";")
  else
    variables.CMAKE_CUDA_ARCHITECTURES = false
    variables.CMAKE_CUDA_FLAGS = variables.CMAKE_CUDA_FLAGS .. line_of(context.cuda.arch_flags(images))
  end
end

---Puts the profile and the flags of the environment in the place of the build type's flags. A description's
---defaults are for its own code.
---@param context Context
---@param variables CMakeVariables
function toolchain.add_profile(context, variables)
  local merged, suffix = settings.merge(context:ambient(nil)), "_FLAGS_" .. toolchain.build_type(context):upper()
  local common = list.map(list.join(merged.includes, merged.system_includes), function(folder)
    return "-I" .. folder
  end)
  local defines = list.map(merged.defines, function(define)
    return "-D" .. define
  end)
  variables["CMAKE_C" .. suffix] = line_of(list.join(merged.c_flags, defines, common))
  variables["CMAKE_CXX" .. suffix] = line_of(list.join(merged.cxx_flags, defines, common))
  if variables.CMAKE_CUDA_COMPILER then
    variables["CMAKE_CUDA" .. suffix] = line_of(list.join(cuda_flags(context, merged), common))
  end
  for _, kind in ipairs { "EXE", "SHARED", "MODULE" } do
    variables["CMAKE_" .. kind .. "_LINKER_FLAGS"] = line_of(merged.link_flags)
  end
end

return toolchain
