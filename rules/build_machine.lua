-- In a cross build, the programs that generators run must be for this machine. The description runs a
-- second time, as it would without --target, and of that run only what those programs need is built.
-- So they get this machine's compilers and packages, and the description's own choices for it.
local Context = require "rules.context"
local closure = require "rules.closure"
local description = require "lua.description"
local fail = require "lua.fail"
local generate = require "rules.generate"
local handle = require "lua.handle"
local list = require "lua.list"
local native = require "native"
local resolve = require "rules.resolve"
local services = require "rules.services"

local build_machine = {}

---@class Request
---@field for_build boolean? it is for the second run

---The options that describe the target system.
local FOR_TARGET = list.set { "target", "sysroot", "emulator", "cxx" }

---The variables that do. As under Autoconf, each has a twin for this machine, such as CXX_FOR_BUILD.
local VARIABLES = list.matches(
  [[CC CXX AR CFLAGS CXXFLAGS LDFLAGS CUDAFLAGS CUDAHOSTCXX MPICXX MPI_HOME CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE
    PKG_CONFIG PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR]],
  "%S+"
)

---Calls `run` as pcall does. Meanwhile the rules, pkg-config and CMake all see this machine's variables.
---@param run function
---@param ... any
---@return boolean ok, any result
local function with_own_variables(run, ...)
  local saved = {}
  for _, name in ipairs(VARIABLES) do
    saved[name] = os.getenv(name)
    native.setenv(name, native.getenv(name .. "_FOR_BUILD"))
  end
  local ok, result = pcall(run, ...)
  for _, name in ipairs(VARIABLES) do
    native.setenv(name, saved[name])
  end
  return ok, result
end

---This machine may lack a package that only the target needs, so that is an error only on its first use.
---@param find fun(checked: table): any
---@return fun(checked: table): any
local function forgiving(find)
  return function(checked)
    local ok, result = pcall(find, checked)
    local function load()
      error(result, 0)
    end
    return not ok and handle.of { call = "find", name = checked.name, deps = {}, private_deps = {}, load = load }
      or result
  end
end

---@param outer Context
---@return Context
local function describe(outer)
  local request = {}
  for key, value in pairs(outer.request) do
    if not FOR_TARGET[key] then
      request[key] = value
    end
  end
  request.build_dir, request.for_build, request.typed_options = outer.work_dir .. "/for-build", true, {}
  local context = Context.new(request)
  context.outer = outer
  local offered = services.new(context)
  offered.calls.find = forgiving(offered.calls.find)
  -- The first run has said it all, and about the right system.
  function offered.globals.print() end
  description.run(context.description, offered)
  context.description_has_run = true
  return context
end

---What a resolved target or a generator reads, of which other nodes may make some.
---@param node Resolved|Generator
---@return string[]
local function files_read(node)
  local read = list.join(node.reads, node.waits_for, { node.version_script })
  for _, unit in ipairs(node.units or {}) do
    list.extend(read, unit.originals)
  end
  return list.extend(read, node.settings and node.settings.libs)
end

---A function that adds a node of `context` to the graph, with all that it needs, each once.
---@param context Context
---@param add_actions fun(context: Context, target: Resolved)
---@return fun(node: Node)
local function adder(context, add_actions)
  local seen, makers = {}, {}
  for _, target in ipairs(context.description.targets) do
    for _, product in ipairs(resolve.products(context, target)) do
      makers[product.path], makers[product.link or product.path] = target, target
    end
  end
  local function add(node)
    local is_generator = node and node.call == "generate"
    if not (is_generator or node and context.description.by_name[node.name] == node) or seen[node] then
      return
    end
    seen[node] = true
    list.map(is_generator and list.join(node.run, node.inputs, node.tools) or closure.direct(node), add)
    if not is_generator then
      add_actions(context, resolve.target(context, node))
    elseif node.when ~= "configure" then
      generate.add(context, node)
    end
    for _, file in ipairs(files_read(node)) do
      add(context.generated[file] or makers[file])
    end
  end
  return add
end

---Builds each generator's tools for this machine, and puts those in the place of the target system's.
---@param outer Context
---@param add_actions fun(context: Context, target: Resolved) adds a resolved target's commands
function build_machine.plan(outer, add_actions)
  local context, add
  local function twin_of(tool)
    if not context then
      context = describe(outer)
      add = adder(context, add_actions)
      list.map(context.generators, generate.own_outputs)
    end
    local twin = context.description.by_name[tool.name]
      or fail.at(tool.where, "the description does not declare '%s' for this machine", tool.name)
    add(twin)
    return twin
  end
  for _, generator in ipairs(outer.generators) do
    local twins = {}
    for _, tool in ipairs(generate.tools(generator)) do
      local ok, twin = with_own_variables(twin_of, tool)
      twins[tool] = ok and twin
        or error(("%s\n  while building '%s' for this machine, since a generator runs it"):format(twin, tool.name), 0)
    end
    for _, items in ipairs { generator.run, generator.inputs or {}, generator.tools or {} } do
      for at, item in ipairs(items) do
        items[at] = twins[item] or item
      end
    end
  end
end

return build_machine
