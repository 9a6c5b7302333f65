-- What a target needs because it is a Python module, or uses one of Python's packages.
local closure = require "rules.closure"
local fail = require "lua.fail"
local interpreter = require "rules.python.interpreter"
local list = require "lua.list"
local native = require "native"
local settings = require "lua.settings"
local standards = require "lua.standards"
local torch = require "rules.python.torch"
local version = require "lua.version"

local usage = {}

local LINKED = list.set { "static", "shared", "object" }

---@param nodes Node[]
---@return table<string, true> names of the ready dependencies among them
local function ready_among(nodes)
  return list.set(list.map(nodes, function(node)
    return node.call == "dependency" and node.name
  end))
end

---The targets that use PyTorch, and all that they need: one module's kernels must run on the same GPUs.
---@param context Context
---@return table<Node, true>
local function built_for_torch(context)
  return context:once("built for torch", function()
    local nodes = {}
    for _, target in ipairs(context.description.targets) do
      local below = closure.all(target)
      list.extend(nodes, ready_among(below)["python.torch"] and list.join({ target }, below) or nil)
    end
    return list.set(nodes)
  end)
end

---For each target that an abi3 module is or links, the oldest ABI that it must keep to.
---@param context Context
---@return table<Node, Declared> modules that ask for it
local function stable_abi_askers(context)
  return context:once("stable ABI", function()
    local askers = {}
    for _, module in ipairs(context.description.targets) do
      for _, node in ipairs(module.abi3 and list.join({ module }, closure.all(module)) or {}) do
        local is_part = node == module or LINKED[closure.role(node)]
        if is_part and not (askers[node] and version.parse(askers[node].abi3) < version.parse(module.abi3)) then
          askers[node] = module
        end
      end
    end
    return askers
  end)
end

---@param nodes Node[]
---@return boolean
local function has_pythons_api(nodes)
  local ready = ready_among(nodes)
  return ready["python.headers"] or ready["python.pybind11"] or ready["python.nanobind"] or false
end

---Which Pythons a target's file works with.
---@param context Context
---@param target Resolved
---@return string? abi the oldest version of the stable ABI, "exact" for this Python alone, or nil for any
function usage.abi(context, target)
  local asker = stable_abi_askers(context)[target]
  local uses_api = has_pythons_api(closure.inside(target)) or has_pythons_api(closure.visible(target))
  return (target.import_name or uses_api) and (asker and asker.abi3 or "exact") or nil
end

---@param context Context
---@param target Declared
---@param linked table<string, true>
---@return string define
local function limited_api(context, target, linked)
  local python, wanted = interpreter.ask(context), assert(version.parse(target.abi3))
  local problem = not python.has_abi3 and python.title .. " has no stable ABI"
    or wanted > python.version and python.title .. " is older than that; choose another with --python"
    or wanted.minor < 2 and "the stable ABI starts with Python 3.2"
    or linked["python.pybind11"] and "pybind11 cannot use the stable ABI; nanobind can"
    or linked["python.nanobind"] and wanted.minor < 12 and 'nanobind needs "3.12" or later'
  if problem then
    fail.at(fail.field(target.where, "abi3"), "'%s' has abi3 = \"%s\", but %s", target.name, target.abi3, problem)
  end
  return ("Py_LIMITED_API=0x03%02X0000"):format(wanted.minor)
end

---nanobind's library, which each module compiles with its own settings. It is included from a file
---of ours, so that the object's name does not depend on where the package is.
---@param context Context
---@param target Resolved
---@return Group
local function nanobind_library(context, target)
  local folder = interpreter.package(context, "nanobind", target.where)
  local source = context.work_dir .. "/python-support/nanobind.cpp"
  native.write(source, "#include <nb_combined.cpp>\n")
  return {
    where = target.where,
    entries = { source },
    system_includes = { folder .. "/include", folder .. "/src", folder .. "/ext/robin_map/include" },
    defines = { "NB_BUILD" },
    cxx_flags = { "-fno-strict-aliasing", "-ffunction-sections", "-fdata-sections" },
    unity = 0,
  }
end

---nanobind's types differ with the ABI, so a module and its libraries must agree on that.
---@param context Context
---@param target Resolved
local function check_nanobind_parts(context, target)
  for _, node in ipairs(closure.inside(target)) do
    local asker = LINKED[closure.role(node)] and stable_abi_askers(context)[node]
    if asker and asker.abi3 ~= target.abi3 and ready_among(closure.visible(node))["python.nanobind"] then
      local problem = "'%s' and '%s' share '%s', which uses nanobind, so they need the same abi3"
      fail.at(target.where, problem, target.name, asker.name, node.name)
    end
  end
end

---@param context Context
---@param target Resolved
---@return Layer
local function module_layer(context, target)
  local linked = ready_among(closure.inside(target))
  local layer = { system_includes = interpreter.headers(context, target.where) }
  layer.defines = { target.abi3 and limited_api(context, target, linked) }
  if linked["python.pybind11"] or linked["python.nanobind"] then
    layer.host_flags = { "-fvisibility=hidden" }
  end
  if linked["python.nanobind"] then
    check_nanobind_parts(context, target)
    list.push(target.sources, nanobind_library(context, target))
    layer.link_flags = { "-Wl,--gc-sections" }
  end
  if ready_among(closure.linked(target))["python.torch"] then
    list.push(layer.defines, "TORCH_EXTENSION_NAME=" .. target.import_name:match("[^.]*$"))
    -- That library uses more of Python than the stable ABI.
    layer.libs = { not target.abi3 and torch.library(torch.ask(context), "torch_python") or nil }
  end
  return layer
end

---The settings that come just before a target's own. A module with nanobind also gets that as a source.
---@param context Context
---@param target Resolved its dependencies are loaded
---@param inherited Layer[]
---@return Layer?
function usage.prepare(context, target, inherited)
  if not context.uses_python then
    return nil
  end
  local layer = target.import_name and module_layer(context, target) or {}
  layer.arch = built_for_torch(context)[target] and torch.arch_list() or nil
  local seen = ready_among(list.join(closure.visible(target), target.import_name and closure.inside(target)))
  local needed = seen["python.torch"] and torch.ask(context).std
    or (seen["python.nanobind"] or seen["python.pybind11"]) and "c++17"
  local given = settings.merge(inherited).std
  local asker = not target.import_name and stable_abi_askers(context)[target]
  if asker and (seen["python.torch"] or has_pythons_api(closure.visible(target))) then
    layer.defines = { limited_api(context, asker, seen) }
  end
  layer.std = needed and (not given or standards.year(given) < standards.year(needed)) and needed or nil
  return layer
end

---Checks a target that uses both PyTorch and CUDA, and returns the last of its settings.
---@param context Context
---@param target Resolved
---@param selection Selection
---@return Layer?
function usage.for_cuda(context, target, selection)
  if not (context.uses_python and ready_among(closure.visible(target))["python.torch"]) then
    return nil
  end
  local has_cuda = list.find(selection.batches, function(batch)
    return batch.language == "cuda"
  end)
  if not (has_cuda or target.uses_cuda or selection.left_out) then
    return nil
  end
  torch.check_toolkit(context, target)
  return { system_includes = torch.maths_includes(context) }
end

return usage
