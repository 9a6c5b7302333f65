-- `cmake_project`: builds a CMake project while configuring. A link is planned from the files that it will read, and
-- a device link from the code in them, so those files must be there first.
local cmake = require "rules.packages.cmake"
local consumers = require "rules.packages.consumers"
local fail = require "lua.fail"
local fetch_folders = require "rules.fetch.folders"
local files = require "lua.files"
local handle = require "lua.handle"
local installed = require "rules.packages.installed"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local record = require "rules.packages.record"
local searched = require "rules.packages.searched"
local settings = require "lua.settings"
local toolchain = require "rules.packages.toolchain"

local project = {}

---CMake reads this after each project(). The project stays the top one, as its authors have tested it.
local HOOK = [=[
include_guard(GLOBAL)
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)
]=] .. consumers.SCRIPT .. [=[
cmake_policy(POP)
file(REMOVE "${CMAKE_BINARY_DIR}/cubuild/facts")
enable_language(C CXX ${CUBUILD_CUDA})
set(CMAKE_FIND_DEBUG_MODE ON)
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cubuild_add_consumers)
]=]

---@class Request
---@field no_cache boolean

---@class CMakeDependency: Node
---@field where Where
---@field source string
---@field options CMakeVariables?
---@field targets string[]
---@field scope Scope
---@field is_looked_for boolean? another project looks for it, so it must be installed
---@field built BuiltProject?

---@class BuiltProject
---@field usage PackageUsage? none when the installed packages have to be asked
---@field prefix string? where it is installed
---@field edition string another after each build

---One build of a project.
---@class ProjectBuild
---@field node CMakeDependency
---@field command CMakeCommand
---@field folder string

---@param sources string[]
---@return boolean uses, boolean has_flags it has flags for its users' CUDA sources, whether it enables CUDA or not
local function scan_for_cuda(sources)
  local uses, has_flags = false, false
  for _, file in ipairs(sources) do
    local text = (file:find("/CMakeLists%.txt$") or file:find("%.cmake$")) and native.read(file) or ""
    uses = uses or text:find("CUDA", 1, true) ~= nil
    has_flags = has_flags or text:find("COMPILE_LANG[%w_]*:[%w,]*CUDA") ~= nil
  end
  return uses, has_flags
end

---The prefixes in which a project looks for its dependencies, and the variables that lead it to them.
---@param node CMakeDependency
---@return string[] prefixes, CMakeVariables variables, string[] editions
local function dependencies_of(node)
  local prefixes, variables, editions = {}, {}, {}
  for _, other in ipairs(node.deps) do
    if other.call == "cmake_project" then
      ---@cast other CMakeDependency
      local inner_prefixes, inner_variables = dependencies_of(other)
      list.extend(list.push(prefixes, other.built.prefix), inner_prefixes)
      list.push(editions, other.built.edition)
      for name, value in pairs(inner_variables) do
        variables[name] = value
      end
    else
      ---@cast other Found
      list.extend(prefixes, other.prefixes)
      for name, value in pairs(other.options or {}) do
        variables[name] = value
      end
    end
  end
  return list.unique(prefixes), variables, editions
end

---@param context Context
---@param node CMakeDependency
---@param sources string[]
---@return CMakeCommand
local function command_for(context, node, sources)
  local prefixes, for_dependencies = dependencies_of(node)
  local uses_cuda, has_cuda_flags = scan_for_cuda(sources)
  local has_toolkit, kit = false, nil
  if uses_cuda or list.find(node.deps, function(other)
    return other.uses_cuda
  end) then
    has_toolkit, kit = pcall(context.toolkit, context)
  end
  local variables = toolchain.variables(context, prefixes, has_toolkit and kit or nil)
  local defaults = settings.merge(context:ambient(node.scope))
  if has_toolkit then
    toolchain.add_architectures(context, variables, (context:images(defaults)))
    variables.CMAKE_CUDA_RUNTIME_LIBRARY = defaults.cudart == "shared" and "Shared" or nil
    variables.CUBUILD_CUDA = has_cuda_flags and "CUDA" or nil
  end
  toolchain.add_profile(context, variables)
  for _, language in ipairs { "C", "CXX", "CUDA" } do
    variables["CMAKE_" .. language .. "_COMPILER_LAUNCHER"] = native.real_path("/proc/self/exe") .. ";launch"
  end
  -- The types of some libraries, such as Abseil, differ from one standard to the next.
  variables.CMAKE_CXX_STANDARD = defaults.std and defaults.std:match("%d%d$")
  variables.CMAKE_POSITION_INDEPENDENT_CODE, variables.BUILD_TESTING = true, false
  variables.CMAKE_INSTALL_LIBDIR, variables.CMAKE_EXPORT_NO_PACKAGE_REGISTRY = "lib", true
  variables.CMAKE_INSTALL_RPATH, variables.CMAKE_INSTALL_RPATH_USE_LINK_PATH = "$ORIGIN", true
  variables.CUBUILD_TARGETS = table.concat(node.targets, ";")
  local command, problem = cmake.command(context, variables, for_dependencies, node.options or {})
  return command or fail.at(node.where, "cannot build %s: %s", node.name, problem)
end

---What holds a project in the store of `fetch`, if anything does.
---@param context Context
---@param node CMakeDependency
---@return Fetched?
local function fetch_of(context, node)
  return list.find(fetch_folders.all(context), function(fetched)
    return not fetched.writable and path.under(fetched.dir, node.source .. "/")
  end)
end

---The folder to configure. Fetched sources are copied, since some projects write among them.
---@param context Context
---@param self ProjectBuild
---@return string
local function writable_source(context, self)
  local node, copy = self.node, self.folder .. "/source"
  local fetched = fetch_of(context, node)
  if not fetched then
    return node.source
  end
  if not native.kind(copy) then
    fetch_folders.copy(fetched, copy)
  end
  return copy .. node.source:sub(#fetched.dir + 1)
end

---Runs CMake's build or its installation.
---@param context Context
---@param self ProjectBuild
---@param arguments string[]
local function run_step(context, self, arguments)
  -- Installed headers get the present time, so that Ninja and Make see that they have changed.
  local environment = list.join(self.command.environment, { "CMAKE_INSTALL_ALWAYS=1" })
  list.push(environment, "MAKEFLAGS=" .. ((os.getenv("MAKEFLAGS") or ""):match("%-%-jobserver%-auth=fifo:%S+") or ""))
  environment[#environment + 1] = context.request.jobs > 0 and "CUBUILD_JOBS=" .. context.request.jobs or nil
  environment[#environment + 1] = context.request.no_cache and "CUBUILD_NO_CACHE=1" or nil
  if native.kind(self.folder .. "/source") and (os.getenv("CUBUILD_BASE_DIR") or "") == "" then
    -- Each build folder has its own copy of fetched sources, and relative names let the copies share the cache.
    list.push(environment, "CUBUILD_BASE_DIR=" .. path.folder(self.folder))
  end
  local status, out, errors = native.run(list.join({ self.command.program }, arguments), self.folder, environment)
  if status ~= 0 then
    local said = out:match("FAILED: .*") or errors:find("%S") and errors or out
    fail.at(self.node.where, "cannot build %s:\n%s", self.node.name, cmake.excerpt(said))
  end
end

---@param context Context
---@param self ProjectBuild
---@param targets string[]
local function build(context, self, targets)
  local typed = context.request.jobs > 0 and tostring(context.request.jobs)
  local jobs = typed or (os.getenv("CUBUILD_JOBS") or ""):match("^[1-9]%d*$") or tostring(native.cores())
  local arguments = list.join({ "--build", self.folder .. "/build", "--parallel", jobs, "--target" }, targets)
  run_step(context, self, list.extend(arguments, self.command.has_ninja and { "--", "-d", "keepdepfile" } or nil))
end

---The files that the compilers have read, from their depfiles. Some lie outside the project's folder.
---@param folder string of the build, whose own files are left out
---@return string[]
local function compiled_files(folder)
  local read = {}
  for _, depfile in ipairs(native.glob(folder .. "/build", "**/*.o.d", true)) do
    local text = (native.read(depfile) or ""):gsub("\\ ", "\0"):gsub("\\#", "#"):gsub("%$%$", "$")
    for name in text:gmatch("%s(/%S+)") do
      read[name] = true
    end
  end
  return list.map(list.keys(read), function(name)
    name = name:gsub("\0", " ")
    return not path.under(folder, name) and name
  end)
end

---The first of the named targets that no package of the project will have.
---@param self ProjectBuild
---@param sources string[]
---@return string?
local function first_unexported(self, sources)
  local scripts = list.join(native.glob(self.folder .. "/build", "**/*.cmake", true), sources)
  local text = table.concat(list.map(scripts, function(file)
    return file:find("%.cmake$") and native.read(file)
  end))
  return list.find(self.node.targets, function(target)
    return not text:find("add_library%(%s*" .. target:gsub("%p", "%%%0") .. "%s[%w%s]*IMPORTED")
  end)
end

---Configures and builds. A project is used from its build folder, where only the targets in use need to be built.
---It is installed if the targets get their names only then, or if another project looks for it.
---@param context Context
---@param self ProjectBuild
---@param key string
---@param sources string[]
---@return BuiltProject
local function make(context, self, key, sources)
  local node, folder, prefix = self.node, self.folder, self.folder .. "/prefix"
  native.note(("cubuild: building %s with CMake"):format(node.name))
  local seen_sources = record.see(fetch_of(context, node) and {} or sources)
  -- What the last build read is noted before this one, so that an edit in the meantime counts.
  record.see(compiled_files(folder), seen_sources)
  native.write(folder .. "/hook.cmake", HOOK)
  local places = { "-DCMAKE_PROJECT_INCLUDE=" .. folder .. "/hook.cmake", "-DCMAKE_INSTALL_PREFIX=" .. prefix }
  local run = cmake.configure(self.command, writable_source(context, self), folder .. "/build", places)
  local facts = consumers.facts(run)
  local paths, variables = searched.all(context, run, facts.package)
  local seen = record.see(list.extend(paths, self.command.tools))
  if not run.ok then
    fail.at(node.where, "cannot configure %s:\n%s", node.name, cmake.complaint(run))
  end
  record.see(consumers.linked(run), seen)

  local result, is_installed = {}, node.is_looked_for or facts.missing[1]
  local unexported = is_installed and first_unexported(self, sources)
  if unexported and facts.missing[1] then
    local names = list.map(cmake.targets(run), function(target)
      return not target.name:find("^cubuild_with") and target.name
    end)
    local lacked = list.has(facts.missing, unexported) and unexported or facts.missing[1]
    fail.at(fail.field(node.where, "targets"), "%s has no target %s; it builds %s", node.name, lacked,
      names[1] and table.concat(names, ", ") or "nothing")
  elseif unexported or not is_installed then
    local usage, problem = consumers.usage(context, run)
    result.usage = usage or fail.at(node.where, "cannot use %s: %s", node.name, problem)
    consumers.warn_of_device_link(run, node.name)
  end
  local targets = list.join(consumers.needs(run), { is_installed and "all" or nil })
  if targets[1] then
    build(context, self, targets)
  end
  if is_installed then
    native.renew_folder(prefix)
    run_step(context, self, { "--install", run.build_dir })
    record.see(native.glob(prefix, "**", true), seen)
    result.prefix = prefix
  end
  record.see(result.usage and consumers.files(result.usage) or {}, seen)
  record.see(compiled_files(folder), seen_sources)
  result.edition = native.digest(native.json { key, seen, seen_sources })
  record.save(folder, { key = key, files = seen, sources = seen_sources, variables = variables, result = result })
  return result
end

---The result of the last build, or else that of a new one.
---@param context Context
---@param node CMakeDependency
---@return BuiltProject
local function bring_up_to_date(context, node)
  -- `fetch` sees to it that its files do not change.
  local sources = native.glob(node.source, "**", fetch_of(context, node) ~= nil)
  local command, folder = command_for(context, node, sources), context.build_dir .. "/.cubuild/projects/" .. node.name
  local _, _, editions = dependencies_of(node)
  local own = { HOOK, folder, node.source, tostring(node.is_looked_for) }
  local key = cmake.key(command, list.join(own, editions, sources))
  local known, edited = record.load(folder, key)
  if known and not edited[1] then
    return known.result
  elseif native.become_trial() then
    native.note(("cubuild: would build %s with CMake; the commands below lack its flags"):format(node.name))
    return { usage = { layer = { libs = {} } }, edition = "" }
  end
  -- CMake's cache keeps old answers, and its build trusts file times. So only a plain edit may keep the folder.
  local keeps_folder = known and not list.find(edited, function(file)
    return select(2, native.stamp(file)) <= record.time(folder)
  end)
  record.discard(folder)
  if not keeps_folder then
    native.renew_folder(folder)
  end
  return make(context, { node = node, command = command, folder = folder }, key, sources)
end

---@param context Context
---@param node CMakeDependency
---@return PackageUsage
local function installed_usage(context, node)
  local prefixes, options = dependencies_of(node)
  local packages = list.map(native.glob(node.built.prefix, "**/*onfig.cmake", true), function(file)
    return path.base(file):match("^(.+)Config%.cmake$") or path.base(file):match("^(.+)%-config%.cmake$")
  end)
  local answer = packages[1] and installed.ask(context, {
    name = node.name,
    packages = list.unique(packages),
    targets = node.targets,
    options = options,
    prefixes = list.join({ node.built.prefix }, prefixes),
    edition = node.built.edition,
  }) or { problem = "it installs no package configuration file" }
  return answer.usage or fail.at(node.where, "cannot use %s: %s", node.name, answer.problem)
end

---Builds the project and those that it looks for, and fills in what it gives to its dependants.
---@param context Context
---@param node CMakeDependency
local function load(context, node)
  for _, other in ipairs(node.deps) do
    local load_other, where = other.load, fail.field(node.where, "deps")
    if load_other then
      other.load = nil
      load_other(other, where)
    end
    if other.call ~= "find" and other.call ~= "cmake_project" then
      fail.at(where, "the deps of a cmake_project come from find and cmake_project, and '%s' does not", other.name)
    end
  end
  node.built = bring_up_to_date(context, node)
  local usage = node.built.usage or installed_usage(context, node)
  node.public, node.uses_cuda, node.is_stub = usage.layer, usage.uses_cuda, usage.is_stub
end

---@param context Context
---@param node CMakeDependency the checked fields
---@return table
function project.call(context, node)
  local first = context:once("cmake_project " .. node.name, function()
    return node
  end)
  if first ~= node then
    fail.at(node.where, "the cmake_project '%s' is already declared at %s", node.name, fail.place(first.where))
  elseif not node.targets[1] then
    fail.at(fail.field(node.where, "targets"), "cmake_project needs at least one target")
  elseif not context.peeking and files.probe(node.source .. "/CMakeLists.txt") ~= "file" then
    fail.at(fail.field(node.where, "source"), "there is no CMakeLists.txt in %s", node.source)
  end
  node.call, node.deps, node.private_deps, node.scope = "cmake_project", node.deps or {}, {}, context.description.scope
  for _, other in ipairs(node.deps) do
    (other --[[@as CMakeDependency]]).is_looked_for = other.call == "cmake_project" or nil
  end
  function node.load()
    load(context, node)
  end
  return handle.of(node)
end

return project
