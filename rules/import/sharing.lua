-- Moves each setting to where a person would write it: into `defaults`, a library's `public`, a
-- target or a source group. Every source keeps the settings that CMake compiles it with.
local flags = require "rules.import.flags"
local graph = require "rules.import.graph"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local quote = require "rules.quote"
local settings = require "rules.import.settings"
local sources = require "rules.sources"
local targets = require "rules.import.targets"
local trace = require "rules.import.trace"

local sharing = {}

---The headers under a folder, as #include names them. There are none to be had where links form a loop.
---@param folder string
---@return string[]
local function headers_in(folder)
  local ok, files = pcall(native.glob, folder, "**/*", true)
  return list.map(ok and files or {}, function(file)
    local is_header = sources.HEADERS[path.extension(file)] and not file:find("/CMakeFiles/", #folder, true)
    return is_header and path.under(folder, file)
  end)
end

---Drops the folders of CMake's build that have no header. Where two folders of a command have a
---header of one name, marks both as ordered.
---@param groups ImportedGroup[]
---@param project ImportedProject
local function examine_folders(groups, project)
  local headers, clashing, checked = {}, {}, {}
  for _, group in ipairs(groups) do
    local folders = {}
    group.items = list.filter(group.items, function(item)
      local folder = item.field:find("includes$") and item.words[1]
      if folder then
        headers[folder] = headers[folder] or headers_in(folder)
        list.push(folders, folder)
      end
      return not (folder and project:is_built(folder) and not headers[folder][1] and not folder:find("/_deps/"))
    end)
    local key, holders = table.concat(folders, "\0"), {}
    for _, folder in ipairs(checked[key] and {} or folders) do
      for _, name in ipairs(headers[folder]) do
        if holders[name] then
          clashing[folder], clashing[holders[name]] = true, true
        end
        holders[name] = folder
      end
    end
    checked[key] = true
  end
  for _, group in ipairs(groups) do
    for _, item in ipairs(group.items) do
      item.is_ordered = item.is_ordered or item.field:find("includes$") and clashing[item.words[1]]
    end
  end
end

---Lets C++ and CUDA sources share one `std`. For "gnu++17", cubuild gives nvcc c++17, as CMake does.
---@param groups ImportedGroup[]
---@param default string the number of the C++ compiler's own standard
local function unify_standards(groups, default)
  local used = {}
  for _, group in ipairs(groups) do
    for _, item in ipairs(settings.of_field(group.items, "std")) do
      used[item.words[1]] = true
    end
  end
  for _, group in ipairs(used["c++" .. default] and groups or {}) do
    if group.language == "c++" and not settings.of_field(group.items, "std")[1] then
      used["gnu++" .. default] = list.push(group.items, settings.item("std", "gnu++" .. default))
    end
  end
  for _, group in ipairs(groups) do
    group.items = list.map(group.items, function(item)
      local dialect = item.field == "std" and group.language == "cuda" and item.words[1]:gsub("^c", "gnu")
      return used[dialect] and settings.item("std", dialect) or item
    end)
  end
end

---Makes public what CMake's libraries pass on, if all the sources that would then get it have it.
---@param project ImportedProject
local function choose_public(project)
  local offers = {}
  for _, target in ipairs(project.targets) do
    local properties, offer = target.call == "library" and target.properties or {}, {}
    for _, folder in ipairs(trace.plain_items(properties.INTERFACE_INCLUDE_DIRECTORIES)) do
      folder = path.resolve(project.build.source, folder)
      if folder ~= "/usr/include" and not project:is_toolkit(folder) then
        list.push(offer, settings.item("includes", folder), settings.item("system_includes", folder))
      end
    end
    for _, define in ipairs(trace.plain_items(properties.INTERFACE_COMPILE_DEFINITIONS)) do
      list.push(offer, settings.item("defines", define))
    end
    offers[target] = { items = offer, is_tried = false }
  end
  for _, target in ipairs(project.targets) do
    local keys = settings.keys(list.filter(settings.shared(target.groups), function(item)
      return not item.is_ordered
    end))
    for _, node in ipairs(target.groups[1] and list.join({ target }, graph.visible(target)) or {}) do
      local offer = offers[node] or { items = {} }
      offer.is_tried, offer.items = true, list.filter(offer.items, function(item)
        -- A dependant that has the folder as a system folder keeps that, and the compiler ignores the -I.
        return keys[item.key] or node ~= target and keys[settings.item("system_" .. item.field, item.words[1]).key]
      end)
    end
  end
  for target, offer in pairs(offers) do
    list.extend(target.public, list.filter(offer.items, function(item)
      -- Only a source that gets a folder shows whether it is a system folder.
      return offer.is_tried or item.field ~= "system_includes"
    end))
  end
end

---Takes out of a target's groups what its dependencies give them.
---@param target ImportedTarget
local function drop_inherited(target)
  local given, nodes = list.join(target.public), graph.visible(target)
  local supplied = graph.supplied(target, nodes)
  for _, node in ipairs(list.filter(nodes, graph.is_target)) do
    list.extend(given, node.public)
    -- What a library of the project passes on need not come from a package too.
    for _, name in ipairs { "INTERFACE_COMPILE_DEFINITIONS", "INTERFACE_INCLUDE_DIRECTORIES" } do
      for _, value in ipairs(trace.plain_items(node.properties[name])) do
        supplied[value] = nil
      end
    end
  end
  local keys, has_openmp = settings.keys(given), list.has(nodes, "openmp")
  for _, group in ipairs(target.groups) do
    group.items = list.filter(group.items, function(item)
      local value = item.words[1]
      return not (keys[item.key] or item.is_inherited and supplied[value] or has_openmp and value == "-fopenmp")
    end)
  end
end

---@param groups ImportedGroup[]
---@param wanted fun(item: Item): any
---@return Item[] the wanted items that the groups shared, and no longer have
local function take_shared(groups, wanted)
  local is_blocked = {}
  local shared = list.filter(settings.shared(groups), function(item)
    is_blocked[item.field] = is_blocked[item.field] or item.is_ordered and not wanted(item)
    return wanted(item) and not (item.is_ordered and is_blocked[item.field])
  end)
  for _, group in ipairs(groups) do
    group.items = settings.without(group.items, shared)
  end
  return shared
end

---Takes the architectures that most CUDA sources have, since a target can name its own. Device code
---is linked for the list of the program, so none are taken if relocatable code has another.
---@param groups ImportedGroup[]
---@return Item[]
local function take_usual_arch(groups)
  local counts, usual = {}, nil
  local cuda = list.filter(groups, function(group)
    return group.language == "cuda"
  end)
  for _, group in ipairs(cuda) do
    local item = settings.of_field(group.items, "arch")[1]
    if not item then
      return {}
    end
    counts[item.key] = (counts[item.key] or 0) + 1
    usual = usual and counts[usual.key] >= counts[item.key] and usual or item
  end
  for _, group in ipairs(cuda) do
    local keys = settings.keys(group.items)
    if not keys[usual.key] and (keys[settings.item("rdc", true).key] or keys[settings.item("lto", true).key]) then
      return {}
    end
  end
  for _, group in ipairs(cuda) do
    group.items = settings.without(group.items, { usual })
  end
  return { usual }
end

---Takes what the project added to the flags of its build type, as far as every source has it.
---@param project ImportedProject
---@param groups ImportedGroup[]
---@return Item[]
local function take_profile(project, groups)
  local build, added = project.build, {}
  for name, language in pairs(targets.LANGUAGES) do
    local words = flags.without_build_type(quote.words(build.trace.properties[""][name]) or {}, build.build_type)
    list.extend(added, flags.sort(words, language, (build.compilers[name] or {}).id, build.folder))
  end
  local keys = settings.keys(added)
  local shared = settings.shared(list.map(groups, function(group)
    local items = list.filter(group.items, function(item)
      return keys[item.key]
    end)
    return { language = group.language, items = items }
  end))
  for _, group in ipairs(groups) do
    group.items = settings.without(group.items, shared)
  end
  return shared
end

---Whether an item that all sources have belongs in `defaults`.
---@param project ImportedProject
---@param item Item
---@return boolean
local function is_default(project, item)
  local users = list.filter(project.targets, function(target)
    return list.find(target.groups, function(group)
      return settings.bears_on(item.field, group)
    end)
  end)
  -- A profile comes after `defaults`, and would override this.
  local overrides_profile = item.is_ordered and item.words[1]:find("^%-O")
  return (item.field:find("std$") or users[2] and item.field ~= "language") and not overrides_profile or false
end

---@param project ImportedProject
function sharing.arrange(project)
  local groups = {}
  for _, target in ipairs(project.targets) do
    list.extend(groups, target.groups)
  end
  examine_folders(groups, project)
  unify_standards(groups, project.build.trace.properties[""].CXX_STANDARD)
  choose_public(project)
  for _, target in ipairs(project.targets) do
    drop_inherited(target)
  end
  project.profile = settings.with_host_flags(take_profile(project, groups), groups)
  local arch = take_usual_arch(groups)
  project.defaults = take_shared(groups, function(item)
    return is_default(project, item)
  end)
  project.defaults = settings.with_host_flags(list.join(arch, project.defaults), groups)
  for _, target in ipairs(project.targets) do
    local own = take_shared(target.groups, function(item)
      return item.field ~= "language"
    end)
    target.items = list.join(settings.with_host_flags(own, target.groups), target.items)
    for _, group in ipairs(target.groups) do
      group.items = settings.with_host_flags(group.items, { group })
    end
  end
end

return sharing
