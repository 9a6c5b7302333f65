-- `find`: installed libraries, through CMake, through pkg-config or by their files.
local fail = require "lua.fail"
local files = require "lua.files"
local handle = require "lua.handle"
local libs = require "rules.libs"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local pkg_config = require "rules.packages.pkg_config"

local find = {}

---@class Found: Node
---@field where Where
---@field cmake string? the package, and what find_package takes after it
---@field components string[]?
---@field targets string[]? once CMake has found the package, those that are in use
---@field options CMakeVariables?
---@field variables string? for a CMake package without targets, the NAME in NAME_LIBRARIES
---@field found_by ("cmake"|"pkg_config"|"files")?
---@field prefixes string[] those that `root` or a variable names
---@field pkg_config string[]?
---@field header string[]?
---@field lib string[]?
---@field root string[]?
---@field optional boolean?

---Sorts another tool's flags into settings, so that each reaches only the tool that it is for.
---@param compile string[]
---@param link string[]
---@return Layer
function find.layer(compile, link)
  local layer = { system_includes = {}, defines = {}, host_flags = {}, lib_dirs = {}, libs = {}, link_flags = {} }
  for i, word in ipairs(compile) do
    local after_option = compile[i - 1] == "-I" or compile[i - 1] == "-isystem"
    local folder = after_option and word or word:match("^%-I(.+)") or word:match("^%-isystem(.+)")
    if folder then
      folder = path.is_absolute(folder) and path.normal(folder) or folder
      layer.system_includes[#layer.system_includes + 1] = native.real_path(folder) ~= "/usr/include" and folder or nil
    elseif word:find("^%-D.") then
      list.push(layer.defines, word:sub(3))
    elseif word ~= "-I" and word ~= "-isystem" then
      list.push(layer.host_flags, word)
    end
  end
  for i, word in ipairs(link) do
    if link[i - 1] == "-Xlinker" or not (word:find("^%-[Ll].") or word:find("^%-Wl,") or word:find("^/")) then
      list.push(layer.link_flags, word)
    elseif word:find("^%-L") then
      list.push(layer.lib_dirs, word:find("^%-L/") and path.normal(word:sub(3)) or word:sub(3))
    else
      -- Linker options stay in their place among the libraries, as -Bstatic must.
      list.push(layer.libs, word:match("^%-l(.+)") or word)
    end
  end
  return layer
end

---The prefixes that were named for a library.
---@param context Context
---@param node Found
---@return string[]
local function roots_of(context, node)
  local variable = node.name:upper():gsub("%W", "_")
  local named = native.getenv(variable .. "_ROOT") or native.getenv(variable .. "_HOME")
  return node.root and node.root[1] and node.root or { named and path.resolve(context.root, named) }
end

---@param context Context
---@param node Found
---@return Layer? layer, string? problem
local function by_cmake(context, node)
  return require("rules.packages.lookup").find(context, node)
end

---@param context Context
---@param node Found
---@return Layer? layer, string? problem
local function by_pkg_config(context, node)
  local flags, problem = pkg_config.ask(context, node.pkg_config, node.root or {})
  return flags and find.layer(flags.compile, flags.link), problem
end

---@class Place
---@field title string
---@field include_dirs string[]
---@field lib_dirs string[]
---@field is_toolkit boolean?
---@field is_system boolean?

---@param prefix string
---@return Place
local function place_of(prefix)
  local lib_dirs = {
    prefix .. "/lib",
    prefix .. "/lib64",
    prefix .. "/lib/x86_64-linux-gnu",
    prefix .. "/lib/aarch64-linux-gnu",
    prefix,
  }
  return {
    title = prefix,
    include_dirs = { prefix .. "/include", prefix },
    lib_dirs = lib_dirs,
    is_system = prefix == "/usr",
  }
end

---Where to look. A root that was named is the only place, so that a wrong one is noticed.
---@param context Context
---@param node Found
---@return Place[]
local function places_of(context, node)
  if node.prefixes[1] then
    return list.map(node.prefixes, place_of)
  end
  local places = list.map(list.matches(native.getenv("CMAKE_PREFIX_PATH") or "", "[^:;]+"), function(prefix)
    return place_of(path.resolve(context.root, prefix))
  end)
  local has_toolkit, kit = pcall(context.toolkit, context)
  if has_toolkit then
    list.push(
      places,
      { title = "the toolkit", include_dirs = kit.include_dirs, lib_dirs = kit.lib_dirs, is_toolkit = true }
    )
  end
  local system = context:system_dirs()
  return list.push(places, {
    title = "the compiler's folders",
    include_dirs = system.include_dirs,
    lib_dirs = system.lib_dirs,
    is_system = true,
  })
end

---@param context Context
---@param node Found
---@param place Place
---@return Layer? layer, string? missing
local function look_in(context, node, place)
  local layer = { system_includes = {}, libs = {} }
  for _, header in ipairs(node.header or {}) do
    local folder = list.find(place.include_dirs, function(candidate)
      return files.probe(candidate .. "/" .. header) == "file"
    end)
    if not folder then
      return nil, header
    end
    layer.system_includes[#layer.system_includes + 1] = not (place.is_system or place.is_toolkit) and folder or nil
  end
  for _, name in ipairs(node.lib or {}) do
    local folders = list.filter(place.lib_dirs, function(folder)
      local file = context:cross() and (libs.search({ folder }, name) or libs.search_versioned({ folder }, name))
      return not (file and libs.is_foreign(context, file))
    end)
    local file = libs.search(folders, name)
      -- In the system's folders, such a name only says that some installed program needs the library.
      or not place.is_system and libs.search_versioned(folders, name)
    if not file then
      return nil, "lib" .. name
    end
    list.push(layer.libs, file)
  end
  return layer
end

---@param context Context
---@param node Found
---@return Layer? layer, string? problem
local function by_files(context, node)
  local misses = {}
  for _, place in ipairs(places_of(context, node)) do
    local layer, missing = look_in(context, node, place)
    if layer then
      node.uses_cuda = place.is_toolkit
      return layer
    end
    list.push(misses, ("no %s in %s"):format(missing, place.title))
  end
  return nil,
    ("%s; name its prefix with root or %s_ROOT"):format(table.concat(misses, ", "), node.name:upper():gsub("%W", "_"))
end

---@param context Context
---@param node Found the checked fields
---@return table|false
function find.call(context, node)
  local by_name = node.header or node.lib
  if not (node.cmake or node.pkg_config or by_name) then
    fail.at(node.where, "find needs cmake, pkg_config, header or lib")
  end
  for _, field in ipairs(node.cmake and {} or { "components", "targets", "options" }) do
    if node[field] then
      fail.at(fail.field(node.where, field), "%s is for a CMake package, so find needs cmake too", field)
    end
  end
  node.call, node.deps, node.private_deps, node.prefixes = "find", {}, {}, roots_of(context, node)
  local ways = { cmake = node.cmake and by_cmake, pkg_config = node.pkg_config and by_pkg_config }
  ways.files = by_name and by_files
  local problems = {}
  for _, way in ipairs { "cmake", "pkg_config", "files" } do
    if ways[way] and not node.public then
      node.public, problems[#problems + 1] = ways[way](context, node)
      node.found_by = node.public and way
    end
  end
  if not (node.public or node.optional) then
    fail.at(node.where, "cannot find %s: %s", node.name, table.concat(problems, "\n"))
  end
  return node.public and handle.of(node) or false
end

return find
