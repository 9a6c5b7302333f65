-- The description's `python`: facts about the interpreter, and its packages as ready dependencies.
local handle = require "lua.handle"
local interpreter = require "rules.python.interpreter"
local list = require "lua.list"
local torch = require "rules.python.torch"

local packages = {}

---What each dependency gives to its dependants, beside Python's own headers.
---@type table<string, fun(context: Context, where: Where): Layer>
local LAYERS = {
  headers = function()
    return {}
  end,
  pybind11 = function(context, where)
    return { system_includes = { interpreter.package(context, "pybind11", where) .. "/include" } }
  end,
  nanobind = function(context, where)
    return { system_includes = { interpreter.package(context, "nanobind", where) .. "/include" } }
  end,
  torch = torch.layer,
}

---@param context Context
---@param name string
---@return table
local function dependency(context, name)
  local node = { call = "dependency", name = "python." .. name, deps = {}, private_deps = {} }
  function node.load(_, where)
    local layer = LAYERS[name](context, where)
    layer.system_includes = list.join(layer.system_includes, interpreter.headers(context, where))
    node.public = layer
  end
  local function torch_version()
    return torch.ask(context).version
  end
  return handle.of(node, nil, name == "torch" and { version = torch_version } or nil)
end

---@param context Context
---@return table
function packages.object(context)
  local lazy = {}
  for _, fact in ipairs { "path", "version" } do
    lazy[fact] = function()
      return interpreter.ask(context)[fact]
    end
  end
  for name in pairs(LAYERS) do
    local made = dependency(context, name)
    lazy[name] = function()
      context.uses_python = true
      return made
    end
  end
  return handle.object("python", {}, lazy)
end

return packages
