-- Declares targets, and refuses fields that do not go together.
local fail = require "lua.fail"
local list = require "lua.list"

local targets = {}

---Anything that can stand in `deps`.
---@class Node
---@field call string the call that made it: "library", "find", "generate", ...
---@field name string
---@field where Where?
---@field deps Node[]
---@field private_deps Node[]
---@field public public Layer? what it gives to its dependants
---@field generated string[]? files that must exist before its dependants compile
---@field load (fun(node: Node, where: Where))? fills in a ready dependency on its first use
---@field uses_cuda boolean? its dependants need the toolkit's headers and runtime
---@field is_stub boolean? its library is not there at link time unless it is named

---A target as it was declared. It is also the layer of its own settings.
---@class Declared: Node, Layer
---@field call "executable"|"library"|"device_code"
---@field where Where
---@field scope Scope
---@field sources Entry[]
---@field exclude (string|Glob)[]?
---@field output string?
---@field install (boolean|string)? text is a folder under the prefix
---@field default boolean?
---@field kind string[]? a library's kinds
---@field soname string?
---@field version_script string?
---@field device_link "self"?
---@field format string?
---@field embed string?
---@field import_name string? the dotted name of a Python module, which is otherwise a library of kind "module"
---@field abi3 string?

---Names that emitted Ninja and Make files need for themselves.
local RESERVED = { all = true, clean = true }

---@param target Declared
local function check_library(target)
  local kinds = list.unique(target.kind and target.kind[1] and target.kind or { "static" })
  target.kind = kinds
  local has = list.set(kinds)
  local function refuse(key, wrong, message)
    if wrong then
      fail.at(fail.field(target.where, key), "library '%s': %s", target.name, message)
    end
  end
  refuse("kind", #kinds > 1 and (has.interface or has.object), "interface and object go with no other kind")
  refuse("kind", has.shared and has.module, "it cannot be both shared and a module")
  refuse("sources", has.interface and target.sources[1], "an interface library has no sources")
  refuse("soname", target.soname and not has.shared, 'soname needs kind = "shared"')
  refuse(
    "version_script",
    target.version_script and not (has.shared or has.module),
    'version_script needs kind = "shared" or "module"'
  )
  refuse("device_link", target.device_link and (has.interface or has.object), "device_link needs a library file")
end

---@param target Declared
local function make_python_module(target)
  target.call, target.kind, target.import_name = "library", { "module" }, target.output or target.name
  if (target.import_name .. "."):gsub("[%a_][%w_]*%.", "") ~= "" then
    fail.at(
      fail.field(target.where, target.output and "output" or "name"),
      "Python cannot import a module named '%s'; write identifiers with dots between them, as in \"fast_ops._C\"",
      target.import_name
    )
  end
end

---@param description Description
---@param call string
---@param target Declared the checked fields
---@param scope Scope
function targets.declare(description, call, target, scope)
  local other, at = description.by_name[target.name], fail.field(target.where, "name")
  if other then
    fail.at(at, "the target '%s' is already declared at %s", target.name, fail.place(other.where))
  elseif RESERVED[target.name] then
    fail.at(at, "the name '%s' is reserved; give another, with output = \"%s\"", target.name, target.name)
  end
  target.call, target.scope = call, scope
  target.sources, target.deps, target.private_deps = target.sources or {}, target.deps or {}, target.private_deps or {}
  if call == "library" then
    check_library(target)
  elseif call == "python_module" then
    make_python_module(target)
  end
  description.by_name[target.name] = target
  list.push(description.targets, target)
end

return targets
