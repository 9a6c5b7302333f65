-- The matrix and the cells that a command asks for. It needs no toolkit, compiler or library.
local Context = require "rules.context"
local arch = require "rules.arch"
local description = require "lua.description"
local fail = require "lua.fail"
local handle = require "lua.handle"
local list = require "lua.list"
local matrix = require "lua.matrix"
local native = require "native"
local options = require "lua.options"
local profiles = require "lua.profiles"
local services = require "rules.services"
local shard = require "rules.matrix.shard"
local version = require "lua.version"

local choose = {}

---Later than every real version.
local UNKNOWN_VERSION = "9999.0.0"

---@param ask function
---@param stand_in fun(...): any
---@return function
local function or_else(ask, stand_in)
  return function(...)
    local ok, answer = pcall(ask, ...)
    if ok then
      return answer
    end
    return stand_in(...)
  end
end

---Gives stand-ins for what this machine lacks. A cell that needs it says so when it is configured.
---@param context Context
---@return Services
local function lenient_services(context)
  local real, newest = services.new(context), version.parse(UNKNOWN_VERSION)
  local function facts(title, stand_ins)
    local object = real.globals[title]
    local read = or_else(function(key)
      return object[key]
    end, function(key)
      return stand_ins[key]
    end)
    real.globals[title] = setmetatable({}, {
      __metatable = title,
      __index = function(_, key)
        return stand_ins[key] and read(key) or object[key]
      end,
    })
  end
  facts("cuda", { version = newest, root = "/usr/local/cuda" })
  facts("host", { version = newest, compiler = "gcc" })
  -- The machine's default is not worth a note here, since the cells may all name their own.
  local default = context:once("default arch", function()
    return { arch.image("sass", "75") }
  end)
  real.arch = or_else(real.arch, function()
    return arch.items(default)
  end)
  real.calls.find = or_else(real.calls.find, handle.of)
  return real
end

---@param request Request
---@return Context
local function peek(request)
  local context = Context.new(request, true)
  local ok, problem = pcall(description.run, context.description, lenient_services(context))
  -- No generator has run, so the description may have stopped at a file that one would write.
  local excused = next(context.description.matrices)
    and list.find(context.generators, function(generator)
      return generator.when == "configure"
    end)
  if not ok and excused then
    native.note("cubuild: listing runs no generator, and the description stopped early: " .. tostring(problem))
  elseif not ok then
    error(problem, 0)
  end
  native.relax_limits()
  return context
end

---@param declared table<string, Matrix>
---@param name string?
---@return Matrix
local function find_matrix(declared, name)
  local names = list.keys(declared)
  if not names[1] then
    fail.at(nil, "%s declares no matrix", description.FILE)
  elseif not name and names[2] then
    fail.at(nil, "name one of the matrices: %s", table.concat(names, ", "))
  end
  name = name or names[1]
  return declared[name] or fail.at(nil, "there is no matrix '%s'%s", name, fail.suggest(name, names))
end

---Refuses the values that no machine could build.
---@param described Description
---@param found Matrix
local function check_values(described, found)
  for _, cell in ipairs(found.cells) do
    local settings = matrix.settings(cell)
    local ok, problem = pcall(profiles.layers, described.profiles, settings.profile or profiles.DEFAULT)
    if not ok then
      fail.at(fail.field(found.where, settings.profile or "profile"), "%s", problem)
    end
    for _, name in ipairs(list.keys(settings.options or {})) do
      options.check_value(described.options, name, settings.options[name], fail.field(found.where, name))
    end
    shard.targets(settings.arch, fail.field(found.where, "arch"))
  end
end

---@param found Matrix
---@param names string[]
---@return MatrixCell[]
local function named_cells(found, names)
  local known = list.map(found.cells, function(cell)
    return cell.name
  end)
  for _, name in ipairs(names) do
    if not list.has(known, name) then
      fail.at(nil, "the matrix '%s' has no cell '%s'%s", found.name, name, fail.suggest(name, known))
    end
  end
  return list.filter(found.cells, function(cell)
    return not names[1] or list.has(names, cell.name)
  end)
end

---@param request Request
---@return Context, Matrix, MatrixCell[]
function choose.cells(request)
  local context = peek(request)
  local found = find_matrix(context.description.matrices, request.words[1])
  check_values(context.description, found)
  local cells = named_cells(found, request.cells)
  return context, found, request.shard and shard.take(cells, request.shard) or cells
end

return choose
