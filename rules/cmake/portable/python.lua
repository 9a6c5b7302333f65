-- Python modules, for the interpreter and the packages that CMake finds.
local Text = require "rules.cmake.text"
local closure = require "rules.closure"
local description = require "lua.description"
local handle = require "lua.handle"
local list = require "lua.list"
local settings = require "lua.settings"
local standards = require "lua.standards"

local python = {}

local FIND_TORCH = [==[
# Makes the target cubuild::torch from the PyTorch that Python imports. cubuild_torch_std_NN is NN, or
# the later C++ standard that PyTorch needs.
function(cubuild_find_torch)
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE answer COMMAND "${Python_EXECUTABLE}" -c [=[
import os, re, torch, torch.utils.cpp_extension as helper
tags = [(name, getattr(torch._C, "_PYBIND11_" + name, None)) for name in ("COMPILER_TYPE", "STDLIB", "BUILD_ABI")]
print("", "FOLDER", os.path.dirname(torch.__file__), "CUDA", torch.version.cuda or "OFF",
      "STD", re.search(r"-std=c\+\+(\d\d)", open(helper.__file__).read())[1], "FLAGS", *helper.COMMON_NVCC_FLAGS,
      "DEFINES", "_GLIBCXX_USE_CXX11_ABI=%d" % torch.compiled_with_cxx11_abi(),
      *('PYBIND11_%s="%s"' % tag for tag in tags if tag[1] is not None), sep=";", end="")
]=])
  cmake_parse_arguments(torch "" "FOLDER;CUDA;STD" "FLAGS;DEFINES" ${answer})
  set(cubuild_torch_folder "${torch_FOLDER}" PARENT_SCOPE)
  foreach(year 17 20 23 26)
    if(year GREATER torch_STD)
      set(torch_STD ${year})
    endif()
    set(cubuild_torch_std_${year} ${torch_STD} PARENT_SCOPE)
  endforeach()
  if(TARGET cubuild::torch)
    return()
  endif()
  set(folders "${torch_FOLDER}/include" "${torch_FOLDER}/include/torch/csrc/api/include")
  set(libraries c10 torch torch_cpu)
  if(torch_CUDA)
    list(APPEND libraries c10_cuda torch_cuda)
  endif()
  if(CUDAToolkit_FOUND)
    if(NOT torch_CUDA MATCHES "^${CUDAToolkit_VERSION_MAJOR}[.]")
      message(FATAL_ERROR "PyTorch's CUDA is ${torch_CUDA}, and the toolkit is ${CUDAToolkit_VERSION}.")
    endif()
    # The wheels beside PyTorch have the headers of the maths libraries, which a toolkit may lack.
    file(GLOB wheels "${torch_FOLDER}/../nvidia/cu[0-9bs]*/include")
    list(APPEND folders ${CUDAToolkit_INCLUDE_DIRS} ${wheels})
  endif()
  list(TRANSFORM libraries REPLACE ".+" "${torch_FOLDER}/lib/lib\\0.so")
  add_library(cubuild::torch INTERFACE IMPORTED)
  target_include_directories(cubuild::torch INTERFACE ${folders})
  target_compile_definitions(cubuild::torch INTERFACE TORCH_API_INCLUDE_EXTENSION_H ${torch_DEFINES})
  target_compile_options(cubuild::torch INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${torch_FLAGS}>")
  target_link_libraries(cubuild::torch INTERFACE ${libraries})
endfunction()]==]

local FIND_PYBIND11 = [[
# Makes the target cubuild::pybind11 from the package that Python imports.
function(cubuild_find_pybind11)
  execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE folder
    COMMAND "${Python_EXECUTABLE}" -c "import pybind11\nprint(pybind11.get_include(), end='')")
  if(NOT TARGET cubuild::pybind11)
    add_library(cubuild::pybind11 INTERFACE IMPORTED)
    target_include_directories(cubuild::pybind11 INTERFACE "${folder}")
  endif()
endfunction()]]

local FIND_PYTHON = "find_package(Python 3 REQUIRED COMPONENTS Interpreter Development.Module)"

local FINDERS = { headers = false, pybind11 = FIND_PYBIND11, torch = FIND_TORCH }

---@param variant Variant
---@param name string a key of FINDERS
---@return Package
local function dependency(variant, name)
  return variant.context:once("python." .. name, function()
    local node = { call = "dependency", name = "python." .. name, deps = {}, private_deps = {} }
    local finder = FINDERS[name]
    node.public = name == "torch" and { cudart = "shared" } or {}
    node.cmake_targets = { "Python::Module", finder and "cubuild::" .. name or nil }
    function node.load()
      variant.context:once(FIND_PYTHON, function()
        variant:lines(FIND_PYTHON)
        return true
      end)
      node.again = { FIND_PYTHON }
      if finder then
        variant:call(variant:define(finder), {})
        list.extend(list.push(node.again, finder), variant.text.lines)
      end
    end
    return node
  end)
end

---The description's `python`.
---@param variant Variant
---@return table
function python.object(variant)
  local function refusing(what)
    return function()
      return variant:refuse(description.here(variant.context.description), "use python.%s", what)
    end
  end
  local values = {}
  for name in pairs(FINDERS) do
    values[name] =
      handle.of(dependency(variant, name), nil, name == "torch" and { version = refusing "torch.version" } or nil)
  end
  return handle.object(
    "python",
    values,
    { nanobind = refusing "nanobind", path = refusing "path", version = refusing "version" }
  )
end

---@param target Declared
---@return string
local function suffix_of(target)
  return target.abi3 and ".abi3.so" or "." .. Text.variable("Python_SOABI") .. ".so"
end

---Makes a module depend on Python's headers, and gives its file.
---@param variant Variant
---@param target Declared
---@return Product[]
function python.declare(variant, target)
  list.push(target.private_deps, dependency(variant, "headers"))
  local file = ("%s/python/%s%s"):format(
    variant.context.build_dir,
    target.import_name:gsub("%.", "/"),
    suffix_of(target)
  )
  return { { kind = "module", path = file } }
end

---Where a module is installed. The prefix is written as "/".
---@param target Declared
---@return string
function python.folder(target)
  local usual = ("lib/python3.%s/site-packages"):format(Text.variable("Python_VERSION_MINOR"))
  local package = target.import_name:match("^(.*)%.")
  return "/"
    .. (type(target.install) == "string" and target.install or usual)
    .. (package and "/" .. package:gsub("%.", "/") or "")
end

---@param variant Variant
---@param target Declared
---@param properties table<string, string?>
function python.set_file_name(variant, target, properties)
  local folder = ("python." .. target.import_name):match("^(.*)%."):gsub("%.", "/")
  properties.LIBRARY_OUTPUT_DIRECTORY = variant.context.build_dir .. "/" .. folder
  properties.PREFIX, properties.OUTPUT_NAME, properties.SUFFIX =
    "", target.import_name:match("[^.]*$"), suffix_of(target)
end

---The oldest stable ABI that a target must keep to, as a module or as a part of one.
---@param variant Variant
---@param target Declared
---@return integer? minor version
local function stable_abi(variant, target)
  local oldest
  for _, module in ipairs(variant.context.description.targets) do
    if module.abi3 and (module == target or not target.import_name and list.has(closure.all(module), target)) then
      oldest = math.min(oldest or math.maxinteger, math.tointeger(module.abi3:match("%d+$")) or 0)
    end
  end
  return oldest
end

---The settings that come just before a target's own, as in rules/python/usage.lua.
---@param variant Variant
---@param target Declared
---@param inherited Layer[]
---@return Layer?
function python.layer(variant, target, inherited)
  local seen = list.set(list.map(closure.visible(target), function(node)
    return node.call == "dependency" and node.name:match("^python%.(.*)")
  end))
  if not next(seen) then
    return nil
  end
  local abi, given = stable_abi(variant, target), settings.merge(inherited).std
  local year = math.max(given and standards.year(given) or 0, 2017) % 100
  local layer = { defines = { abi and ("Py_LIMITED_API=0x03%02X0000"):format(abi) } }
  layer.std = seen.torch and "c++" .. Text.variable("cubuild_torch_std_" .. year)
    or seen.pybind11 and "c++" .. year
    or nil
  layer.host_flags = { target.import_name and seen.pybind11 and "-fvisibility=hidden" or nil }
  if target.import_name and seen.torch then
    list.push(layer.defines, "TORCH_EXTENSION_NAME=" .. target.import_name:match("[^.]*$"))
    layer.libs = { not abi and Text.variable("cubuild_torch_folder") .. "/lib/libtorch_python.so" or nil }
  end
  return layer
end

return python
