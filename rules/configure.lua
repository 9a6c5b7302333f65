-- From a request to the graph.
local Context = require "rules.context"
local closure = require "rules.closure"
local compile = require "rules.compile"
local compile_commands = require "rules.compile_commands"
local description = require "lua.description"
local device_code = require "rules.device_code"
local fail = require "lua.fail"
local generate = require "rules.generate"
local install = require "rules.install.plan"
local link = require "rules.link"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local resolve = require "rules.resolve"
local services = require "rules.services"
local system_includes = require "rules.system_includes"
local test = require "rules.test"
local test_script = require "rules.test_script"
local wheel = require "rules.python.wheel"

local configure = {}

---@param context Context
---@param target Resolved
local function claim_products(context, target)
  for _, product in ipairs(target.products) do
    for _, file in ipairs { product.path, product.link } do
      local first = context:once("product " .. file, function()
        return target
      end)
      if first ~= target then
        local shown = path.shown(context.build_dir, file)
        fail.at(
          target.where,
          "'%s' and '%s' (%s) both make %s",
          target.name,
          first.name,
          fail.place(first.where),
          shown
        )
      end
    end
  end
end

local with_files = closure.among_all(function(node)
  return resolve.files(node)[1]
end)

---@param context Context
---@param target Resolved
local function add_actions(context, target)
  claim_products(context, target)
  for _, unit in ipairs(target.units) do
    system_includes.settle(context, unit.settings)
  end
  if target.call == "device_code" then
    device_code.target(context, target)
  else
    for _, unit in ipairs(target.units) do
      compile.unit(context, target, unit)
    end
    link.target(context, target)
  end
end

---@param context Context
---@param target Resolved
local function add_target(context, target)
  add_actions(context, target)
  local made = resolve.files(target)
  for _, node in ipairs(closure.role(target) == "interface" and with_files(target) or {}) do
    list.extend(made, resolve.files(node))
  end
  native.target(target.name, target.default ~= false, made)
end

---Targets can name only earlier ones, but paths can name any output.
---@param context Context
local function refuse_cycle(context)
  local chain, limit = native.find_cycle()
  if not chain then
    return
  end
  local in_chain = list.set(chain)
  local maker = list.find(list.join(context.targets, context.generators), function(node)
    return list.find(resolve.files(node), function(file)
      return in_chain[file]
    end)
  end)
  local names = list.map(chain, function(file)
    return path.shown(context.root, file)
  end)
  if limit then
    fail.at(maker and maker.where, "%s ends a chain of %d or more commands", names[1], limit)
  end
  fail.at(maker and maker.where, "%s is needed to make itself: %s", names[1], table.concat(names, " needs "))
end

---Runs the description, resolves its targets and fills the graph.
---@param request Request
---@return Context
function configure.plan(request)
  local context = Context.new(request)
  local cross = context:cross()
  description.run(context.description, services.new(context))
  native.relax_limits()
  context:ambient(nil)
  context.description_has_run = true
  context.cuda.check_description(context)
  if not (context.description.targets[1] or context.tests[1]) then
    native.note("cubuild: " .. description.FILE .. " declares no target")
  end
  for _, declared in ipairs(context.description.targets) do
    add_target(context, resolve.target(context, declared))
  end
  if cross then
    require("rules.build_machine").plan(context, add_actions)
  end
  for _, generator in ipairs(context.generators) do
    generate.own_outputs(generator)
    if generator.when ~= "configure" then
      generate.add(context, generator)
      if not context.description.by_name[generator.name] and not list.has({ "all", "clean" }, generator.name) then
        native.target(generator.name, false, generator.generated)
      end
    end
  end
  refuse_cycle(context)
  context.planned_tests = test.plan(context)
  if context.planned_tests[1] then
    test_script.write(context, context.planned_tests)
  end
  install.plan(context)
  wheel.plan(context)
  local database = context.build_dir .. "/compile_commands.json"
  if native.may_write(database) then
    compile_commands.write(context)
  else
    native.watch(database)
    native.note("cubuild: " .. path.shown(context.root, database) .. " stays as it is, since cubuild did not write it")
  end
  return context
end

---Runs the description only to look at it: nothing is written, and no generator runs.
---@param request Request
---@return Context context, string? problem what stopped it early
function configure.peek(request)
  local context = Context.new(request, true)
  local ok, problem = pcall(description.run, context.description, services.new(context))
  return context, not ok and tostring(problem) or nil
end

---@param request Request
function configure.run(request)
  configure.plan(request)
end

return configure
