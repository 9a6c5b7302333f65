-- The files that find_package(PROJECT) reads. They can be moved with the prefix, and need no CUDA
-- language in the project that reads them.
local Text = require "rules.cmake.text"
local cross = require "rules.cross"
local joint_link = require "rules.install.joint_link"
local list = require "lua.list"
local path = require "lua.path"
local usage = require "rules.cmake.usage"

local cmake_package = {}

---A later version will do, within one major version.
local VERSION_FILE = [[
# Written by cubuild.
set(PACKAGE_VERSION "%s")
set(PACKAGE_VERSION_COMPATIBLE FALSE)
if(PACKAGE_FIND_VERSION_RANGE)
  if(PACKAGE_VERSION VERSION_GREATER_EQUAL PACKAGE_FIND_VERSION_MIN AND
     (PACKAGE_VERSION VERSION_LESS PACKAGE_FIND_VERSION_MAX OR
      (PACKAGE_FIND_VERSION_RANGE_MAX STREQUAL "INCLUDE" AND PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION_MAX)))
    set(PACKAGE_VERSION_COMPATIBLE TRUE)
  endif()
elseif(PACKAGE_FIND_VERSION_MAJOR EQUAL %d AND PACKAGE_VERSION VERSION_GREATER_EQUAL PACKAGE_FIND_VERSION)
  set(PACKAGE_VERSION_COMPATIBLE TRUE)
  if(PACKAGE_VERSION VERSION_EQUAL PACKAGE_FIND_VERSION)
    set(PACKAGE_VERSION_EXACT TRUE)
  endif()
endif()
]]

local REFUSAL = "set(%s_FOUND FALSE)\nset(%s_NOT_FOUND_MESSAGE [=====[%s]=====])\n"

cmake_package.FIND_THREADS = [[
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_dependency(Threads)
endif()]]

local PREFIX = Text.variable("_cubuild_prefix")

---@param context Context
---@param text CMakeText
local function find_toolkit(context, text)
  local kit = context:toolkit()
  local root = text:argument(kit.root)
  text:line(
    "include(CMakeFindDependencyMacro)",
    "# Unless another is chosen, the toolkit that built the package is the one to link.",
    "if(NOT CMAKE_CUDA_COMPILER AND NOT CUDAToolkit_ROOT AND NOT DEFINED ENV{CUDAToolkit_ROOT}",
    ("   AND EXISTS %s)"):format(text:argument(kit.compiler)),
    ("  set(CUDAToolkit_ROOT %s)"):format(root),
    "endif()",
    cmake_package.FIND_THREADS
  )
  usage.name_runtime(text, kit)
  text:line(usage.finding_toolkit(("find_dependency(CUDAToolkit %d.%d)"):format(kit.version.major, kit.version.minor)))
  text:line("")
end

---@param context Context
---@param installation Installation
---@param export Export
---@return table<string, string[]>
local function properties_of(context, installation, export)
  local settings, line, product = export.settings, export.line, export.product
  local folders = list.map(list.join(settings.includes, settings.system_includes), function(folder)
    return installation.is_header_folder[folder] and PREFIX .. "/include" or Text.check(folder)
  end)
  local libraries = list.map(export.libraries, function(library)
    return Text.under("LINK_ONLY", { context.description.project.name .. "::" .. library.name })
  end)
  list.extend(libraries, usage.libraries(context, line))
  local needs_cxx = product and product.kind == "static" and line.compiler == context:host().cxx
  local standard = settings.std and settings.std:gsub("03$", "98"):match("%d+$")
  local link = installation.device_links[product]
  local function installed(file)
    return PREFIX .. "/" .. Text.check(installation.destinations[file] or ("lib/" .. path.base(file)))
  end
  local rdc = product and link and joint_link.properties(link, product, installed) or {}
  return {
    CUBUILD_RDC_ARCHIVES = rdc.CUBUILD_RDC_ARCHIVES,
    CUBUILD_RDC_FLAGS = rdc.CUBUILD_RDC_FLAGS,
    IMPORTED_LOCATION = { product and installed(product.path) },
    IMPORTED_SONAME = { product and product.kind == "shared" and path.base(product.path) or nil },
    IMPORTED_LINK_INTERFACE_LANGUAGES = { needs_cxx and "CXX" or nil },
    INTERFACE_INCLUDE_DIRECTORIES = list.unique(folders),
    INTERFACE_COMPILE_DEFINITIONS = list.filter(settings.defines, usage.is_plain),
    INTERFACE_COMPILE_FEATURES = { standard and "cxx_std_" .. standard },
    INTERFACE_COMPILE_OPTIONS = usage.compile_options(context, settings),
    INTERFACE_LINK_DIRECTORIES = list.map(line.lib_dirs, Text.check),
    INTERFACE_LINK_LIBRARIES = list.extend(libraries, export.uses_cuda and { "CUDA::toolkit" } or nil),
    INTERFACE_LINK_OPTIONS = usage.link_options(line),
  }
end

---@param context Context
---@param installation Installation
---@return string
local function config_file(context, installation)
  local text, namespace = Text.new(), context.description.project.name .. "::"
  if installation.problem then
    error(installation.problem, 0)
  end
  for _, file in ipairs(installation.bundled) do
    text:place(file, PREFIX .. "/" .. installation.destinations[file])
  end
  for _, sysroot in ipairs(cross.sysroots(context:cross())) do
    text:place(sysroot, Text.variable("CMAKE_SYSROOT"))
  end
  text:line("# Written by cubuild.")
  text:line("if(TARGET " .. namespace .. installation.exports[1].name .. ")", "  return()", "endif()", "")
  if list.find(installation.exports, function(export)
    return export.uses_cuda or export.line.cudart
  end) then
    find_toolkit(context, text)
  end
  text:line(
    'get_filename_component(_cubuild_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)',
    "# The package may have been found through a link such as /lib, which leads to /usr/lib.",
    'if(IS_SYMLINK "${_cubuild_prefix}/lib" AND NOT EXISTS "${_cubuild_prefix}/include")',
    '  get_filename_component(_cubuild_real "${_cubuild_prefix}/lib" REALPATH)',
    '  if(_cubuild_real MATCHES "^(.*)/lib$")',
    '    set(_cubuild_prefix "${CMAKE_MATCH_1}")',
    "  endif()",
    "endif()"
  )
  for _, export in ipairs(installation.exports) do
    local name, properties = namespace .. export.name, properties_of(context, installation, export)
    text:line("")
    text:call("add_library", { name, export.product and export.product.kind:upper() or "INTERFACE", "IMPORTED" })
    local groups = list.map(list.keys(properties), function(key)
      return properties[key][1] and { key, table.concat(properties[key], ";") }
    end)
    if groups[1] then
      text:call("set_target_properties", { name, "PROPERTIES" }, groups)
    end
  end
  for _, target in ipairs(installation.targets) do
    if target.call == "executable" then
      local name = namespace .. target.name
      local file = PREFIX .. "/" .. Text.check(installation.destinations[target.products[1].path])
      text:line("")
      text:call("add_executable", { name, "IMPORTED" })
      text:call("set_target_properties", { name, "PROPERTIES", "IMPORTED_LOCATION", file })
    end
  end
  text:line("", "unset(_cubuild_prefix)", "unset(_cubuild_real)")
  if next(installation.device_links) then
    text:line("", "if(CMAKE_VERSION VERSION_LESS 3.19)", "  return()", "endif()")
    text:line("cmake_policy(PUSH)", "cmake_policy(VERSION 3.19)", "", joint_link.FUNCTIONS, "cmake_policy(POP)")
  end
  return text:text()
end

---@param context Context
---@param installation Installation
---@return table<string, string> texts by their paths under the prefix
function cmake_package.files(context, installation)
  local project = context.description.project
  local stem = ("lib/cmake/%s/%s"):format(project.name, project.name)
  -- Text that CMake cannot take must not stop a build, so it stops only those who use the package.
  local is_sayable, text = pcall(config_file, context, installation)
  local version = project.version and tostring(project.version)
  return {
    [stem .. "Config.cmake"] = is_sayable and text or REFUSAL:format(project.name, project.name, text),
    [stem .. "ConfigVersion.cmake"] = version and VERSION_FILE:format(version, version:match("%d+")),
  }
end

return cmake_package
