-- Libraries from outside the project, as `libs` names them.
local fail = require "lua.fail"
local files = require "lua.files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local toolkit = require "rules.toolkit"

local libs = {}

local C_LIBRARY = list.set { "c", "m", "dl", "rt", "pthread" }
local LINKER_INPUTS = list.set { "a", "o", "so", "ld", "lds", "ver", "version", "syms" }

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
  if in_toolkit then
    return { argument = in_toolkit, file = in_toolkit }
  end
  return { argument = "-l" .. name, file = file or search_system(context, name), is_system = not file }
end

---The files that raw link flags name, such as libraries and linker scripts. A change to one must
---link again.
---@param context Context
---@param flags string[]
---@param folders string[]
---@return string[]
function libs.named_by_flags(context, flags, folders)
  local parts = list.matches(table.concat(flags, "\n"), "[^\n,=]+")
  local searched = list.map(parts, function(part)
    return part:find("^%-L.") and path.resolve(context.root, part:sub(3))
  end)
  list.extend(searched, folders)
  return list.map(parts, function(part)
    local name = part:match("^%-l(.+)")
    if name then
      return libs.search(searched, name) or search_system(context, name)
    end
    -- Other files that flags name, such as a map, may be outputs.
    local file = not part:find("^%-") and path.resolve(context.root, part)
    return file and LINKER_INPUTS[path.extension(file)] and native.kind(file) == "file" and file
  end)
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

---Whether a prebuilt archive holds relocatable device code. Its symbol index, the first member,
---then has the wrappers that a device link registers.
---@param context Context
---@param file string
---@return boolean
function libs.is_relocatable(context, file)
  if path.extension(file) ~= "a" or path.base(file) == "libcudadevrt.a" or native.kind(file) ~= "file" then
    return false
  end
  return context:once("relocatable " .. file, function()
    local header = native.read_start(file, 68)
    local size = header:find("^!<arch>\n/") and math.tointeger(tonumber(header:sub(57, 66)))
    return size and native.read_start(file, 68 + size):find("__fatbinwrap_", 1, true) ~= nil
  end)
end

return libs
