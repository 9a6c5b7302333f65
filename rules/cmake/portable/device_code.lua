-- Device code as a file of its own, which CMake has no target for.
local Text = require "rules.cmake.text"
local architectures = require "rules.cmake.portable.architectures"
local closure = require "rules.closure"
local compiling = require "rules.cmake.portable.compiling"
local custom = require "rules.cmake.custom"
local device_code = require "rules.device_code"
local escape = require "rules.compilers.nvcc.escape"
local fail = require "lua.fail"
local linking = require "rules.cmake.portable.linking"
local list = require "lua.list"
local path = require "lua.path"
local portable = require "rules.cmake.portable.resolve"
local targets = require "rules.cmake.portable.targets"

local code = {}

local NVCC = [[
# Sets `result` to nvcc, with the flags that CMake would give it.
function(cubuild_nvcc result)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" type)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} ${CMAKE_CUDA_FLAGS_${type}}")
  if(CMAKE_CUDA_HOST_COMPILER)
    list(PREPEND flags -ccbin "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  set(${result} ${CMAKE_CUDA_COMPILER_LAUNCHER} "${CMAKE_CUDA_COMPILER}" -forward-unknown-to-host-compiler
    ${flags} PARENT_SCOPE)
endfunction()]]

---@param variant Variant
---@param arguments string[]
---@return string reference to nvcc with those arguments
function code.nvcc(variant, arguments)
  variant:call(variant:define(NVCC), { "cubuild_command" })
  variant:items("list", { "APPEND", "cubuild_command" }, "", arguments)
  return Text.variable("cubuild_command")
end

---@param variant Variant
---@param target OpenTarget
---@param format string
---@param file string
local function add_single(variant, target, format, file)
  local unit = target.units[1]
  local settings, source = unit.settings, variant:path(unit.originals[1])
  local flags = { architectures.flags(variant, unit.archs, format == "optix-ir" and "ptx" or format), "-" .. format }
  list.extend(flags, { unit.rdc and "-rdc=true" or nil })
  list.extend(flags, { settings.std and "-std=" .. settings.std:gsub("^gnu", "c") })
  list.extend(flags, compiling.cuda_flags(variant, settings))
  list.extend(flags, list.map(settings.defines, compiling.cuda_define))
  list.extend(flags, escape.includes("-I", variant:paths(settings.includes)))
  list.extend(flags, escape.includes("-isystem", variant:paths(settings.system_includes)))
  flags = list.map(flags, Text.check)
  for _, package in ipairs(compiling.packages(target)) do
    for _, each in ipairs { { "-I", "INCLUDE_DIRECTORIES" }, { "-D", "COMPILE_DEFINITIONS" } } do
      local values = ("$<TARGET_PROPERTY:%s,INTERFACE_%s>"):format(package, each[2])
      list.push(flags, ("$<$<BOOL:%s>:%s$<JOIN:%s,$<SEMICOLON>%s>>"):format(values, each[1], values, each[1]))
    end
  end
  local named = path.shown(variant.context.build_dir, file):gsub("[ #]", "\\%0")
  local command =
    { code.nvcc(variant, flags), "-x", "cu", source, "-o", file, "-MD", "-MF", file .. ".d", "-MT", named }
  variant:block(function(text)
    local step = { outputs = { file }, command = command, reads = { source }, depfile = file .. ".d" }
    step.folder = variant.context.root
    custom.write_command(text, step)
  end)
end

---The archives that hold the relocatable code of a device link.
---@param target OpenTarget
---@param dlink DeviceLink
---@return string[]
function code.archives(target, dlink)
  local members = list.set(dlink.members)
  return list.map(list.join({ target }, closure.inside(target)), function(node)
    return closure.role(node) == "static"
      and list.find(closure.holders(node), function(holder)
        return members[holder]
      end)
      and ("$<TARGET_FILE:%s>"):format(node.cmake_name)
  end)
end

---@param variant Variant
---@param target OpenTarget
---@param format string
---@param file string
local function add_linked(variant, target, format, file)
  local dlink = assert(portable.device_link(variant, target))
  targets.write_parts(variant, target, false)
  local inputs = list.join(targets.objects(target, true), code.archives(target, dlink))
  local flags = { architectures.flags(variant, target.link_archs, format == "cubin" and format or "linked") }
  local nvcc = code.nvcc(variant, list.join(flags, linking.device_flags(variant, target, dlink)))
  local command = list.join({ nvcc, "-dlink", "-" .. format, "-o", file }, inputs)
  variant:block(function(text)
    local reads = list.join(inputs, target.object_targets)
    custom.write_command(text, { outputs = { file }, command = command, reads = reads, folder = variant.context.root })
  end)
end

---@param variant Variant
---@param target OpenTarget
---@return string
function code.embed_folder(variant, target)
  return variant.context.work_dir .. "/embed/" .. target.name
end

---@param variant Variant
---@param target OpenTarget
---@param file string
local function add_embedding(variant, target, file)
  local folder, name = code.embed_folder(variant, target), target.cmake_name .. ".embedded"
  local source, header = ("%s/%s.c"):format(folder, target.embed), ("%s/%s.h"):format(folder, target.embed)
  variant.shared.has_c = true
  variant:block(function(text)
    text:call("file", { "GENERATE", "OUTPUT", header }, { { "CONTENT", device_code.header(target.embed) } })
    local content = device_code.embedding(target.embed, "<file>"):gsub("<file>", { ["<file>"] = file })
    text:call("file", { "GENERATE", "OUTPUT", source }, { { "CONTENT", content } })
    text:call("set_source_files_properties", { source }, { { "PROPERTIES", "OBJECT_DEPENDS", file } })
    text:call("add_library", { name, "OBJECT", source })
    text:call("target_compile_options", { name, "PRIVATE", "-fno-lto" })
    text:call("add_dependencies", { name, target.cmake_name })
  end)
  target.object_targets = { name }
end

---@param variant Variant
---@param target OpenTarget
function code.write(variant, target)
  local format, file, count, all_rdc = target.format or "fatbin", target.products[1].path, 0, true
  for _, unit in ipairs(target.units) do
    count, all_rdc = count + #unit.originals, all_rdc and unit.rdc
    if unit.language ~= "cuda" then
      fail.at(target.where, "device_code takes only CUDA sources")
    end
  end
  if count == 1 and not (device_code.asks_for_rdc(target, target.units[1]) or closure.direct(target)[1]) then
    target.units[1].rdc, all_rdc = false, false
  end
  variant:gap(target.cmake_name)
  if count > 0 and all_rdc and (format == "fatbin" or format == "cubin") then
    add_linked(variant, target, format, file)
  elseif count == 1 then
    add_single(variant, target, format, file)
  elseif count == 0 then
    variant:stop(("%s: device_code '%s' has no source left to build"):format(fail.place(target.where), target.name))
  else
    fail.at(target.where, "device_code '%s' has %d sources, and makes one %s file", target.name, count, format)
  end
  local head = { target.cmake_name, target.default ~= false and "ALL" or nil }
  variant:call("add_custom_target", head, { { "DEPENDS", file } })
  targets.wait_for(variant, target.cmake_name, targets.generators(target))
  target.makers = { target.cmake_name }
  if target.embed then
    add_embedding(variant, target, file)
  end
end

return code
