-- One run of the description, and the CMake statements that it gives. Nothing in it comes from
-- this machine: what cubuild would look up is either an axis or left to CMake.
local Context = require "rules.context"
local Text = require "rules.cmake.text"
local fail = require "lua.fail"
local list = require "lua.list"
local nvcc = require "rules.compilers.nvcc.compiler"
local path = require "lua.path"

---The least that an option can add or take away: whole lines, or one argument of a command. Equal
---atoms are one table.
---@class Atom
---@field key string
---@field where Where?
---@field lines string[]?
---@field stops boolean? CMake stops here
---@field command string?
---@field head string[]? the command's first arguments
---@field family string? neighbours of one family make one command
---@field declares boolean? it makes a target, whose sources may follow
---@field scope string? the keyword before the value, such as PRIVATE or a property's name
---@field wrap string? the condition of a generator expression around the value
---@field value string?

---What all the runs share.
---@class Shared
---@field request Request
---@field axes OpenAxis[]
---@field axis_by_key table<string, OpenAxis>
---@field atoms table<string, Atom>
---@field options Option[] those that are left open
---@field functions table<string, string> the CMake code that some run calls, by name
---@field names table<string, string> the variable for each architecture list
---@field taken table<string, true> those variables
---@field texts table<string, string> of the description's files
---@field has_c boolean?

---@class Variant: Outcome
---@field shared Shared
---@field context Context
---@field text CMakeText it knows what stands for each folder
---@field typed table<string, any>|true|nil values for free axes; true gives each its default
---@field where Where? what is being written
---@field refusal string? set even if the description catches the error
---@field has_archs table<string, true> the architecture lists that are known not to be empty
---@field installed table<Node, true>
---@field counts table<string, integer>
local Variant = {}
Variant.__index = Variant

Variant.SOURCE_DIR = Text.variable("CMAKE_CURRENT_SOURCE_DIR")
Variant.BINARY_DIR = Text.variable("CMAKE_CURRENT_BINARY_DIR")

---@param shared Shared
---@param choice Choice
---@param typed table<string, any>|true|nil
---@return Variant
function Variant.new(shared, choice, typed)
  local root = shared.request.root
  local request = { root = root, build_dir = root .. "/.cubuild/cmake", options = {}, typed_options = {} }
  local self = { shared = shared, choice = choice, typed = typed, atoms = {}, counts = {}, text = Text.new() }
  self.context = Context.new(request, true)
  self.context.cuda, self.has_archs = nvcc, {}
  self.text:place(root, Variant.SOURCE_DIR)
  self.text:place(request.build_dir, Variant.BINARY_DIR)
  return setmetatable(self, Variant)
end

---@param where Where?
---@param format string
---@param ... any
---@return any never
function Variant:refuse(where, format, ...)
  self.refusal = ("%sa portable CMakeLists.txt cannot %s"):format(
    where and fail.place(where) .. ": " or "",
    format:format(...)
  )
  return fail.at(nil, "%s", self.refusal)
end

---This run's value of an axis, which is added if it is new.
---@param axis OpenAxis
---@return any
function Variant:ask(axis)
  local shared, key = self.shared, axis.key
  if not shared.axis_by_key[key] then
    shared.axis_by_key[key] = axis
    list.push(shared.axes, axis)
  end
  axis = shared.axis_by_key[key]
  local typed = axis.free and self.typed and (self.typed == true and axis.free.default or self.typed[key])
  return typed or axis.values[self.choice[key] or 1]
end

---Whether a condition of CMake's holds in this run.
---@param test string
---@param usually boolean
---@return boolean
function Variant:holds(test, usually)
  local tests = { [usually and 1 or 2] = test }
  return self:ask { key = test, title = test, values = { usually, not usually }, tests = tests }
end

---The absolute paths that the description itself spells, also after an option such as -I.
---@return string[]
function Variant:absolute_paths()
  local found = {}
  for _, text in pairs(self.context.description.texts) do
    for spelled in text:gsub("%.%.%s*[\"']", ""):gmatch("[\"'=,]%-?%a?(/[^/\"'*%s][^\"'*%s]*)") do
      list.push(found, path.normal(spelled))
    end
  end
  return found
end

---Whether the description can have reached a folder above the project with "..".
---@param folder string
---@return boolean
function Variant:may_reach(folder)
  local steps = 0
  for _, text in pairs(self.context.description.texts) do
    steps = steps + select(2, text:gsub("%f[.]%.%.%f[/\"']", "")) - select(2, text:gsub("[^/\"']%.%.[\"']", ""))
  end
  return select(2, path.way(self.context.root, folder):gsub("/%.%.", "")) <= steps
end

---A path as CMake gets it. One outside the project is relative too, unless it was written as absolute.
---@param name string
---@return string
function Variant:path(name)
  local placed = self.text:placed(Text.check(name))
  local function is_above(spelled)
    return path.under(spelled, name .. "/")
  end
  if not path.is_absolute(placed) or not self:may_reach(name) or list.find(self:absolute_paths(), is_above) then
    return placed
  end
  return Variant.SOURCE_DIR .. path.way(self.context.root, name)
end

---Whether a path that `Variant:path` gave is the project's own, and so is not there after installing.
---@param placed string
---@return boolean
function Variant.is_own(placed)
  return placed:find("^\1") ~= nil and not placed:find("^\1CUDAToolkit")
end

---@param names string[]
---@return string[]
function Variant:paths(names)
  return list.map(names, function(name)
    return self:path(name)
  end)
end

---@param atom Atom its key may be one that the run has already
function Variant:add(atom)
  local count = (self.counts[atom.key] or 0) + 1
  self.counts[atom.key] = count
  local known, key = self.shared.atoms, atom.key .. "\0" .. count
  atom.where = self.where
  known[key] = known[key] or atom
  self.atoms[#self.atoms + 1] = known[key]
end

---Adds what `write` writes as one atom.
---@param write fun(text: CMakeText)
---@param stops boolean?
function Variant:block(write, stops)
  self.text.lines = {}
  write(self.text)
  self:add { key = table.concat(self.text.lines, "\n"), lines = self.text.lines, stops = stops }
end

---Has CMake stop, as cubuild would with this run's values.
---@param message string
function Variant:stop(message)
  self:block(function(text)
    text:call("message", { "FATAL_ERROR", message })
  end, true)
end

---@param ... string
function Variant:lines(...)
  self:add { key = table.concat({ ... }, "\n"), lines = { ... } }
end

---An empty line before the statements of one thing.
---@param name string tells it from the others
function Variant:gap(name)
  self:add { key = "\n" .. name, lines = { "" } }
end

---@param command string
---@param head string[]
---@param groups string[][]?
function Variant:call(command, head, groups)
  self:block(function(text)
    text:call(command, head, groups)
  end)
end

---Arguments of a command that may be given many times, each as an atom.
---@param command string
---@param head string[]
---@param scope string
---@param values string[]
---@param wrap string?
function Variant:items(command, head, scope, values, wrap)
  local family = command .. " " .. table.concat(head, " ") .. (command == "target_sources" and " " .. scope or "")
  for _, value in ipairs(values) do
    value = self.text:placed(value)
    local key = ("%s\0%s\0%s\0%s"):format(family, scope, wrap or "", value)
    self:add { key = key, command = command, head = head, family = family, scope = scope, wrap = wrap, value = value }
  end
end

---Makes a target.
---@param command string
---@param head string[]
function Variant:declare(command, head)
  local key, family = command .. " " .. table.concat(head, " "), "target_sources " .. head[1] .. " PRIVATE"
  self:add { key = key, command = command, head = head, family = family, declares = true }
end

---@param name string
---@param properties table<string, string?>
function Variant:properties(name, properties)
  for _, key in ipairs(list.keys(properties)) do
    self:items("set_target_properties", { name, "PROPERTIES" }, key, { properties[key] })
  end
end

local KEEP_VALUE = [[
# Keeps a variable's value for the next block().
function(cubuild_value name value)
  set(cubuild_value_${name} "${value}" PARENT_SCOPE)
  set(cubuild_values ${cubuild_values} ${name} PARENT_SCOPE)
endfunction()]]

local USE_VALUES = [[
  foreach(cubuild_name IN LISTS cubuild_values)
    set(${cubuild_name} "${cubuild_value_${cubuild_name}}")
  endforeach()]]

---Adds statements that see variables of their own. The block() is one atom, since an if() may not
---cross its ends, and since a variable in it may hide an option that an if() reads.
---@param assignments string[][] a name and a value each
---@param write fun(text: CMakeText) writes the statements, indented
function Variant:with_values(assignments, write)
  self:call("set", { "cubuild_values", "" })
  for _, assignment in ipairs(assignments) do
    self:call(self:define(KEEP_VALUE), assignment)
  end
  self:block(function(text)
    text:line("block()", USE_VALUES)
    write(text)
    text:line("endblock()")
  end)
end

---Has the file define a function. The result is its name.
---@param code string
---@return string
function Variant:define(code)
  local name = assert(code:match("function%(([%w_]+)") or code:match("macro%(([%w_]+)"))
  self.shared.functions[name] = code
  return name
end

---A source for a target whose own are all left out, since CMake insists on one.
---@return string
function Variant:empty_source()
  return self.context:once("empty source", function()
    self:call("file", { "CONFIGURE", "OUTPUT", "empty.cpp", "CONTENT", "" })
    return Variant.BINARY_DIR .. "/empty.cpp"
  end)
end

---A name that no target of the description or of another project has.
---@param name string
---@return string
function Variant:own_name(name)
  return self.context.description.project.name .. "." .. name:gsub("[^%w_.+-]", "_")
end

return Variant
