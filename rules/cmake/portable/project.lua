-- `cubuild gen cmake --standalone -B .`: a CMakeLists.txt that can be committed. It holds every
-- configuration of the description, and nothing of this machine.
local Text = require "rules.cmake.text"
local Variant = require "rules.cmake.portable.variant"
local architectures = require "rules.cmake.portable.architectures"
local list = require "lua.list"
local merge = require "rules.cmake.portable.merge"
local native = require "native"
local open = require "rules.cmake.portable.open"
local options = require "lua.options"
local profiles = require "lua.profiles"
local settings = require "lua.settings"
local statements = require "rules.cmake.portable.statements"
local variants = require "rules.cmake.portable.variants"

local project = {}

local FOR_CMAKE = { "toolkit", "cxx", "cudacxx", "python", "target", "sysroot", "emulator" }

local SAMPLED = [[
The options have too many combinations to run each, so every pair and a sample were run. Where three or
more of them differ from their defaults, CMake may build something other than cubuild would.]]

local CHECK_TEXT = [[
# Stops if text that is left open has a character that would not reach a compiler as it is.
function(cubuild_check_text title text)
  if(text MATCHES "[][;,\"'$`\\<>#]" AND NOT text IN_LIST ARGN)
    message(FATAL_ERROR "The value of ${title} cannot have '${CMAKE_MATCH_0}' in it.")
  endif()
endfunction()]]

---@param text CMakeText
---@param shared Shared
---@param option Option
local function write_option(text, shared, option)
  local name, help = option.name, Text.quoted(option.help or "")
  if type(option.default) == "boolean" then
    text:line(("option(%s %s %s)"):format(name, help, option.default and "ON" or "OFF"))
    return
  end
  text:line(("set(%s %s CACHE STRING %s)"):format(name, Text.quoted(tostring(option.default)), help))
  if option.choices then
    local choices = list.map(option.choices, tostring)
    text:call("set_property", { "CACHE", name, "PROPERTY", "STRINGS" }, { choices })
    local condition = ("NOT (%s)"):format(table.concat(shared.axis_by_key[name].tests, " OR "))
    text:line(Text.stopping(condition, ("%s takes one of %s."):format(name, table.concat(choices, ", "))))
  elseif type(option.default) == "number" then
    local is_whole = math.type(option.default) == "integer"
    local pattern = is_whole and "^(0|-?[1-9][0-9]*)$" or "^-?[0-9.]+(e[-+]?[0-9]+)?$"
    text:line(
      Text.stopping(
        ('NOT %s MATCHES "%s"'):format(name, pattern),
        ("%s takes a %snumber."):format(name, is_whole and "whole " or "")
      )
    )
  end
end

---The flags of build types: -lineinfo for CMake's own, and all of them for profiles that it lacks or that inherit.
---@param text CMakeText
---@param shared Shared
---@param declared table<string, Profile>
local function write_build_types(text, shared, declared)
  local axis = shared.axis_by_key.cubuild_profile
  text:line("", "# A build type stands for each profile.")
  if shared.functions.cubuild_enable_cuda then
    for _, kind in ipairs { "DEBUG", "RELWITHDEBINFO" } do
      text:line(('string(APPEND CMAKE_CUDA_FLAGS_%s_INIT " -lineinfo")'):format(kind))
    end
  end
  for _, name in ipairs(list.unique(list.join({ "device-debug" }, list.keys(declared)))) do
    if open.build_type(name) == name or declared[name].inherits then
      local merged = settings.merge(list.filter(profiles.layers(declared, name), function(layer)
        return not layer.where
      end))
      local host = list.join(merged.host_flags, { merged.defines[1] and "-D" .. merged.defines[1] })
      for _, language in ipairs(list.join({ shared.has_c and "C" or nil }, { "CXX", "CUDA" })) do
        local flags = table.concat(list.join(host, language == "CUDA" and merged.cuda_flags or nil), " ")
        flags = language == "CUDA" and flags:gsub("%-O", "-Xcompiler=-O") or flags
        text:call("set", { ("CMAKE_%s_FLAGS_%s"):format(language, open.build_type(name):upper()), flags })
      end
    end
  end
  text:line("if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)")
  local default = open.build_type(shared.request.profile or profiles.DEFAULT)
  text:line(('  set(CMAKE_BUILD_TYPE %s CACHE STRING "The build type" FORCE)'):format(default), "endif()")
  if axis then
    text:line(
      Text.stopping(
        "CMAKE_CONFIGURATION_TYPES",
        "This project's targets vary with the build type. Use a generator with only one."
      )
    )
    text:line('string(TOLOWER "${CMAKE_BUILD_TYPE}" cubuild_type)', "set(cubuild_profile release)")
    for _, name in ipairs(axis.values) do
      if name ~= "release" then
        text:line(("if(cubuild_type STREQUAL %s)"):format(Text.quoted(open.build_type(name):lower())))
        text:line(("  set(cubuild_profile %s)"):format(name), "endif()")
      end
    end
  end
end

---Where the word for free text starts a path, the text may be absolute, or else counts from its description's folder.
---@param shared Shared
---@param axis OpenAxis
---@param body string
---@param preamble string[] receives the statements that work out those paths
---@return string body
local function resolve_paths(shared, axis, body, preamble)
  local reference, taken = axis.free.reference, {}
  for _, name in ipairs(list.keys(shared.texts)) do
    local folder = Text.quoted(Variant.SOURCE_DIR .. ("/" .. name:sub(2)):match("(.*)/"))
    local start = (folder:sub(2, -2) .. "/" .. axis.values[1]):gsub("%p", "%%%0")
    if body:find(start) then
      local variable = list.claim_name(taken, "cubuild_path_" .. reference:match("{(.*)}"))
      body = body:gsub(start, "${" .. variable .. "}")
      list.push(preamble, ('get_filename_component(%s "%s" ABSOLUTE BASE_DIR %s)'):format(variable, reference, folder))
    end
  end
  return body
end

---@param shared Shared
---@param first Variant the run with every default
---@param body string[]
---@return string
local function whole_text(shared, first, body)
  local text, described = Text.new(), first.context.description
  local version = described.project.version and described.project.version:match("^%d[%d.]*%f[^%d]")
  text:call(
    "project",
    list.join(
      { described.project.name },
      version and { "VERSION", version },
      { "LANGUAGES", shared.has_c and "C" or nil },
      { "CXX" }
    )
  )
  text:line(shared.options[1] and "" or nil)
  for _, option in ipairs(shared.options) do
    write_option(text, shared, option)
  end
  write_build_types(text, shared, described.profiles)
  local checks, rest = {}, table.concat(body, "\n")
  for _, axis in ipairs(shared.axes) do
    if axis.free then
      local word, reference = tostring(axis.values[1]):gsub("%p", "%%%0"), axis.free.reference
      if type(axis.free.default) == "string" then
        local known = list.map(table.move(axis.values, 2, #axis.values, 1, {}), Text.quoted)
        list.push(
          checks,
          ('%s("%s" "%s" %s)'):format(first:define(CHECK_TEXT), axis.title, reference, table.concat(known, " "))
        )
        rest = resolve_paths(shared, axis, rest, checks)
      end
      rest = rest:gsub(word, (reference:gsub("%%", "%%%%")))
    end
  end
  for _, name in ipairs(list.keys(shared.functions)) do
    text:line("", shared.functions[name])
  end
  text:line(checks[1] and "\n" .. table.concat(checks, "\n") or nil)
  text:line("", rest)
  return text:text()
end

---CUDA is enabled where a run first needs it, or at the start if every run does.
---@param outcomes Outcome[]
local function hoist_cuda(outcomes)
  for _, outcome in ipairs(outcomes) do
    if not outcome.has_cuda and not outcome.problem then
      return
    end
  end
  local atom
  for _, outcome in ipairs(outcomes) do
    for at = #outcome.atoms, 1, -1 do
      atom = outcome.atoms[at].key == architectures.ENABLE_CUDA and table.remove(outcome.atoms, at) or atom
    end
  end
  for _, outcome in ipairs(atom and outcomes or {}) do
    if outcome.atoms[1] ~= atom then
      table.insert(outcome.atoms, 1, atom)
    end
  end
end

---@param request Request
---@return string
function project.run(request)
  for _, name in ipairs(FOR_CMAKE) do
    if request[name] then
      native.note(("cubuild: warning: --%s does not go into the file; give it to CMake"):format(name))
      request[name] = nil
    end
  end
  local shared = { request = request, axes = {}, axis_by_key = {}, atoms = {}, options = {}, functions = {} }
  shared.names, shared.taken, shared.texts = {}, {}, {}
  local function run(choice, typed)
    local variant = Variant.new(shared, choice, typed)
    statements.write(variant)
    return variant
  end
  local first = run({}, true)
  native.relax_limits()
  if first.problem then
    error(first.problem, 0)
  end
  options.check_known(first.context.description.options, list.keys(request.options))
  profiles.layers(first.context.description.profiles, request.profile or profiles.DEFAULT)
  local outcomes = variants.explore(shared.axes, function(choice, typed)
    -- The rest of a run would take far more memory.
    local variant = run(choice, typed)
    return { choice = choice, atoms = variant.atoms, problem = variant.problem, has_cuda = variant.has_cuda }
  end)
  hoist_cuda(outcomes)
  local text = whole_text(shared, first, merge.lines(shared.axes, outcomes))
  if variants.are_complete(shared.axes) then
    return text
  end
  native.note("cubuild: warning: " .. SAMPLED:gsub("\n", " ") .. " To have all of them run, fix some options with -D.")
  return "# " .. SAMPLED:gsub("\n", "\n# ") .. "\n" .. text
end

return project
