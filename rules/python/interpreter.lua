-- Finds the Python that modules are built for, and asks it about itself.
local fail = require "lua.fail"
local files = require "lua.files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local version = require "lua.version"

local interpreter = {}

---@class Interpreter
---@field path string
---@field title string
---@field version Version
---@field suffix string how the files of its extension modules end
---@field has_abi3 boolean whether it loads modules of the stable ABI
---@field site_packages string its folder for packages, relative to a prefix
---@field include_dirs string[]
---@field folders string[] the real paths of sys.path
---@field packages table<string, string> the folder of each installed package that has a ready dependency

---Prints names and values, each ended by a zero byte. It imports no package, and ignores the current folder.
local QUESTIONS = [[
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import importlib.machinery, importlib.util, os, site, sysconfig
def say(name, *values):
    for value in values:
        sys.stdout.buffer.write(b"\0" + name.encode() + b"\0" + os.fsencode(value) + b"\0")
say("version", "%d.%d.%d" % sys.version_info[:3])
say("executable", sys.executable)
say("suffix", *importlib.machinery.EXTENSION_SUFFIXES)
say("abi3", *([] if sysconfig.get_config_var("Py_GIL_DISABLED") else ["yes"]))
say("site", sysconfig.get_path("platlib", "posix_prefix", {"platbase": "/prefix"}))
say("include", sysconfig.get_path("include"), sysconfig.get_path("platinclude"))
say("folder", *sys.path)
say("may_come", *([site.getusersitepackages()] if site.ENABLE_USER_SITE else []), *site.getsitepackages())
for name in ("pybind11", "nanobind", "torch"):
    spec = importlib.util.find_spec(name)
    say(name, *([os.path.dirname(spec.origin)] if spec and spec.has_location else []))
]]

---These change which interpreter a name means, or where that looks for packages.
local VARIABLES = { "PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE", "PYENV_VERSION" }

---@param context Context
---@return string
local function find(context)
  local root, typed = context.root, context.request.python
  if typed then
    local folder = path.resolve(root, typed)
    return native.kind(folder) == "folder" and programs.find(folder .. "/bin/python", root)
      or programs.find(typed, root)
      or fail.at(nil, "--python %s: there is no such program or environment; name another, or use --fresh", typed)
  end
  local active = native.getenv("VIRTUAL_ENV")
  if active then
    return programs.find(active .. "/bin/python", root)
      or fail.at(nil, "VIRTUAL_ENV=%s: there is no bin/python in that folder", active)
  end
  return programs.find("python3", root)
    or programs.find("python", root)
    or fail.at(nil, "there is no python3 on PATH; name an interpreter with --python")
end

---Runs a script that prints as QUESTIONS does.
---@param program string
---@param script string
---@param purpose string for the message
---@return table<string, string[]> answers with an empty list for any other name
function interpreter.run(program, script, purpose)
  local status, out, errors = native.run { program, "-B", "-c", script }
  if status ~= 0 or not out:find("\0", 1, true) then
    fail.at(nil, "%s cannot %s: %s", program, purpose, programs.complaint(out, errors))
  end
  local answers = setmetatable({}, {
    __index = function()
      return {}
    end,
  })
  for name, value in out:gmatch("\0([^\0]*)\0([^\0]*)\0") do
    answers[name] = list.push(answers[name], value)
  end
  return answers
end

---@param context Context
---@return Interpreter
local function examine(context)
  list.map(VARIABLES, native.getenv)
  native.watch(context.root .. "/.python-version")
  native.watch(context.root .. "/pyproject.toml")
  local program = find(context)
  local answers = interpreter.run(program, QUESTIONS, "answer as Python 3 does")
  local self = { path = answers.executable[1], suffix = answers.suffix[1], packages = {} }
  self.version = assert(version.parse(answers.version[1]))
  self.title = ("Python %d.%d (%s)"):format(self.version.major, self.version.minor, self.path)
  self.has_abi3 = answers.abi3[1] ~= nil and list.has(answers.suffix, ".abi3.so")
  self.site_packages = path.shown("/prefix", answers.site[1])
  self.include_dirs = list.unique(list.map(answers.include, native.real_path))
  local function is_outside_build(folder)
    return context.build_dir == context.root or not path.under(context.build_dir, folder .. "/")
  end
  local folders = list.filter(answers.folder, is_outside_build)
  self.folders = list.unique(list.map(folders, native.real_path))
  -- A package that comes, goes or gets another version changes the folder that holds it.
  local configuration = path.folder(path.folder(self.path)) .. "/pyvenv.cfg"
  list.map(list.join(folders, answers.may_come, { self.path, configuration }), native.watch)
  for _, name in ipairs { "pybind11", "nanobind", "torch" } do
    self.packages[name] = answers[name][1] and native.real_path(answers[name][1])
  end
  return self
end

---@param context Context
---@return Interpreter
function interpreter.ask(context)
  return context:once("python", function()
    return examine(context)
  end)
end

---Whether this is a build for a Python environment, whose toolkit then comes before the system's.
---@param context Context
---@return boolean
function interpreter.leads(context)
  local file = context.root .. "/pyproject.toml"
  -- Only a project that uses Python watches its absence, for which emitted files follow the whole folder.
  return context.request.python ~= nil
    or native.kind(file) == "file" and files.text(file):find("[\"']cubuild%.backend[\"']") ~= nil
end

---The folders of Python.h.
---@param context Context
---@param where Where
---@return string[]
function interpreter.headers(context, where)
  local self = interpreter.ask(context)
  local found = list.filter(self.include_dirs, function(folder)
    return files.probe(folder .. "/Python.h") or files.probe(folder .. "/pyconfig.h")
  end)
  return found[1] and found
    or fail.at(where, "%s has no Python.h; install its headers (on Debian, python3-dev)", self.title)
end

---The folder of an installed package.
---@param context Context
---@param name string
---@param where Where?
---@return string
function interpreter.package(context, name, where)
  local self = interpreter.ask(context)
  return self.packages[name]
    or fail.at(
      where,
      "python.%s: %s has no package %s; install it, list it in build-system.requires, or choose another with --python",
      name,
      self.title,
      name
    )
end

---A module's file, relative to a folder of packages.
---@param context Context
---@param target Declared
---@return string
function interpreter.module_file(context, target)
  return target.import_name:gsub("%.", "/") .. (target.abi3 and ".abi3.so" or interpreter.ask(context).suffix)
end

return interpreter
