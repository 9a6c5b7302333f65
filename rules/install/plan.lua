-- What `cubuild install` builds and copies. The list of copies is saved for gen/cli/install.c.
local actions = require "rules.actions"
local closure = require "rules.closure"
local cmake_package = require "rules.install.cmake_package"
local cross = require "rules.cross"
local device_link = require "rules.device_link"
local fail = require "lua.fail"
local fetch_folders = require "rules.fetch.folders"
local host = require "rules.host"
local interface = require "rules.interface"
local layout = require "rules.install.layout"
local link = require "rules.link"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local pkg_config = require "rules.install.pkg_config"
local products = require "rules.packages.products"
local programs = require "rules.programs"
local resolve = require "rules.resolve"
local sharing = require "rules.matrix.sharing"
local sources = require "rules.sources"

local install = {}

---The graph's name for all that must be built first. No description can give a target this name.
local TARGET = "install/files"
---The saved list starts with this. Each field of it ends in a zero byte.
local FORMAT = "cubuild install list 1"

---One way to link an installed library.
---@class Export: Interface
---@field name string
---@field target Resolved
---@field product Product? none for a library of headers
---@field libraries Export[] the other installed libraries that it links, in order

---@class Installation
---@field targets Resolved[] those with install = true, and those that they cannot do without
---@field exports Export[]
---@field header_folders string[] whose headers go to include/
---@field is_header_folder table<string, true>
---@field destinations table<string, string> for each product's file, its path under the prefix
---@field bundled string[] the archives and objects of CMake projects that the libraries' users must link
---@field problem string? why no package can describe the libraries
---@field device_links table<Product, DeviceLink> the one that each rdc archive is given

---In any other folder, only files with a header's extension are headers.
---@param folder string
---@return boolean
function install.is_all_headers(folder)
  return path.base(folder) == "include"
end

---@param context Context
---@param target Resolved
---@return Export[]
local function exports_of(context, target)
  local exports = {}
  for number = 1, target.call == "library" and math.max(#target.products, 1) or 0 do
    local product = target.products[number]
    if not (product and product.kind == "module") then
      local export = interface.of(context, target, product) --[[@as Export]]
      export.target, export.product = target, product
      export.name = number > 1 and target.name .. "_" .. product.kind or target.name
      list.push(exports, export)
    end
  end
  return exports
end

---The files of a cmake_project are in the build folder, which an installed package must outlive.
---@param context Context
---@param installation Installation
local function bundle_projects(context, installation)
  local taken, project = {}, context.description.project.name
  for _, export in ipairs(installation.exports) do
    for _, lib in ipairs(export.line.libs) do
      local maker = products.maker(context, lib)
      if maker and not lib.file:find("%.[ao]$") then
        local problem = "the users of '%s' would need the shared library %s of the cmake_project '%s'; make it static"
        installation.problem = problem:format(export.target.name, path.base(lib.file), maker)
      elseif maker and not installation.destinations[lib.file] then
        local stem, extension = lib.file:match("([^/]*)(%.[ao])$")
        installation.destinations[lib.file] = ("lib/%s/%s%s"):format(project, list.claim_name(taken, stem), extension)
        list.push(installation.bundled, lib.file)
      end
    end
  end
end

---@param context Context
---@return Installation
function install.choose(context)
  local wanted, by_file, exports, owners = {}, {}, {}, {}
  for _, target in ipairs(context.targets) do
    wanted[target] = target.install or nil
    for _, product in ipairs(target.products) do
      owners[product.link or product.path] = target
    end
  end
  -- Dependants come first here, so each target is marked before it is looked at.
  for _, target in ipairs(list.reversed(context.targets)) do
    for _, node in ipairs(wanted[target] and closure.loaded(target) or {}) do
      wanted[node] = true
    end
    for _, export in ipairs(wanted[target] and list.reversed(exports_of(context, target)) or {}) do
      table.insert(exports, 1, export)
      by_file[export.product and (export.product.link or export.product.path) or export] = export
      for _, file in ipairs(export.line.inputs) do
        if not owners[file] then
          local problem = "'%s' cannot be installed: its users would need loose objects; use a static library"
          fail.at(target.where, problem, target.name)
        end
        wanted[owners[file]] = true
      end
    end
  end

  local folders = {}
  for _, export in ipairs(exports) do
    export.libraries = list.map(export.line.inputs, function(file)
      return by_file[file] ~= export and by_file[file]
    end)
    for _, folder in ipairs(list.join(export.settings.includes, export.settings.system_includes)) do
      local is_ours = path.under(context.root, folder .. "/")
        or path.under(context.build_dir, folder)
        or path.under(sharing.root(context) or context.build_dir, folder)
        or fetch_folders.relative(context, folder)
      folders[#folders + 1] = is_ours and not cross.on_target(context:cross(), folder) and folder or nil
    end
  end
  local targets = list.filter(context.targets, function(target)
    return wanted[target]
  end)
  local destinations = {}
  for _, target in ipairs(targets) do
    for _, product in ipairs(target.products) do
      destinations[product.path] = path.resolve(layout.folder(context, target), path.base(product.path)):sub(2)
    end
  end
  folders = list.unique(folders)
  local installation = {
    targets = targets,
    exports = exports,
    header_folders = folders,
    is_header_folder = list.set(folders),
    destinations = destinations,
    device_links = {},
    bundled = {},
  }
  bundle_projects(context, installation)
  return installation
end

---nvlink skips the objects that a device link names in one section, and their functions could then
---not be called from other device code.
---@param context Context
---@param target Resolved
---@param object string a device link
---@return string copy without that section
local function hidden_from_nvlink(context, target, object)
  local beside_ar = host.ar(context:host()).path:gsub("ar$", "objcopy")
  local objcopy = programs.find(beside_ar, context.root)
    or programs.find("objcopy", context.root)
    or fail.at(target.where, "installing relocatable device code needs objcopy, which is not on PATH")
  local copy = target.object_dir .. "/" .. target.name .. ".optional-dlink.o"
  actions.add(context, {
    kind = "command",
    verb = "OBJCOPY",
    owner = target.name,
    arguments = { objcopy, "--rename-section", "__nv_module_id=.rodata", native.INPUTS, native.OUTPUT },
    inputs = { object },
    outputs = { copy },
  })
  return copy
end

---An archive of relocatable code gets its device link as one more member. A C++ program's link
---takes that member; a program that does its own device link has no use for it, and leaves it.
---@param context Context
---@param installation Installation
---@param target Resolved
---@param product Product
---@return string file to install
local function linkable_archive(context, installation, target, product)
  if target.device_link or not interface.holds_rdc(target) then
    return product.path
  end
  local dlink = target.dlink
  if not dlink then
    dlink = assert(device_link.plan(context, target))
    device_link.add(context, target, dlink, "object")
  end
  installation.device_links[product] = dlink
  local ar, objects = host.ar(context:host()), {}
  for _, holder in ipairs(closure.holders(target)) do
    list.extend(objects, holder.objects)
  end
  local archive = target.object_dir .. "/" .. path.base(product.path)
  actions.add(context, {
    kind = "archive",
    verb = "AR",
    owner = target.name,
    arguments = list.join({ ar.path }, ar.flags, { "qcsD", native.OUTPUT, native.INPUTS }),
    inputs = list.push(objects, hidden_from_nvlink(context, target, dlink.object)),
    outputs = { archive },
  })
  return archive
end

---Adds what only installing needs to the graph, and saves the list.
---@param context Context
function install.plan(context)
  local chosen, built = install.choose(context), {}
  local fields = { FORMAT, table.concat(list.keys(sources.HEADERS), " ") }
  for _, target in ipairs(chosen.targets) do
    for _, product in ipairs(target.products) do
      local file = product.kind == "static" and linkable_archive(context, chosen, target, product)
        or product.link_line and link.moved(context, target, product, layout.line(context, target), "installed")
        or product.path
      local destination = chosen.destinations[product.path]
      local is_data = product.kind == "static" or product.kind == "device_code"
      local refusal = products.why_unloadable(context, target, product.link_line)
      list.extend(fields, refusal and { "refusal", refusal, "" })
      list.push(built, file)
      list.push(fields, is_data and "file" or "program", file, destination)
      if product.link then
        local name = path.resolve(layout.folder(context, target), path.base(product.link)):sub(2)
        list.push(fields, "link", path.base(product.path), name)
      end
    end
    for _, node in ipairs(closure.visible(target)) do
      list.extend(built, closure.role(node) == "generate" and resolve.files(node) or nil)
    end
  end
  for _, file in ipairs(chosen.bundled) do
    list.push(fields, "file", file, chosen.destinations[file])
  end
  if chosen.problem then
    native.note("cubuild: warning: no usable CMake package or pkg-config file is installed: " .. chosen.problem)
  end
  for _, folder in ipairs(chosen.header_folders) do
    list.push(fields, install.is_all_headers(folder) and "folder" or "headers", folder, "include")
  end
  for _, package in ipairs(chosen.exports[1] and { pkg_config, cmake_package } or {}) do
    local texts = package.files(context, chosen)
    for _, destination in ipairs(list.keys(texts)) do
      list.push(fields, "text", texts[destination], destination)
    end
  end
  if chosen.targets[1] then
    native.target(TARGET, false, list.unique(built))
  end
  native.write(context.build_dir .. "/.cubuild/install", table.concat(fields, "\0") .. "\0")
end

return install
