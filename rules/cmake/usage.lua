-- Settings and link lines as the values of CMake's target properties.
local Text = require "rules.cmake.text"
local list = require "lua.list"
local path = require "lua.path"
local toolkit = require "rules.toolkit"

local usage = {}

usage.LANGUAGES = { c = "C", ["c++"] = "CXX", cuda = "CUDA" }

---The libraries that FindCUDAToolkit has a target for, by the name of their file.
local TOOLKIT_TARGETS = {
  ["libcuda.so"] = "cuda_driver",
  ["libnvidia-ml.so"] = "nvml",
  ["libcudart_static.a"] = "cudart_static",
}
for name in ("cudart cublas cublasLt cufft curand cusolver cusparse nvrtc"):gmatch("%S+") do
  TOOLKIT_TARGETS["lib" .. name .. ".so"] = name
end

---CUDA::cudart_static brings these itself.
local RUNTIME_NEEDS = list.set { "-lrt", "-lpthread", "-ldl" }

---The lines around `call`, which finds CUDAToolkit.
---@param call string
---@return string ...
function usage.finding_toolkit(call)
  return "# In a project that requires it, CMake 3.25.1 fails on a toolkit without nvToolsExt.",
    'set(_cubuild_minimum "${CMAKE_MINIMUM_REQUIRED_VERSION}")',
    "set(CMAKE_MINIMUM_REQUIRED_VERSION 3.24)",
    call,
    'set(CMAKE_MINIMUM_REQUIRED_VERSION "${_cubuild_minimum}")'
end

---FindCUDAToolkit takes the folder of libcudart.so for that of the libraries. Wheels lack that
---name, so it would fail, or find another toolkit's.
---@param text CMakeText
---@param kit Toolkit
function usage.name_runtime(text, kit)
  local file = toolkit.library(kit, { "libcudart.so", "libcudart.so." .. kit.version.major })
  if not file or path.base(file) == "libcudart.so" then
    return
  end
  local condition = "if(CMAKE_CUDA_COMPILER STREQUAL %s OR (NOT CMAKE_CUDA_COMPILER AND CUDAToolkit_ROOT STREQUAL %s))"
  text:line(condition:format(text:argument(kit.compiler), text:argument(kit.root)))
  for _, variable in ipairs { "CUDA_CUDART", "CUDA_cudart_LIBRARY" } do
    text:line(('  set(%s %s CACHE FILEPATH "")'):format(variable, text:argument(file)))
  end
  text:line("endif()")
end

---Images as the items of CUDA_ARCHITECTURES, which has none for machine code from older PTX.
---Each architecture is named once, since for clang 80-real takes away the PTX of 80-virtual.
---@param images Image[]
---@return string[]?
function usage.architectures(images)
  local items = {}
  for _, image in ipairs(images) do
    if image.from ~= image.name then
      return nil
    elseif image.kind == "ptx" and items[#items] == image.name .. "-real" then
      items[#items] = image.name
    else
      list.push(items, image.name .. (image.kind == "sass" and "-real" or "-virtual"))
    end
  end
  return items
end

---CMake drops repeated options, so an option and its separate value become one. Of options that
---are repeated whole, the last is the one to keep.
---@param flags string[]
---@return string[]
function usage.options(flags)
  local groups = {}
  for at, flag in ipairs(flags) do
    local before = flags[at - 1]
    local is_value = before and (not flag:find("^%-") or before:find("^%-X%a+$") or before:find("^%-%-%a+%-options$"))
    groups[#groups + 1] = not is_value and {} or nil
    list.push(groups[#groups], Text.check(flag))
  end
  local options = list.map(groups, function(group)
    return group[2] and "SHELL:" .. table.concat(list.map(group, function(word)
      return word:find("[^%w_.,+=:-]") and '"' .. word:gsub('[\\"]', "\\%0") .. '"' or word
    end), " ") or group[1]
  end)
  return list.reversed(list.unique(list.reversed(options)))
end

---Whether nvcc and the host compilers can all be given a macro in the same words.
---@param define string
---@return boolean
function usage.is_plain(define)
  return not define:find("[^%w_.+=/-]")
end

---The options for one language's sources: `flags`, and the macros that are not plain.
---@param context Context
---@param language string
---@param flags string[]
---@param defines string[]
---@return string?
function usage.for_language(context, language, flags, defines)
  local odd = list.map(defines, function(define)
    return not usage.is_plain(define) and (language == "cuda" and context.cuda.cmake.define(define) or "-D" .. define)
  end)
  local condition = ("$<COMPILE_LANGUAGE:%s>"):format(usage.LANGUAGES[language])
  return Text.under(condition, usage.options(list.join(flags, odd)))
end

---The compile options that public settings give to dependants.
---@param context Context
---@param settings Settings
---@return string[]
function usage.compile_options(context, settings)
  local flags = { c = settings.c_flags, ["c++"] = settings.cxx_flags, cuda = context.cuda.cmake.public_flags(settings) }
  return list.map(list.keys(flags), function(language)
    return usage.for_language(context, language, flags[language], settings.defines)
  end)
end

---CMake 3 damages a $ in a link option, so a run path that has one is taken out for its own property.
---@param line LinkLine
---@return string[] flags, string[] rpath
function usage.link_flags(line)
  local flags, rpath = {}, {}
  for _, flag in ipairs(line.flags) do
    if flag:find("$", 1, true) then
      list.push(rpath, flag:match("^%-Wl,%-%-?rpath[,=]([^,]*)$") or Text.refuse("$", "the link flag " .. flag))
    else
      list.push(flags, flag)
    end
  end
  return flags, list.extend(rpath, line.rpath)
end

---@param line LinkLine
---@return string[] options, string[] rpath
function usage.link_options(line)
  local flags, rpath = usage.link_flags(line)
  return { Text.under("HOST_LINK", usage.options(flags)) }, rpath
end

---@param name string a library's file name
---@return string?
function usage.toolkit_target(name)
  return TOOLKIT_TARGETS[name] and "CUDA::" .. TOOLKIT_TARGETS[name]
end

---The libraries from outside the project. Those of the toolkit are left for CMake to find.
---@param context Context
---@param line LinkLine
---@return string[]
function usage.libraries(context, line)
  local kit = line.cudart and context:toolkit()
  local folders, items = list.set(kit and list.join(kit.lib_dirs, kit.stub_dirs) or {}), {}
  for _, lib in ipairs(line.libs) do
    if lib.file == lib.argument and folders[path.folder(lib.file)] then
      list.push(items, usage.toolkit_target(path.base(lib.file)) or usage.toolkit_file(lib.file))
    elseif not (RUNTIME_NEEDS[lib.argument] and line.cudart == "static") then
      list.push(items, Text.check(lib.argument))
    end
  end
  return items
end

---@param file string
---@return string
function usage.toolkit_file(file)
  local folder = path.base(path.folder(file)) == "stubs" and "/stubs/" or "/"
  return Text.variable("CUDAToolkit_LIBRARY_DIR") .. folder .. path.base(file)
end

return usage
