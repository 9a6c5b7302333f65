-- Architectures, which CMake works out while it configures. Each list is a variable of CMake's.
local Text = require "rules.cmake.text"
local arch = require "rules.arch"
local fail = require "lua.fail"
local list = require "lua.list"
local supports = require "rules.supports"
local usage = require "rules.cmake.usage"
local version = require "lua.version"

local architectures = {}

local ENABLE = [[
# The architectures are set on each target, since CMake's first check knows only some of them.
macro(cubuild_enable_cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
    set(CMAKE_CUDA_ARCHITECTURES "$ENV{CUDAARCHS}" CACHE STRING "CUDA architectures")
  endif()
  set(cubuild_chosen "${CMAKE_CUDA_ARCHITECTURES}")
  set(CMAKE_CUDA_ARCHITECTURES OFF)
  if(NOT CMAKE_CUDA_HOST_COMPILER AND NOT CMAKE_CUDA_COMPILER_LOADED)
    set(CMAKE_CUDA_HOST_COMPILER "${CMAKE_CXX_COMPILER}")
  endif()
  enable_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    message(FATAL_ERROR "This file has nvcc's flags, and the CUDA compiler is ${CMAKE_CUDA_COMPILER}.")
  endif()
  # nvcc puts its own -O last, where a target's flags could not override it.
  foreach(cubuild_kind RELEASE RELWITHDEBINFO MINSIZEREL)
    string(REGEX REPLACE "(^| )-O" "\\1-Xcompiler=-O"
      CMAKE_CUDA_FLAGS_${cubuild_kind} "${CMAKE_CUDA_FLAGS_${cubuild_kind}}")
  endforeach()
  find_package(Threads REQUIRED)
  %s
  # CUDA 13 has Thrust and libcu++ in a folder that older versions of CMake do not give to C++ sources.
  list(GET CUDAToolkit_INCLUDE_DIRS 0 cubuild_headers)
  foreach(cubuild_kind toolkit cudart cudart_static)
    if(TARGET CUDA::${cubuild_kind} AND EXISTS "${cubuild_headers}/cccl")
      set_property(TARGET CUDA::${cubuild_kind} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${cubuild_headers}/cccl")
    endif()
  endforeach()
endmacro()]]

local CHOOSE = [[
# Sets `result` to the chosen architectures, or else to the other arguments, as 80-real and 80-virtual.
function(cubuild_architectures result)
  if(cubuild_chosen)
    set(ARGN ${cubuild_chosen})
  endif()
  set(images "")
  foreach(item ${ARGN})
    if(item MATCHES "^[0-9]+[af]?$")
      list(APPEND images ${item}-real ${item}-virtual)
    elseif(item MATCHES "^[0-9]+[af]?-(real|virtual)$")
      list(APPEND images ${item})
    elseif(item MATCHES "^(all|all-major|native)$")
      execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --dryrun -arch=${item} -fatbin x.cu
        -ccbin "${CMAKE_CUDA_HOST_COMPILER}" -allow-unsupported-compiler ERROR_VARIABLE plan)
      string(REGEX MATCHALL "kind=(elf|ptx),sm=[0-9]+[af]?" found "${plan}")
      if(NOT found)
        message(FATAL_ERROR "nvcc does not say what -arch=${item} means: ${plan}")
      endif()
      list(TRANSFORM found REPLACE "kind=elf,sm=(.*)" "\\1-real")
      list(TRANSFORM found REPLACE "kind=ptx,sm=(.*)" "\\1-virtual")
      list(APPEND images ${found})
    else()
      message(FATAL_ERROR "'${item}' is no architecture; write 86, 86-real, 86-virtual, all, all-major or native.")
    endif()
  endforeach()
  list(REMOVE_DUPLICATES images)
  list(SORT images COMPARE NATURAL)
  set(${result} "${images}" PARENT_SCOPE)
endfunction()]]

---The same as supports.intersect, which a test compares it with.
architectures.NARROW = [[
# Sets `result` to those of the list `asked` that some code supports: ranges such as 80..89, 90a or 100f.
function(cubuild_narrow result asked)
  set(images "")
  foreach(image IN LISTS ${asked})
    string(REGEX MATCH "^([0-9]+)([af]?)-(.*)" parts ${image})
    set(number ${CMAKE_MATCH_1})
    set(suffix "${CMAKE_MATCH_2}")
    set(kind ${CMAKE_MATCH_3})
    foreach(item ${ARGN})
      string(REGEX MATCH "^([0-9]+)([af]?)[.]*(.*)" parts ${item})
      set(first ${CMAKE_MATCH_1})
      set(needed "${CMAKE_MATCH_2}")
      set(last "${CMAKE_MATCH_3}")
      if(needed STREQUAL "f" AND NOT first EQUAL 101 AND NOT number EQUAL 101)
        math(EXPR last "${first} / 10 * 10 + 9")
      elseif(needed)
        set(last ${first})
      endif()
      if(number LESS first OR number GREATER last)
        continue()
      elseif(NOT needed OR suffix STREQUAL "a" OR (kind STREQUAL "virtual" AND suffix STREQUAL needed))
        list(APPEND images ${image})
        break()
      elseif(kind STREQUAL "real")
        list(APPEND images ${item}-real)
        break()
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES images)
  list(SORT images COMPARE NATURAL)
  set(${result} "${images}" PARENT_SCOPE)
endfunction()]]

local REQUIRE = [[
# Stops unless the list `images` has an architecture, and all those of the lists after `message`.
function(cubuild_require images message)
  set(missing "")
  foreach(other ${ARGN})
    list(APPEND missing ${${other}})
  endforeach()
  list(REMOVE_ITEM missing "" ${${images}})
  if(missing OR NOT ${images})
    message(FATAL_ERROR "${message} Choose other architectures with CMAKE_CUDA_ARCHITECTURES.")
  endif()
endfunction()]]

local GENCODE = [[
# Sets `result` to nvcc's flags for the list `images`, to make a fatbin, cubin, ptx, lto or linked file.
# `result`.escaped is the same for a generator expression.
function(cubuild_gencode result images format)
  set(flags ${${images}})
  if(format STREQUAL "ptx")
    list(GET flags 0 oldest)
    string(REGEX REPLACE "-.*" "" oldest ${oldest})
    string(REGEX REPLACE ".f$" "." served ${oldest})
    list(FILTER flags EXCLUDE REGEX "^${served}")
    if(flags AND oldest MATCHES "[af]")
      message(FATAL_ERROR "PTX for ${oldest} does not serve ${flags}. Choose other architectures.")
    endif()
    set(flags ${oldest}-virtual)
  elseif(format MATCHES "cubin|linked")
    list(FILTER flags INCLUDE REGEX "real")
    if(NOT flags OR (format STREQUAL "cubin" AND flags MATCHES ";"))
      message(FATAL_ERROR "A ${format} file cannot hold ${${images}}. Choose other architectures.")
    endif()
  elseif(format STREQUAL "lto")
    list(TRANSFORM flags REPLACE "(.*)-real" "-gencode=arch=compute_\\1,code=lto_\\1")
  endif()
  list(TRANSFORM flags REPLACE "(.*)-real" "-gencode=arch=compute_\\1,code=sm_\\1")
  list(TRANSFORM flags REPLACE "(.*)-virtual" "-gencode=arch=compute_\\1,code=compute_\\1")
  set(${result} "${flags}" PARENT_SCOPE)
  string(REPLACE "," "$<COMMA>" flags "${flags}")
  set(${result}.escaped "${flags}" PARENT_SCOPE)
endfunction()]]

local NUMBERS = [[
# Sets `result` to the list `images` as 900,1000, and `result`.nvcc to the same in nvcc's syntax.
function(cubuild_numbers result images)
  list(TRANSFORM ${images} REPLACE "[af]?-.*" "0" OUTPUT_VARIABLE numbers)
  list(REMOVE_DUPLICATES numbers)
  list(JOIN numbers "," plain)
  list(JOIN numbers "\\," escaped)
  set(${result} "${plain}" PARENT_SCOPE)
  set(${result}.nvcc "${escaped}" PARENT_SCOPE)
endfunction()]]

architectures.ENABLE_CUDA = "cubuild_enable_cuda()"

---@param variant Variant
function architectures.enable_cuda(variant)
  if not variant.has_cuda then
    variant.has_cuda = true
    variant:define(ENABLE:format(table.concat({ usage.finding_toolkit("find_package(CUDAToolkit REQUIRED)") }, "\n  ")))
    variant:lines(architectures.ENABLE_CUDA)
  end
end

---Has CMake refuse a toolkit outside the project's range.
---@param variant Variant
---@param project Project
function architectures.check_toolkit(variant, project)
  architectures.enable_cuda(variant)
  local tests = {}
  for item in project.cuda:gsub("([<>=])%s+", "%1"):gmatch("[^%s,]+") do
    local operator, bound = item:match("^([<>=]*)(.*)")
    local parts = assert(version.parse(bound)).parts
    parts[#parts] = parts[#parts] + 1
    local above = table.concat(parts, ".")
    local least = operator == ">" and above or not operator:find("<") and bound
    local limit = operator == "<" and bound or not operator:find(">") and above
    list.extend(tests, { least and "CUDAToolkit_VERSION VERSION_LESS " .. least or nil })
    list.extend(tests, { limit and "CUDAToolkit_VERSION VERSION_GREATER_EQUAL " .. limit or nil })
  end
  local message = ("The project needs CUDA %s, and the toolkit is %s."):format(
    project.cuda,
    Text.variable("CUDAToolkit_VERSION")
  )
  variant:lines(Text.stopping(table.concat(tests, " OR "), message))
end

---@param variant Variant
---@param written ArchText?
---@return string[] items in CMake's spelling
local function items_of(variant, written)
  local word = written and written.text:lower():gsub("^auto$", "native") or "native"
  if not written or word == "all" or word == "all-major" or word == "native" then
    return { word }
  end
  local source = {}
  function source.expand(name)
    return variant:refuse(written.where, "have '%s' beside other architectures", name)
  end
  local images = arch.read(written.text, source, written.where)
  return usage.architectures(images)
    or variant:refuse(written.where, "have machine code from an older architecture's PTX, as in '%s'", written.text)
end

---@param constraint ArchText
---@return string[] the arguments of cubuild_narrow
function architectures.supported(constraint)
  return list.map(supports.ranked(constraint.text, constraint.where), function(item)
    return item.special and item.special.name or ("%d..%d"):format(item.first, math.min(item.last, 9999))
  end)
end

---The variable for what one place of the description says. It is the same in every run.
---@param variant Variant
---@param stem string
---@param written ArchText?
---@param write fun(name: string)
---@return string
local function variable_for(variant, stem, written, write)
  local context, shared = variant.context, variant.shared
  local place = stem .. " " .. (written and written.where.file .. ":" .. tostring(written.where.line) or "")
  return context:once(("list %s %s"):format(place, written and written.text or ""), function()
    local key = list.claim_name(
      context:once("lists", function()
        return {}
      end),
      place
    )
    shared.names[key] = shared.names[key] or list.claim_name(shared.taken, stem)
    architectures.enable_cuda(variant)
    write(shared.names[key])
    return shared.names[key]
  end)
end

---The variable that holds the architectures for some settings. It may be empty.
---@param variant Variant
---@param settings Settings
---@return string
function architectures.variable(variant, settings)
  local typed = variant.shared.request.arch
  local written = typed and { text = typed, where = { file = "--arch" } } or settings.arch
  local name = variable_for(variant, "cubuild_archs", written, function(result)
    variant:call(variant:define(CHOOSE), list.join({ result }, items_of(variant, written)))
  end)
  for _, constraint in ipairs(settings.constraints) do
    local items, asked = architectures.supported(constraint), name
    name = variable_for(variant, asked .. "_" .. items[1]:match("%w+"), constraint, function(result)
      variant:call(variant:define(architectures.NARROW), list.join({ result, asked }, items))
    end)
  end
  return name
end

---Has CMake stop with `message` unless the list `name` has all of the list `other`, and is not empty.
---@param variant Variant
---@param name string
---@param message string
---@param other string?
function architectures.require(variant, name, message, other)
  variant.context:once("require " .. name .. " " .. (other or ""), function()
    variant:call(variant:define(REQUIRE), { name, message, other })
    return true
  end)
end

---As `variable`, for code that must be built.
---@param variant Variant
---@param target Declared
---@param settings Settings
---@return string
function architectures.needed(variant, target, settings)
  local name, last = architectures.variable(variant, settings), settings.constraints[#settings.constraints]
  if last and not variant.has_archs[name] then
    architectures.require(
      variant,
      name,
      ("%s: '%s' supports %s."):format(fail.place(last.where), target.name, last.text)
    )
  end
  return name
end

---Stands in for Context:images. Whether an optional group is built is an axis.
---@param variant Variant
---@param settings Settings
---@return Image[] images, ArchText? culprit
function architectures.images(variant, settings)
  local name, last = architectures.variable(variant, settings), settings.constraints[#settings.constraints]
  local may_go = list.find(settings.layers --[[@as Group[] ]], function(layer)
    return layer.optional or layer.fallback
  end)
  if last and may_go and not variant:holds(name, true) then
    return {}, last
  end
  variant.has_archs[name] = variant.has_archs[name] or may_go and true
  if
    (settings.layers[#settings.layers] --[[@as Group]]).provides
  then
    variant.context:once("numbers " .. name, function()
      variant:call(variant:define(NUMBERS), { name .. ".numbers", name })
      return true
    end)
  end
  return { numbers = Text.variable(name .. ".numbers") }, nil
end

---A reference to the -gencode flags for the list `name`.
---@param variant Variant
---@param name string
---@param format "fatbin"|"cubin"|"ptx"|"lto"|"linked"
---@return string
function architectures.flags(variant, name, format)
  local result = name .. "." .. format
  return variant.context:once(result, function()
    variant:call(variant:define(GENCODE), { result, name, format })
    return Text.variable(result)
  end)
end

return architectures
