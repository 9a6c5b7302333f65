-- LuaCATS definitions of the description language, so that editors check and complete it.
local fields = require "lua.fields"
local list = require "lua.list"
local types = require "lua.types"

local definitions = {}

local PRELUDE = [[
---@meta
-- The globals of cubuild.lua. Printed by `cubuild init --types`.

---@class cubuild.Dependency
---@field name string

---@class cubuild.Target: cubuild.Dependency
---@field path string Its file in the build folder.

---@class cubuild.ConfigHeader: cubuild.Dependency
---@field path string Its file in the build folder.

---@class cubuild.Generator: cubuild.Dependency
---@field dir string Its folder.
---@field outputs string[] Its files.

---@class cubuild.Fetched
---@field name string
---@field dir string The unpacked folder.

---@class cubuild.Version
---@field major integer
---@field minor integer
---@field patch integer
---@operator concat(string): string

---@alias cubuild.Strings string|number|false|(string|number|false|table)[]
---@alias cubuild.Defines string|false|table<string|integer, string|number|boolean|table>
---@alias cubuild.Deps cubuild.Dependency|false|(cubuild.Dependency|false|table)[]
---@alias cubuild.Inputs string|cubuild.Dependency|false|(string|number|cubuild.Dependency|false|table)[]
---@alias cubuild.Source string|cubuild.Generator|cubuild.group|false
---@alias cubuild.Sources cubuild.Source|cubuild.Source[]

---@class cubuild.config
---@field arch string[] The architectures that are asked for.
---@field profile string
config = {}

---@class cubuild.host
---@field compiler "gcc"|"clang"
---@field version cubuild.Version
---@field processor string The one that programs are built for, such as "x86_64" or "aarch64".
---@field cross boolean Whether --target or --sysroot is given.
host = {}

---@class cubuild.PythonPackage: cubuild.Dependency
---@field version cubuild.Version

---@class cubuild.python
---@field path string The interpreter.
---@field version cubuild.Version
---@field headers cubuild.Dependency Python.h, for a library. A python_module has it already.
---@field pybind11 cubuild.Dependency
---@field nanobind cubuild.Dependency
---@field torch cubuild.PythonPackage
python = {}

---In a generator's command, its folder.
out_dir = ""

---@type cubuild.Dependency
openmp = { name = "openmp" }

---@type cubuild.Dependency
mpi = { name = "mpi" }
]]

---@param field Field
---@return string
local function type_of(field)
  if field.shape then
    return "cubuild." .. field.shape
  elseif not field.choices then
    return types.all[field.type].editor
  end
  local one = table.concat(list.map(field.choices, types.describe), "|")
  return field.type == "choices" and ("%s|(%s)[]"):format(one, one) or one
end

---@param shape Shape
---@return string
local function class_of(shape)
  local lines = { "---" .. shape.doc, "---@class (exact) cubuild." .. shape.name }
  for _, field in ipairs(shape.fields) do
    local editor = type_of(field)
    editor = (field.required or editor:find("false") or editor:find("boolean")) and editor or editor .. "|false"
    list.push(
      lines,
      ("---@field public %s%s %s %s"):format(field.name, field.required and "" or "?", editor, field.doc)
    )
  end
  lines[#lines + 1] = shape.name == "group" and "---@field [integer] cubuild.Sources" or nil
  return table.concat(lines, "\n") .. "\n"
end

---@param name string
---@param doc string
---@param parameter string
---@param returns string
---@return string
local function function_of(name, doc, parameter, returns)
  local result = returns ~= "" and "---@return " .. returns .. "\n" or ""
  return ("---%s\n---@param value %s\n%sfunction %s(value) end\n"):format(doc, parameter, result, name)
end

---@param libraries string[] the names of `cuda`'s ready dependencies
---@return string
function definitions.text(libraries)
  local cuda = { "---@class cubuild.cuda", "---@field version cubuild.Version", "---@field root string" }
  list.push(cuda, '---@field compiler "nvcc"|"clang"')
  for _, name in ipairs(libraries) do
    list.push(cuda, ("---@field %s cubuild.Dependency"):format(name))
  end
  local parts = { PRELUDE, table.concat(cuda, "\n") .. "\ncuda = {}\n" }
  for _, name in ipairs(list.keys(fields.shapes)) do
    local shape = fields.shapes[name]
    list.push(parts, class_of(shape), shape.returns and function_of(name, shape.doc, "cubuild." .. name, shape.returns))
  end
  for _, name in ipairs(list.keys(fields.functions)) do
    local call = fields.functions[name]
    list.push(parts, function_of(name, call.doc, types.all[call.type].editor, call.returns))
  end
  return table.concat(parts, "\n")
end

return definitions
