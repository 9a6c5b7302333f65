-- Runs CMake, and reads its messages and the answers of its file API.
local fail = require "lua.fail"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local pkg_config = require "rules.packages.pkg_config"
local programs = require "rules.programs"

local cmake = {}

local MAX_MESSAGE_BYTES = 8000

---CMake would take these from the environment. What they say reaches it as variables, or must not reach it.
local HIDDEN = { "CFLAGS", "CXXFLAGS", "CUDAFLAGS", "LDFLAGS", "CUDAHOSTCXX", "DESTDIR", "CMAKE_INSTALL_MODE" }

---A way to configure a project.
---@class CMakeCommand
---@field program string
---@field arguments string[] without the folders
---@field environment string[]
---@field tools string[] the programs that its result depends on
---@field has_ninja boolean the generator is Ninja, and not Make

---What configuring gave.
---@class CMakeRun
---@field build_dir string
---@field ok boolean
---@field out string
---@field errors string with the log of every search

---@param context Context
---@param ... CMakeVariables a later value wins
---@return CMakeCommand? command, string? problem
function cmake.command(context, ...)
  local program = programs.find(native.getenv("CMAKE") or "cmake", context.root)
  local ninja = programs.find("ninja", context.root)
  local builder = ninja or programs.find("make", context.root)
  if not program then
    return nil, "there is no cmake on PATH; install it, or name it with CMAKE"
  elseif not builder then
    return nil, "CMake needs ninja or make, and neither is on PATH"
  elseif context.build_dir:find(";", 1, true) then
    -- CMake would split the name there, and write to the file that its first part names.
    return nil, "CMake cannot work in a folder with a ';' in its path; choose another build folder with -B"
  end
  local self = { program = program, has_ninja = ninja ~= nil, tools = { program, builder } }
  local variables = { CMAKE_MAKE_PROGRAM = builder }
  for _, more in ipairs { ... } do
    for name, value in pairs(more) do
      variables[name] = type(value) == "string" and value or value and "ON" or "OFF"
    end
  end
  self.arguments = { "-G", ninja and "Ninja" or "Unix Makefiles", "--no-warn-unused-cli", "-Wno-dev" }
  for _, name in ipairs(list.keys(variables)) do
    -- CMake takes one pair of quotes off a value, and without them the blanks at its end.
    local needs_quotes = variables[name]:find("['%s]$")
    list.push(self.arguments, (needs_quotes and "-D%s='%s'" or "-D%s=%s"):format(name, variables[name]))
    if name:find("_COMPILER$") and path.is_absolute(variables[name]) then
      list.push(self.tools, variables[name])
    end
  end
  self.environment = list.extend(list.map(HIDDEN, function(name)
    return name .. "="
  end), pkg_config.target_environment(context))
  return self
end

---A text that changes with the command, or with any of `more`.
---@param command CMakeCommand
---@param more string[]
---@return string
function cmake.key(command, more)
  return native.digest(table.concat(list.join({ command.program }, command.arguments, command.environment, more), "\0"))
end

---@param command CMakeCommand
---@param source string
---@param build_dir string
---@param more string[]? arguments
---@return CMakeRun
function cmake.configure(command, source, build_dir, more)
  native.write(build_dir .. "/.cmake/api/v1/query/codemodel-v2", "")
  native.write(build_dir .. "/.cmake/api/v1/query/cmakeFiles-v1", "")
  local line = list.join({ command.program, "-S", source, "-B", build_dir }, more, command.arguments)
  -- The flags of a Make that has started cubuild, such as -n, are not for CMake's trial builds.
  local status, out, errors = native.run(line, build_dir, list.join(command.environment, { "MAKEFLAGS=" }))
  return { build_dir = build_dir, ok = status == 0, out = out, errors = errors }
end

---The messages of a run. Each starts in the first column, and its other lines are indented or empty.
---@param run CMakeRun
---@return string[]
function cmake.messages(run)
  return list.matches(("\n" .. run.errors):gsub("\n(%S)", "\0%1"), "[^\0]+")
end

---The start of what a tool printed, for the end of an error message.
---@param text string
---@return string
function cmake.excerpt(text)
  text = text:gsub("\n\n+", "\n"):match("^.*%S") or ""
  return #text > MAX_MESSAGE_BYTES and text:sub(1, MAX_MESSAGE_BYTES) .. "..." or text
end

---Why a run failed, in CMake's words.
---@param run CMakeRun
---@return string
function cmake.complaint(run)
  local kept = list.filter(cmake.messages(run), function(message)
    return not (message:find("^CMake Debug Log") or message:find("^Call Stack") or message:find("^CMake Deprecation"))
  end)
  return cmake.excerpt(kept[1] and table.concat(kept, "\n") or run.out)
end

---One file of the file API's reply.
---@param run CMakeRun
---@param pattern string
---@return table
function cmake.reply(run, pattern)
  local folder = run.build_dir .. "/.cmake/api/v1/reply"
  local file = native.glob(folder, pattern, true)[1]
  return file and native.parse_json(native.read(file) or "") or fail.at(nil, "CMake left no %s in %s", pattern, folder)
end

---The targets that a run has planned, each with its name, its id and the jsonFile that describes it.
---@param run CMakeRun
---@return table[]
function cmake.targets(run)
  return cmake.reply(run, "codemodel-v2-*.json").configurations[1].targets
end

return cmake
