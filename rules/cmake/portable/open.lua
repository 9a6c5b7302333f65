-- What a description reads and CMake decides: options, the profile, variables and the tools' versions.
local Text = require "rules.cmake.text"
local architectures = require "rules.cmake.portable.architectures"
local description = require "lua.description"
local handle = require "lua.handle"
local list = require "lua.list"
local options = require "lua.options"
local profiles = require "lua.profiles"

local open = {}

---While the description runs, free text is this word and a number, and a free number starts here.
local WORD, FIRST_NUMBER = "cubuildOpen", 73901

open.FREE_TEXT = WORD .. "%d+"

---In a condition, these names are no variables.
local CONSTANTS = list.set(list.matches("on off yes no true false y n ignore not and or test", "%S+"))

local BUILD_TYPES = { release = "Release", debug = "Debug", profile = "RelWithDebInfo" }

---@param profile string
---@return string
function open.build_type(profile)
  return BUILD_TYPES[profile] or profile
end

---The values to try in place of a word. The rules may treat the default differently, and for a
---number, any literal may matter to the description's arithmetic.
---@param texts table<string, string>
---@param default string|number
---@return (string|number)[] likely, (string|number)[] possible
local function candidates_for(texts, default)
  if type(default) == "string" then
    return { default }, {}
  end
  local possible = {}
  for _, name in ipairs(list.keys(texts)) do
    for digits in texts[name]:gmatch("%f[%w_.]%d[%d.]*") do
      local number = tonumber(digits)
      list.extend(possible, number and { number - 1, number, number + 1 })
    end
  end
  return { default, default + 1, 0, 1 << 30 }, list.unique(possible)
end

---@param variant Variant
---@param title string
---@param reference string
---@param default string|number
---@param where Where
---@param special string? a value that always has runs of its own
---@return string|number
local function free_value(variant, title, reference, default, where, special)
  local number = FIRST_NUMBER + #variant.shared.axes
  local word = type(default) == "string" and WORD .. number or math.type(default) == "float" and number + 0.5 or number
  local axis = variant.shared.axis_by_key[reference]
  if not axis then
    local function candidates()
      return candidates_for(variant.shared.texts, default)
    end
    axis = { key = reference, title = title, where = where, values = { word, special }, tests = {} }
    setmetatable(axis.tests, {
      __index = function(_, index)
        local value = index > 1 and axis.values[index]
        return value and ('"%s" STREQUAL %s'):format(reference, Text.quoted(value)) or nil
      end,
    })
    axis.free = { reference = reference, default = default, candidates = candidates, probed = {} }
  end
  return variant:ask(axis)
end

---@param variant Variant
---@param key string a variable of CMake's
---@param values any[]
---@param spellings string[]?
---@return any
local function one_of(variant, key, values, spellings)
  local tests = {}
  for index, value in ipairs(values) do
    local test = type(value) == "number" and "%s EQUAL %s" or "%s STREQUAL %s"
    tests[index] =
      test:format(key, type(value) == "number" and value or Text.quoted(tostring((spellings or values)[index])))
  end
  return variant:ask { key = key, title = key, values = values, tests = tests }
end

---@param variant Variant
---@param option Option the checked fields
---@return any
function open.option(variant, option)
  local shared = variant.shared
  local value = options.declare(variant.context.description.options, option, shared.request.options)
  if shared.request.options[option.name] then
    return value
  end
  local function signature(of)
    return table.concat(list.map(list.join({ tostring(of.default) }, of.choices), tostring), "\0")
  end
  local first = list.find(shared.options, function(other)
    return other.name == option.name
  end)
  if first and signature(first) ~= signature(option) then
    local problem = "leave the option '%s' open, since its default or its choices vary; fix it with -D"
    variant:refuse(option.where, problem, option.name)
  end
  shared.options[#shared.options + 1] = not first and option or nil
  if type(option.default) == "boolean" then
    local test = CONSTANTS[option.name:lower()] and ('"${%s}"'):format(option.name) or option.name
    return variant:holds(test, option.default --[[@as boolean]])
  elseif option.choices then
    return one_of(variant, option.name, list.unique(list.join({ option.default }, option.choices)))
  end
  local title = ("the option '%s'"):format(option.name)
  return free_value(variant, title, ("${%s}"):format(option.name), option.default --[[@as string]], option.where)
end

---The profile, which CMake's build type chooses.
---@param variant Variant
---@return string
function open.profile(variant)
  local shared = variant.shared
  local names = list.join(
    { shared.request.profile or profiles.DEFAULT },
    { "release", "debug", "device-debug", "profile" }
  )
  local axis = shared.axis_by_key.cubuild_profile
  for _, name in ipairs(axis and list.keys(variant.context.description.profiles) or {}) do
    if not list.has(axis.values, name) then
      list.push(axis.values, name)
      list.push(axis.tests, "cubuild_profile STREQUAL " .. Text.quoted(name))
    end
  end
  return one_of(variant, "cubuild_profile", list.unique(names))
end

---A version that is written in the description, or one that CMake has in `variable`.
---@class OpenVersion
---@field known Version?
---@field variable string?
---@field variant Variant

---@type table<string, any>
local Version = { __name = "version" }

---@param a OpenVersion|string
---@param b OpenVersion|string
---@param operator "<"|"<="|"=="
---@return boolean
local function compare(a, b, operator)
  local function side(value)
    return getmetatable(value) == Version and (rawget(value, "known") or value) or value
  end
  local left, right = side(a), side(b)
  local is_left = getmetatable(left) == Version
  if not (is_left or getmetatable(right) == Version) then
    return operator == "<" and left < right or operator == "<=" and left <= right or operator == "==" and left == right
  end
  local unknown, bound = is_left and left or right, is_left and right or left
  if getmetatable(bound) == Version or not tostring(bound):find("^%d[%d.]*$") then
    error(('cannot compare a version with %s; write version "12.8"'):format(bound), 3)
  end
  -- Only the parts that both have count, so "above 12.8" means "at least 12.9".
  local function reaches(step)
    local least = tostring(bound):gsub("%d+$", function(last)
      return tostring(last + step)
    end)
    return unknown.variant:holds(unknown.variable .. " VERSION_GREATER_EQUAL " .. least, true)
  end
  if operator == "==" then
    return reaches(0) and not reaches(1)
  end
  return reaches((operator == "<") == is_left and 0 or 1) ~= is_left
end

for name, operator in pairs { __lt = "<", __le = "<=", __eq = "==" } do
  Version[name] = function(a, b)
    return (operator ~= "==" or getmetatable(a) == getmetatable(b)) and compare(a, b, operator)
  end
end

function Version.__tostring(self)
  return rawget(self, "known") and tostring(self.known) or Text.variable(self.variable)
end

function Version.__concat(a, b)
  return tostring(a) .. tostring(b)
end

function Version.__index(self, key)
  if rawget(self, "known") then
    return self.known[key]
  elseif key == "major" and self.variable == "CUDAToolkit_VERSION" then
    return self.variant:holds("CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13", true) and 13 or 12
  end
  local where = description.here(self.variant.context.description)
  return self.variant:refuse(where, "know a version's '%s'; compare the whole version instead", key)
end

---@param known Version
---@return table
function open.written_version(known)
  return setmetatable({ known = known }, Version)
end

---@param variant Variant
---@return table
function open.cuda_version(variant)
  architectures.enable_cuda(variant)
  return setmetatable({ variant = variant, variable = "CUDAToolkit_VERSION" }, Version)
end

---@param variant Variant
---@return table
function open.host(variant)
  return handle.object("host", {}, {
    compiler = function()
      return variant:holds('CMAKE_CXX_COMPILER_ID MATCHES "Clang"', false) and "clang" or "gcc"
    end,
    cross = function()
      return variant:holds("CMAKE_CROSSCOMPILING", false)
    end,
    processor = function()
      return variant:holds('CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64"', false) and "aarch64" or "x86_64"
    end,
    version = function()
      return setmetatable({ variant = variant, variable = "CMAKE_CXX_COMPILER_VERSION" }, Version)
    end,
  })
end

---@param variant Variant
---@return table
function open.os(variant)
  local function getenv(name)
    local where = description.here(variant.context.description)
    if not tostring(name):find("^[%w_]+$") then
      variant:refuse(where, "read the variable '%s'", name)
    end
    local value = free_value(variant, "the variable " .. name, ("$ENV{%s}"):format(name), "", where, "")
    return value ~= "" and value or nil
  end
  return handle.object("os", { getenv = getenv })
end

return open
