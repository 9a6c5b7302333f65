-- The globals of a description. It reaches files and variables only through calls that record
-- what was read, so that the build knows when to configure again.
local fail = require "lua.fail"
local fields = require "lua.fields"
local handle = require "lua.handle"
local list = require "lua.list"
local native = require "native"

local sandbox = {}

local STANDARD = list.matches(
  "assert error getmetatable ipairs next pairs pcall rawequal rawget rawlen select "
    .. "tonumber tostring type xpcall _VERSION",
  "%S+"
)

local INSTEAD = {
  io = "use read_file, exists, glob or generate",
  require = "use subdir",
  dofile = "use subdir",
  loadfile = "use subdir",
}

---Descriptions that are older than these names may use them for globals of their own.
local YIELDING = list.set(
  list.matches(
    "python python_module abi3 fetch cmake_project cmake components targets url sha256 git rev source discover "
      .. "cudacxx tools writable",
    "%S+"
  )
)

---@param ... any
local function print_note(...)
  local words = table.pack(...)
  for i = 1, words.n do
    words[i] = tostring(words[i])
  end
  native.note(table.concat(words, "\t"))
end

---A finalizer would run at a time that nothing decides, also long after the description has ended.
---@param object table
---@param metatable table?
---@return table
local function set_metatable(object, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then
    error("a description cannot have a __gc finalizer", 3)
  end
  local ok, result = pcall(setmetatable, object, metatable)
  return ok and result or error(result, 3)
end

---@param name string
---@return boolean
local function is_field(name)
  for _, shape in pairs(fields.shapes) do
    if shape.by_name[name] then
      return true
    end
  end
  return false
end

---The environment of one file. Globals that the file sets are its own.
---@param api table<string, any>
---@param variables table<string, true> gets the names that os.getenv is asked for
---@return table
function sandbox.new(api, variables)
  local getenv = native.keep_caller(function(name)
    if type(name) ~= "string" and type(name) ~= "number" then
      error(("bad argument #1 to 'getenv' (string expected, got %s)"):format(type(name)), 2)
    end
    variables[tostring(name)] = true
    return native.getenv(name)
  end)
  local known = { print = print_note, os = handle.object("os", { getenv = getenv }) }
  known.setmetatable = native.keep_caller(set_metatable)
  for _, name in ipairs(STANDARD) do
    known[name] = _G[name]
  end
  for _, name in ipairs { "string", "table", "math", "utf8" } do
    known[name] = handle.object(name, _G[name])
  end
  for name, value in pairs(api) do
    known[name] = value
  end
  local assigned = {}
  return setmetatable({}, {
    __index = function(_, name)
      if known[name] == nil and not assigned[name] then
        local hint = INSTEAD[name] and "; " .. INSTEAD[name]
          or fail.suggest(name, list.join(list.keys(api), list.keys(assigned)))
        error(("unknown global '%s'%s"):format(name, hint), 2)
      end
      return known[name]
    end,
    __newindex = function(globals, name, value)
      if YIELDING[name] then
        known[name] = nil
      elseif known[name] ~= nil then
        error(("'%s' belongs to cubuild and cannot be set"):format(name), 2)
      elseif is_field(name) then
        error(("'%s' does nothing as a global; put it in a call such as defaults, or make it local"):format(name), 2)
      end
      assigned[name] = true
      rawset(globals, name, value)
    end,
  })
end

return sandbox
