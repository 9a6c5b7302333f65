-- The install rules, and the package that find_package(PROJECT) reads.
local Text = require "rules.cmake.text"
local Variant = require "rules.cmake.portable.variant"
local architectures = require "rules.cmake.portable.architectures"
local closure = require "rules.closure"
local cmake_package = require "rules.install.cmake_package"
local code = require "rules.cmake.portable.device_code"
local custom = require "rules.cmake.custom"
local headers = require "rules.cmake.headers"
local joint_link = require "rules.install.joint_link"
local link = require "rules.link"
local linking = require "rules.cmake.portable.linking"
local list = require "lua.list"
local path = require "lua.path"
local portable = require "rules.cmake.portable.resolve"
local usage = require "rules.cmake.usage"

local install = {}

local RDC_PROPERTIES = [[
set_target_properties(%s PROPERTIES
  CUBUILD_RDC_ARCHIVES "%s"
  CUBUILD_RDC_FLAGS "%s")]]

local ADD_MEMBER =
  'execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[%s]] rsD "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/%s" [[%s]])'

---@param node Node
---@return boolean
local function is_exported(node)
  return node.call == "library" and closure.role(node) ~= "module"
end

---The targets with `install`, and the libraries and packages that they cannot do without.
---@param declared Declared[]
---@return table<Node, true>
function install.choose(declared)
  local wanted = {}
  for _, target in ipairs(list.reversed(declared)) do
    wanted[target] = wanted[target] or target.install and true
    local is_linked = wanted[target] and is_exported(target)
    local hides = is_linked and closure.is_shared(target) and not target.kind[2]
    local linked = is_linked and closure.linked(hides and { deps = target.deps } or target) or {}
    for _, node in
      ipairs(linked --[[@as Declared[] ]])
    do
      wanted[node] = wanted[node] or closure.role(node) == "static" or not node.sources or nil
    end
    for _, node in ipairs(wanted[target] and closure.loaded(target) or {}) do
      wanted[node] = true
    end
  end
  return wanted
end

---Gives an installed rdc archive its own device link as one more member, as rules/install/plan.lua does.
---@param variant Variant
---@param target OpenTarget
---@param name string
---@param file string the archive's path under the prefix
---@return string? part of the package
---@return boolean? shares whether the device link takes in other archives
local function add_device_link(variant, target, name, file)
  local dlink = not target.device_link and portable.device_link(variant, target)
  if not dlink then
    return nil
  end
  local library = setmetatable({ kind = { "static" }, cmake_name = name }, { __index = target })
  dlink = setmetatable(
    { members = list.join(dlink.members, { target.has_rdc and library or nil }) },
    { __index = dlink }
  )
  local object, archives =
    ("%s/obj/%s.optional-dlink.o"):format(Variant.BINARY_DIR, name), code.archives(library, dlink)
  local gencode = architectures.flags(variant, target.link_archs, "fatbin")
  local nvcc = code.nvcc(variant, list.join({ gencode }, linking.device_flags(variant, target, dlink)))
  variant:block(function(text)
    text:line("# The installed archive gets its own device link as one more member, for programs that do none.")
    custom.write_command(text, {
      outputs = { object },
      command = list.join({ nvcc, "-dlink", "-Xcompiler=-fPIC", "-o", object }, archives),
      next_command = { Text.variable("CMAKE_OBJCOPY"), "--rename-section", "__nv_module_id=.rodata", object },
      reads = archives,
      folder = Variant.BINARY_DIR,
    })
    text:call("add_custom_target", { name .. ".dlink", "ALL" }, { { "DEPENDS", object } })
    text:call("install", { "CODE" }, { { ADD_MEMBER:format(Text.variable("CMAKE_AR"), file, object) } })
  end)
  local paths = list.map(list.join({ library }, closure.inside(target)), function(node)
    local product = closure.role(node) == "static"
      and list.find(node.products, function(each)
        return each.kind == "static"
      end)
    return product
      and list.has(archives, ("$<TARGET_FILE:%s>"):format(node.cmake_name))
      and "${CMAKE_CURRENT_LIST_DIR}/../../.."
        .. linking.installed_folder(variant, node)
        .. "/"
        .. path.base(product.path)
  end)
  local imported = variant.context.description.project.name .. "::" .. target.name .. name:sub(#target.cmake_name + 1)
  return RDC_PROPERTIES:format(imported, table.concat(paths, ";"), gencode .. (dlink.lto and ";-dlto" or "")),
    paths[2] ~= nil
end

---@param variant Variant
---@param target OpenTarget
---@param package string[]|{ shares: boolean? } receives parts of the package
local function install_target(variant, target, package)
  local folder, export = linking.installed_folder(variant, target):sub(2):gsub("^$", "."), variant:own_name("targets")
  if target.call == "device_code" then
    variant:call("install", { "FILES", target.products[1].path, "DESTINATION", folder })
    return
  elseif closure.role(target) == "object" or not target.products[1] and closure.holders(target)[2] then
    variant:refuse(target.where, "install '%s': its users would need loose objects; use a static library", target.name)
  end
  for number = 1, math.max(#target.products, 1) do
    local product = target.products[number]
    local suffix = number > 1 and "_" .. product.kind or ""
    local name, kind = target.cmake_name .. suffix, product and product.kind
    variant:properties(name, { EXPORT_NAME = target.cmake_name ~= target.name and target.name .. suffix or nil })
    variant:call("install", { "TARGETS", name }, {
      list.join(kind ~= "module" and { "EXPORT", export } or nil, { "DESTINATION", folder }),
      is_exported(target) and target.passed_on.includes[1] and { "INCLUDES", "DESTINATION", "include" } or nil,
    })
    if kind == "static" then
      local part, shares = add_device_link(variant, target, name, folder .. "/" .. path.base(product.path))
      package[#package + 1], package.shares = part, package.shares or shares
    end
  end
end

---@param variant Variant
---@param installed OpenTarget[]
local function install_headers(variant, installed)
  local folders = {}
  for _, target in ipairs(installed) do
    local given = target.passed_on or {}
    list.extend(folders, list.join(given.includes, given.system_includes))
  end
  for _, folder in ipairs(list.unique(folders)) do
    if Variant.is_own(variant:path(folder)) then
      variant:block(function(text)
        headers.install(text, variant.context, folder, variant:path(folder))
      end)
    end
  end
end

---Adds the code that finds `node` again. A function's definition starts with its comment, and is a part
---of its own, so that the package has it once.
---@param parts string[]
---@param node Package
local function add_finding(parts, node)
  local calls = {}
  for _, text in ipairs(node.again or {}) do
    if not text:find("^#") then
      list.push(calls, text)
    elseif not list.has(parts, text) then
      list.push(parts, text)
    end
  end
  parts[#parts + 1] = calls[1] and table.concat(calls, "\n"):gsub("%${(CMAKE_CURRENT_SOURCE_DIR)}", "@%1@")
end

---The parts of the package that find what its targets link.
---@param variant Variant
---@param installed OpenTarget[]
---@return string[]
local function finding(variant, installed)
  local parts, seen, uses_cuda = {}, {}, nil
  for _, target in ipairs(list.filter(installed, is_exported)) do
    uses_cuda = uses_cuda or target.uses_cuda
    for _, node in
      ipairs(link.nodes(target) --[[@as Package[] ]])
    do
      uses_cuda = uses_cuda or node.uses_cuda
      if node.call == "cmake_project" and variant.installed[node] then
        variant:refuse(
          target.where,
          "install '%s', whose users would need the cmake_project '%s'",
          target.name,
          node.name
        )
      elseif variant.installed[node] and not seen[node] then
        seen[node] = true
        add_finding(parts, node)
      end
    end
  end
  local toolkit = uses_cuda
    and table.concat({ cmake_package.FIND_THREADS, usage.finding_toolkit("find_dependency(CUDAToolkit)") }, "\n")
  return list.join(
    { "cmake_policy(VERSION 3.19...3.25)\ninclude(CMakeFindDependencyMacro)" },
    { toolkit or nil },
    parts
  )
end

---@param variant Variant
function install.write(variant)
  local context, after = variant.context, {}
  local project = context.description.project
  local installed = list.filter(context.targets --[[@as OpenTarget[] ]], function(target)
    return variant.installed[target]
  end)
  if not installed[1] then
    return
  end
  variant:gap("install")
  for _, target in ipairs(installed) do
    variant.where = target.where
    install_target(variant, target, after)
  end
  install_headers(variant, installed)
  if not list.find(installed, is_exported) then
    return
  end
  local folder, stem = "lib/cmake/" .. project.name, Variant.BINARY_DIR .. "/package/" .. project.name
  variant:gap("package")
  variant:call("install", { "EXPORT", variant:own_name("targets") }, {
    { "NAMESPACE", project.name .. "::", "FILE", project.name .. "Targets.cmake", "DESTINATION", folder },
  })
  local parts = list.push(
    finding(variant, installed),
    ('include("${CMAKE_CURRENT_LIST_DIR}/%sTargets.cmake")'):format(project.name)
  )
  variant:call("set", { "cubuild_package", "" })
  for _, part in ipairs(list.join(parts, after, { after.shares and joint_link.FUNCTIONS or nil })) do
    variant:lines(("string(APPEND cubuild_package [==[\n%s\n]==])"):format((part:gsub("\1(.-)\2", "@%1@"))))
  end
  variant:call(
    "file",
    { "CONFIGURE", "OUTPUT", stem .. "Config.cmake" },
    { { "CONTENT", Text.variable("cubuild_package"), "@ONLY" } }
  )
  if project.version then
    variant:lines("include(CMakePackageConfigHelpers)")
    variant:call("write_basic_package_version_file", { stem .. "ConfigVersion.cmake" }, {
      { "VERSION", project.version, "COMPATIBILITY", "SameMajorVersion" },
    })
  end
  variant:call("install", {}, {
    { "FILES", stem .. "Config.cmake", project.version and stem .. "ConfigVersion.cmake" },
    { "DESTINATION", folder },
  })
end

return install
