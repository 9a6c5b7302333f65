-- What a run of CMake depended on: the files that it read, and the places where a file would have changed its result.
local cmake = require "rules.packages.cmake"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"

local searched = {}

local VARIABLES = list.matches(
  "CMAKE_PREFIX_PATH CMAKE_INCLUDE_PATH CMAKE_LIBRARY_PATH CMAKE_PROGRAM_PATH CMAKE_TOOLCHAIN_FILE "
    .. "PKG_CONFIG PKG_CONFIG_PATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR CPATH LIBRARY_PATH",
  "%S+"
)

---These differ from one shell or build tool to the next, without a meaning for the result.
local FICKLE = list.set { "PATH", "PWD", "OLDPWD", "SHLVL", "TERM", "MAKEFLAGS", "MAKELEVEL", "DESTDIR", "TMPDIR" }

---The files that CMake read, apart from those in its build folder and the modules that only change with CMake.
---@param run CMakeRun
---@return string[]
function searched.scripts(run)
  local reply = run.ok and cmake.reply(run, "cmakeFiles-v1-*.json") or { inputs = {} }
  return list.unique(list.map(reply.inputs, function(input)
    local file = path.resolve(reply.paths.source, input.path)
    return not (path.under(run.build_dir, file) or input.isCMake and not path.base(file):find("^Find")) and file
  end))
end

---The folders of a prefix that change when a package is installed into it.
---@param prefix string
---@param packages string[]
---@return string[]
local function landing_places(prefix, packages)
  if not native.kind(prefix) then
    return { prefix }
  end
  local places = { prefix, prefix .. "/cmake" }
  for _, name in ipairs(packages) do
    list.push(places, prefix .. "/" .. name, prefix .. "/" .. name:lower())
  end
  for _, inner in ipairs { "lib", "lib64", "share", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu" } do
    local folder = prefix .. "/" .. inner
    list.push(places, folder)
    list.extend(places, native.kind(folder) and { folder .. "/cmake", folder .. "/pkgconfig" } or nil)
  end
  return places
end

---The files and folders in the log that CMAKE_FIND_DEBUG_MODE gives.
---@param run CMakeRun
---@param packages string[]
---@return string[]
local function logged_places(run, packages)
  local places, prefixes = {}, {}
  for _, message in ipairs(cmake.messages(run)) do
    local command = message:match("^CMake Debug Log[^\n]*%((find_%a+)%)")
    for line in (command and message or ""):gmatch("\n%s+(/[^\n]*)") do
      -- A library's names are given as a regular expression.
      local name = path.normal(line:find("%)$") and path.folder(line) or line)
      local is_prefix = command == "find_package" and not (name:find("%.cmake$") or name:find("%.cps$"))
      list.push(is_prefix and prefixes or places, name)
    end
  end
  for _, prefix in ipairs(list.unique(prefixes)) do
    list.extend(places, list.map(landing_places(prefix, packages), path.normal))
  end
  return places
end

---Whether a place changes for other reasons than that something was installed.
---@param context Context
---@param place string
---@return any
local function is_busy(context, place)
  local is_built = context.build_dir ~= context.root and path.under(context.build_dir, place .. "/")
  local is_ours = is_built or path.under(context.build_dir .. "/.cubuild", place)
  return is_ours or path.under(place, context.build_dir .. "/") or place == os.getenv("HOME")
end

---@param context Context
---@param run CMakeRun
---@param packages string[] the names that find_package was given
---@return string[] paths, table<string, string> variables
function searched.all(context, run, packages)
  local scripts, names, places = searched.scripts(run), list.join(VARIABLES), logged_places(run, packages)
  for _, package in ipairs(packages) do
    list.push(names, package .. "_ROOT", package:upper() .. "_ROOT", package .. "_DIR")
  end
  for _, script in ipairs(scripts) do
    local text = native.read(script) or ""
    list.extend(names, list.join(list.matches(text, "%$ENV{([%w_]+)}"), list.matches(text, "%sENV%s+([%w_]+)")))
    -- A package reads whichever configurations are installed beside it.
    places[#places + 1] = text:find("file(GLOB _", 1, true) and path.folder(script) or nil
  end
  local variables = {}
  for _, name in ipairs(names) do
    variables[name] = not FICKLE[name] and (native.getenv(name) or "") or nil
  end
  return list.extend(scripts, list.filter(list.unique(places), function(place)
    return not is_busy(context, place)
  end)), variables
end

return searched
