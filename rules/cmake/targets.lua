-- Programs and libraries as CMake targets. Each gets its settings and its link line resolved, so
-- that CMake's own order of merging cannot change them.
local Text = require "rules.cmake.text"
local closure = require "rules.closure"
local compiling = require "rules.cmake.compiling"
local interface = require "rules.interface"
local layout = require "rules.install.layout"
local list = require "lua.list"
local path = require "lua.path"
local resolve = require "rules.resolve"
local usage = require "rules.cmake.usage"

local targets = {}

---The names that CMake keeps for itself.
local RESERVED = list.set {
  "help", "install", "preinstall", "package", "package_source", "test", "edit_cache", "rebuild_cache",
  "ALL_BUILD", "INSTALL", "ZERO_CHECK",
}

---@param project Project
---@param target Declared
---@return string
function targets.name_of(project, target)
  return RESERVED[target.name] and project.name .. "_" .. target.name or target.name
end

---One CMake target, while it is put together.
---@class Draft
---@field name string
---@field kind string
---@field units Unit[]
---@field sources string[]
---@field properties table<string, string?>
---@field own table<string, string[]> list properties, by the keys of COMMANDS
---@field given table<string, string[]> the same, for its dependants

local FOR_COMPILING = { "includes", "system_includes", "defines", "cuda_flags", "c_flags", "cxx_flags", "ptxas_flags" }

local COMMANDS = {
  { "includes", "target_include_directories" },
  { "system_includes", "target_include_directories", "SYSTEM" },
  { "defines", "target_compile_definitions" },
  { "options", "target_compile_options" },
  { "lib_dirs", "target_link_directories" },
  { "libraries", "target_link_libraries" },
  { "link_options", "target_link_options" },
}

---@param kind string
---@return string
local function declaration(kind)
  return kind == "executable" and "add_executable" or "add_library"
end

---The values under PRIVATE, PUBLIC and INTERFACE, each list in its own order.
---@param own string[]
---@param given string[]
---@return string[][]
local function scoped(own, given)
  local groups, next_given = {}, 1
  local function add(scope, value)
    groups[#groups + 1] = (not groups[1] or groups[#groups][1] ~= scope) and { scope } or nil
    list.push(groups[#groups], value)
  end
  for _, value in ipairs(own) do
    local is_given = given[next_given] == value
    add(is_given and "PUBLIC" or "PRIVATE", value)
    next_given = next_given + (is_given and 1 or 0)
  end
  for at = next_given, #given do
    add("INTERFACE", given[at])
  end
  return groups
end

---@param project CMakeProject
---@param target Resolved
---@param draft Draft
local function write(project, target, draft)
  local text, head = project.text, { draft.name }
  head[2] = draft.kind ~= "executable" and draft.kind:upper() or nil
  local is_part = draft.kind == "object" and draft.name ~= project:name_of(target)
  head[#head + 1] = (target.default == false or is_part) and draft.kind ~= "interface" and "EXCLUDE_FROM_ALL" or nil
  text:call(declaration(draft.kind), head, { draft.sources[1] and draft.sources })
  for _, command in ipairs(COMMANDS) do
    local groups = scoped(draft.own[command[1]] or {}, draft.given[command[1]] or {})
    if groups[1] then
      text:call(command[2], { draft.name, command[3] }, groups)
    end
  end
  local properties = list.map(list.keys(draft.properties), function(name)
    return { name, draft.properties[name] }
  end)
  if properties[1] then
    text:call("set_target_properties", { draft.name, "PROPERTIES" }, properties)
  end
  local needed = list.join(target.waits_for, { target.version_script })
  for _, unit in ipairs(draft.units) do
    list.extend(needed, unit.originals)
  end
  for _, node in ipairs(is_part and {} or closure.companions(target)) do
    list.extend(needed, resolve.files(node))
  end
  project:wait_for(draft.name, needed)
end

---@param project CMakeProject
---@param target Resolved
---@param name string
---@param kind string
---@param units Unit[]
---@return Draft
local function draft_of(project, target, name, kind, units)
  local draft = { name = name, kind = kind, units = units, sources = {}, properties = {}, own = {}, given = {} }
  for _, unit in ipairs(units) do
    list.extend(draft.sources, project:sources(unit))
    for _, object in ipairs(kind == "object" and unit.objects or {}) do
      project.objects[object] = Text.objects_of(name)
    end
  end
  if units[1] then
    draft.own = compiling.units(project.context, target, units, draft.properties)
  end
  return draft
end

---CMake sets architectures for a whole target, so each source group becomes an object library.
---@param target Resolved
---@param keeps_own boolean whether the sources outside groups are left to the target
---@return any[][] parts the units of each object library
---@return any[] inline those that are left
function targets.parts(target, keeps_own)
  local parts, inline = {}, {}
  local by_settings = { [target.settings] = keeps_own and inline or nil }
  for _, unit in ipairs(target.units) do
    if not by_settings[unit.settings] then
      by_settings[unit.settings] = {}
      list.push(parts, by_settings[unit.settings])
    end
    list.push(by_settings[unit.settings], unit)
  end
  return parts, inline
end

---@param project CMakeProject
---@param target Resolved
---@return Unit[] those left for the target itself
local function write_parts(project, target)
  local parts, inline = targets.parts(target, not target.products[2])
  for number, units in ipairs(parts) do
    write(project, target, draft_of(project, target, project:name_of(target) .. ".part" .. number, "object", units))
  end
  return inline
end

---The objects among `files` that other CMake targets compile.
---@param project CMakeProject
---@param draft Draft
---@param files string[]
---@return string[]
local function foreign_objects(project, draft, files)
  return list.unique(list.map(files, function(file)
    return project.objects[file] ~= Text.objects_of(draft.name) and project.objects[file]
  end))
end

---The project's libraries in `line`. One that `is_open` refuses passes on nothing for compiling.
---@param project CMakeProject
---@param draft Draft
---@param line LinkLine
---@param is_open fun(name: string): any
---@return string[]
local function libraries_of(project, draft, line, is_open)
  local names = list.map(line.inputs, function(file)
    local name = project.products[file]
    return name and name ~= draft.name and (is_open(name) and name or Text.under("LINK_ONLY", { name }))
  end)
  return list.extend(names, usage.libraries(project.context, line))
end

---Whether all that a library passes on is among `settings` anyway.
---@param passed_on Settings
---@param settings Settings
---@return boolean
function targets.agrees(passed_on, settings)
  for _, key in ipairs(FOR_COMPILING) do
    local present = list.set(settings[key])
    for _, value in ipairs(passed_on[key]) do
      if not present[value] then
        return false
      end
    end
  end
  return true
end

---CMake gives its device link the target's libraries and their folders, but none of its link flags.
---@param link DeviceLink
---@return string[] files with relocatable code that it must be told of
local function unseen_by_cmake(link)
  local seen = {}
  for _, lib in ipairs(link.libs) do
    if link.thin[lib.file] then
      Text.refuse(lib.file, "a device link, which cannot read a thin archive")
    end
    seen[lib.file or ""] = not lib.is_system
  end
  return list.filter(link.prebuilt, function(file)
    if not file:find("%.[ao]$") then
      Text.refuse(file, "a device link, whose inputs must end in .a or .o")
    end
    return not seen[file]
  end)
end

---@param project CMakeProject
---@param target Resolved
---@param draft Draft
---@return string[] link options
local function set_device_link(project, target, draft)
  local link, context = assert(target.dlink), project.context
  -- One property serves compiling and linking. Under LTO, compiling has turned it off.
  local flags = draft.properties.CUDA_ARCHITECTURES == "OFF" and context.cuda.arch_flags(link.images)
    or compiling.architectures(context, draft.properties, link.images)
  local bare = setmetatable({ images = {} }, { __index = link })
  list.extend(flags, context.cuda.cmake.device_link_flags(context, target, bare))
  list.extend(flags, unseen_by_cmake(link))
  return { Text.under("DEVICE_LINK", usage.options(flags)) }
end

---@param project CMakeProject
---@param target Resolved
---@param product Product
---@param draft Draft
local function set_linking(project, target, product, draft)
  local line, properties = assert(product.link_line), draft.properties
  list.extend(draft.sources, foreign_objects(project, draft, line.inputs))
  draft.own.libraries = libraries_of(project, draft, line, function(name)
    return targets.agrees(project.passed_on[name], target.settings)
  end)
  local options, rpath = usage.link_options(line)
  draft.own.lib_dirs, draft.own.link_options = list.map(line.lib_dirs, Text.check), options
  if target.version_script then
    local flags = { "-Xlinker", "--version-script=" .. target.version_script }
    list.push(draft.own.link_options, Text.under("HOST_LINK", usage.options(flags)))
    properties.LINK_DEPENDS = target.version_script
  end
  properties.BUILD_RPATH = rpath[1] and table.concat(list.map(rpath, Text.check), ";")
  if target.install then
    local _, installed = usage.link_options(layout.line(project.context, target))
    properties.INSTALL_RPATH = installed[1] and table.concat(list.map(installed, Text.check), ";")
  end
  properties.LINKER_LANGUAGE = line.compiler == project.context:host().cxx and "CXX" or "C"
  properties.CUDA_RESOLVE_DEVICE_SYMBOLS = line.cudart and "OFF"
  properties.CUDA_RUNTIME_LIBRARY = line.cudart and "None"
end

---@param product Product
---@param draft { name: string, properties: table<string, string?> }
function targets.set_file_name(product, draft)
  local file, properties = path.base(product.path), draft.properties
  local stem = file:match("^lib(.+)%.[as]o?$")
  if product.link then
    stem = path.base(product.link):match("^lib(.+)%.so$")
    local version = file:sub(1, #stem + 7) == "lib" .. stem .. ".so." and file:sub(#stem + 8)
    properties.SOVERSION = version or Text.refuse(file, "a soname that is not libNAME.so.VERSION")
  elseif product.kind == "executable" then
    -- CMake's Ninja files make a target of each program's name, which must not be one of CMake's own.
    stem = RESERVED[file] and "../bin/" .. file or file
  elseif not stem then
    stem, properties.PREFIX = file:match("^(.+)%.so$"), ""
  end
  properties.OUTPUT_NAME = stem ~= draft.name and Text.check(stem) or nil
end

---@param project CMakeProject
---@param target Resolved
---@param product Product?
---@param draft Draft
local function set_interface(project, target, product, draft)
  local given = interface.of(project.context, target, product)
  local options = usage.compile_options(project.context, given.settings)
  draft.given = compiling.lists(project.context, given.settings, given.uses_cuda, options)
  draft.given.libraries = list.join(
    foreign_objects(project, draft, given.line.inputs),
    libraries_of(project, draft, given.line, function(name)
      return targets.agrees(project.passed_on[name], given.settings)
    end)
  )
  draft.given.lib_dirs, draft.given.link_options = given.line.lib_dirs, usage.link_options(given.line)
  project.passed_on[draft.name] = given.settings
end

---@param project CMakeProject
---@param target Resolved
---@param product Product
---@param draft Draft
local function set_product(project, target, product, draft)
  project.products[product.path], project.makers[product.path] = draft.name, draft.name
  if product.link then
    project.products[product.link] = draft.name
  end
  targets.set_file_name(product, draft)
  if product.link_line then
    set_linking(project, target, product, draft)
  else
    for _, holder in ipairs(closure.holders(target)) do
      list.extend(draft.sources, foreign_objects(project, draft, holder.objects))
    end
    draft.properties.LINKER_LANGUAGE = not draft.units[1] and "CXX" or nil
  end
  if target.dlink and (product.link_line or target.device_link) then
    draft.properties.CUDA_RESOLVE_DEVICE_SYMBOLS = "ON"
    draft.own.link_options = list.join(draft.own.link_options, set_device_link(project, target, draft))
    draft.properties.POSITION_INDEPENDENT_CODE = "ON"
  end
end

---@param project CMakeProject
---@param target Resolved
function targets.write(project, target)
  local inline, name = write_parts(project, target), project:name_of(target)
  for number = 1, math.max(#target.products, 1) do
    local product = target.products[number]
    local kind = product and product.kind or inline[1] and "object" or "interface"
    local draft = draft_of(project, target, number > 1 and name .. "_" .. kind or name, kind, inline)
    if product then
      set_product(project, target, product, draft)
    end
    if kind ~= "executable" and kind ~= "module" then
      set_interface(project, target, product, draft)
    end
    write(project, target, draft)
    local alias = project.context.description.project.name .. "::" .. target.name .. draft.name:sub(#name + 1)
    project.text:call(declaration(kind), { alias, "ALIAS", draft.name })
  end
end

return targets
