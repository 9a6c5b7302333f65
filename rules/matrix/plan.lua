-- The whole configuration of each cell that is to be built, as JSON for gen/cli/cells.c.
local choose = require "rules.matrix.choose"
local installed = require "rules.matrix.installed"
local list = require "lua.list"
local matrix = require "lua.matrix"
local native = require "native"
local path = require "lua.path"
local version = require "lua.version"

local command = {}

---The cell's options over those of the command line. A remembered one may be gone by now.
---@param context Context
---@param own table<string, string>
---@return string[]
local function defines_of(context, own)
  return list.map(context.description.options, function(option)
    local value = own[option.name] or context.request.options[option.name]
    return value and option.name .. "=" .. value
  end)
end

---@param request Request
---@return string
function command.run(request)
  local context, found, cells = choose.cells(request)
  local dir = assert(found.where.dir)
  local function program(name)
    return name and name:find("/") and path.resolve(dir, name) or name
  end
  return native.json(list.map(cells, function(cell)
    local own = matrix.settings(cell)
    local planned = {
      name = cell.name,
      arch = own.arch or request.arch,
      profile = own.profile or request.profile,
      toolkit = own.toolkit and path.resolve(dir, own.toolkit) or request.toolkit,
      cxx = program(own.cxx) or request.cxx,
      cudacxx = program(own.cudacxx) or request.cudacxx,
      target = request.target,
      sysroot = request.sysroot,
      emulator = request.emulator,
      python = request.python,
      defines = defines_of(context, own.options or {}),
    }
    local wanted = own.toolkit and version.parse(own.toolkit)
    if wanted then
      planned.toolkit, planned.problem = installed.find(context, wanted)
    end
    return planned
  end))
end

return command
