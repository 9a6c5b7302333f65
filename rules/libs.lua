-- Libraries from outside the project, as `libs` names them.
local elf = require "rules.elf"
local fail = require "lua.fail"
local files = require "lua.files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local toolkit = require "rules.toolkit"

local libs = {}

local C_LIBRARY = list.set { "c", "m", "dl", "rt", "pthread" }

---@class Lib
---@field argument string what the linker is given
---@field file string? the file that it means, where that is known
---@field is_system boolean? the compiler finds it unasked

---The layers that bear on a link, each dependant's before those of its dependencies.
---@param target Resolved
---@param nodes Node[]
---@return Layer[]
function libs.layers(target, nodes)
  local own, ambient = list.reversed(target.own_layers), list.reversed(target.ambient)
  for _, node in ipairs(nodes) do
    ---@cast node Resolved
    -- What a static library needs is linked only now.
    if node.call == "library" and node.kind[1] ~= "shared" and node.kind[1] ~= "module" then
      list.extend(own, list.reversed(node.own_layers))
      list.extend(ambient, list.reversed(node.ambient))
    else
      own[#own + 1] = node.public
    end
  end
  return list.unique(list.join(own, list.reversed(list.unique(list.reversed(ambient)))))
end

---@param folders string[]
---@param name string
---@return string?
function libs.search(folders, name)
  for _, folder in ipairs(folders) do
    for _, extension in ipairs { ".so", ".a" } do
      local file = ("%s/lib%s%s"):format(folder, name, extension)
      if files.probe(file) == "file" then
        return file
      end
    end
  end
  return nil
end

---@param name string
---@return integer[] the numbers after .so, or none when something else stands there
local function version_of(name)
  local numbers = name:match("%.so(%.%d[.%d]*)$") or ""
  return list.map(list.matches(numbers, "%d+"), tonumber)
end

---The newest major version comes first. Within it the shortest name does, which is the soname.
---@param a string
---@param b string
---@return boolean
local function is_preferred(a, b)
  local first, second = version_of(a), version_of(b)
  if first[1] ~= second[1] then
    return first[1] > second[1]
  elseif #first ~= #second then
    return #first < #second
  end
  for at, number in ipairs(first) do
    if number ~= second[at] then
      return number > second[at]
    end
  end
  return a < b
end

---A shared library that has only names with a version, such as libNAME.so.2, as in NVIDIA's wheels.
---@param folders string[]
---@param name string
---@return string?
function libs.search_versioned(folders, name)
  for _, folder in ipairs(folders) do
    local found = list.filter(native.glob(folder, "lib" .. name .. ".so.*"), function(file)
      return version_of(file)[1]
    end)
    table.sort(found, is_preferred)
    if found[1] then
      return found[1]
    end
  end
  return nil
end

---Whether a library has code for another processor than that of a cross build.
---@param context Context
---@param file string
---@return boolean
function libs.is_foreign(context, file)
  local wanted = elf.MACHINES[(context:cross() or {}).processor]
  local machine = wanted and elf.library_machine(file)
  return machine ~= nil and machine ~= wanted
end

---@param context Context
---@param name string
---@return string?
local function search_system(context, name)
  return not C_LIBRARY[name] and libs.search(context:system_dirs().lib_dirs, name) or nil
end

---@param context Context
---@param name string
---@param folders string[]
---@param uses_cuda boolean?
---@param where Where?
---@return Lib
local function locate(context, name, folders, uses_cuda, where)
  if path.is_absolute(name) then
    if not (context.generated[name] or files.probe(name)) then
      fail.at(where and fail.field(where, "libs"), "the library '%s' does not exist", path.shown(context.root, name))
    end
    return { argument = name, file = name }
  elseif name:find("^%-") then
    return { argument = name }
  end
  local file = libs.search(folders, name)
  local names = { "lib" .. name .. ".so", "lib" .. name .. ".a" }
  local in_toolkit = not file and uses_cuda and toolkit.library(context:toolkit(), names)
  local in_system = not (file or in_toolkit) and search_system(context, name) or nil
  if uses_cuda and not (file or in_toolkit or in_system or C_LIBRARY[name]) then
    in_toolkit = libs.search_versioned(context:toolkit().lib_dirs, name)
  end
  if in_toolkit then
    return { argument = in_toolkit, file = in_toolkit }
  end
  return { argument = "-l" .. name, file = file or in_system, is_system = not file }
end

---The libraries of `layers` in link order, and the folders to search.
---@param context Context
---@param layers Layer[]
---@param uses_cuda boolean?
---@return Lib[] libs, string[] folders
function libs.collect(context, layers, uses_cuda)
  local folders, found = {}, {}
  for _, layer in ipairs(layers) do
    list.extend(folders, layer.lib_dirs)
  end
  folders = list.unique(folders)
  for _, layer in ipairs(layers) do
    for _, name in ipairs(layer.libs or {}) do
      list.push(found, locate(context, name, folders, uses_cuda, layer.where))
    end
  end
  return found, folders
end

---The compiler's arguments for folders and libraries.
---@param found Lib[]
---@param folders string[]
---@return string[]
function libs.arguments(found, folders)
  local arguments = {}
  for _, folder in ipairs(folders) do
    list.push(arguments, "-L" .. folder)
  end
  for _, lib in ipairs(found) do
    list.push(arguments, lib.argument)
  end
  return arguments
end

return libs
