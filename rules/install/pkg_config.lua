-- A pkg-config file for each installed library, and one for the project. They can be moved with
-- the prefix.
local cross = require "rules.cross"
local list = require "lua.list"
local path = require "lua.path"
local toolkit = require "rules.toolkit"

local pkg_config = {}

local TEMPLATE = [[
# Written by cubuild.
prefix=${pcfiledir}/../..
libdir=${prefix}/lib
includedir=${prefix}/include

Name: %s
Description: %s
Version: %s
]]

---@param word string
---@return string
local function escape(word)
  return (word:gsub("[%s\\'\"#{}]", "\\%0"))
end

---A flag without the sysroot. pkg-config puts its user's sysroot into -I and -L, but into no other path.
---@param context Context
---@param flag string
---@return string
local function for_target(context, flag)
  local option, name = flag:match("^(%-?[IL]?)(/.*)")
  local on_target = name and cross.on_target(context:cross(), name)
  return on_target and (option == "" and "${pc_sysrootdir}" or option) .. escape(on_target) or escape(flag)
end

---@param context Context
---@param installation Installation
---@param export Export
---@return string[]
local function compile_flags(context, installation, export)
  local settings, flags = export.settings, {}
  local kit = export.uses_cuda and toolkit.host_includes(context:toolkit()) or {}
  for _, folder in ipairs(list.join(settings.includes, settings.system_includes, kit)) do
    list.push(flags, installation.is_header_folder[folder] and "-I${includedir}" or for_target(context, "-I" .. folder))
  end
  for _, define in ipairs(settings.defines) do
    list.push(flags, escape("-D" .. define))
  end
  return list.extend(list.unique(flags), list.map(settings.host_flags, escape))
end

---@param context Context
---@param installation Installation
---@param export Export
---@return string[]
local function link_flags(context, installation, export)
  local line, flags = export.line, { "-L${libdir}" }
  for _, library in ipairs(list.join({ export }, export.libraries)) do
    local product = library.product
    local file = product and path.base(product.link or product.path)
    -- Beside a shared library, -l would never find the archive.
    local is_hidden = product and product.kind == "static" and library.target.products[2]
    if file then
      local folder = path.folder("/" .. installation.destinations[product.path])
      local named = folder == "/lib" and "${libdir}" or "${prefix}" .. escape(folder)
      flags[#flags + 1] = not list.has(flags, "-L" .. named) and "-L" .. named or nil
      list.push(flags, is_hidden and named .. "/" .. escape(file) or escape("-l" .. file:match("^lib(.+)%.")))
    end
  end
  local rest = list.join(line.flags)
  for _, folder in ipairs(line.lib_dirs) do
    list.push(rest, "-L" .. folder)
  end
  for _, lib in ipairs(line.libs) do
    list.push(rest, lib.argument)
  end
  for _, folder in ipairs(line.rpath) do
    list.push(rest, "-Wl,-rpath," .. folder)
  end
  return list.extend(flags, list.map(rest, function(flag)
    local bundled = installation.destinations[flag]
    return bundled and "${prefix}/" .. escape(bundled) or for_target(context, flag)
  end))
end

---@param context Context
---@param installation Installation
---@return table<string, string> texts by their paths under the prefix
function pkg_config.files(context, installation)
  local project, texts, names = context.description.project, {}, {}
  local function add(name, description, ...)
    local head = TEMPLATE:format(name, description, project.version or "0")
    texts[("lib/pkgconfig/%s.pc"):format(name)] = head .. table.concat({ ... }, "\n") .. "\n"
  end
  if installation.problem then
    return texts
  end
  for _, export in ipairs(installation.exports) do
    add(
      export.name,
      ("The %s library of %s"):format(export.target.name, project.name),
      "Cflags: " .. table.concat(compile_flags(context, installation, export), " "),
      "Libs: " .. table.concat(link_flags(context, installation, export), " ")
    )
    names[#names + 1] = export.target.install and export.name == export.target.name and export.name or nil
  end
  if not texts[("lib/pkgconfig/%s.pc"):format(project.name)] then
    add(project.name, "All libraries of " .. project.name, "Requires: " .. table.concat(list.reversed(names), ", "))
  end
  return texts
end

return pkg_config
