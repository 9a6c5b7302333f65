-- Reads a Python project and guesses its extension modules, for `cubuild init`.
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"

local survey = {}

---Every path is relative to the project's folder.
---@class PythonSurvey
---@field name string the distribution's
---@field version string?
---@field package_dir string? the folder of its package
---@field modules { name: string, source: string }[]
---@field uses string[] of "torch", "nanobind" and "pybind11", the first that it includes
---@field pyproject string? the text of pyproject.toml

local BINDINGS = { "PYBIND11_MODULE%s*%(%s*([%w_]+)", "NB_MODULE%s*%(%s*([%w_]+)", "%f[%w_]PyInit_([%w_]+)%s*%(" }
local FOLDERS = { torch = "torch", ATen = "torch", c10 = "torch", nanobind = "nanobind", pybind11 = "pybind11" }

---@param root string
---@return boolean
function survey.applies(root)
  return native.kind(root .. "/setup.py") == "file" or native.kind(root .. "/pyproject.toml") == "file"
end

---Whether a file lies in setuptools' output or in a virtual environment.
---@param root string
---@param file string
---@return boolean
function survey.is_foreign(root, file)
  local top = file:match("^([^/]+)/")
  return top ~= nil and (top == "build" or top == "dist" or native.kind(("%s/%s/pyvenv.cfg"):format(root, top)) ~= nil)
end

---A keyword's plain text in the table [project], or else in the call of setup.
---@param pyproject string?
---@param setup string
---@param key string
---@return string?
local function stated(pyproject, setup, key)
  local table_text = ("\n" .. (pyproject or "") .. "\n["):match("\n%[project%](.-)\n%[") or ""
  local call = (setup:match("%f[%w_]setup%s*(%b())") or "()"):sub(2, -2):gsub("%b()", "")
  return (table_text .. "\n" .. call):match("%f[%w_-]" .. key .. "%s*=%s*[\"'](%w[%w_.+-]*)[\"']")
end

---@param root string
---@param name string
---@return string?
local function package_of(root, name)
  local found = list.map(
    list.join(native.glob(root, "src/*/__init__.py", true), native.glob(root, "*/__init__.py", true)),
    function(file)
      local folder = path.folder(path.shown(root, file))
      return not path.base(folder):find("^tests?$") and path.base(folder):find("^[%a_][%w_]*$") and folder
    end
  )
  return list.find(found, function(folder)
    return path.base(folder):lower() == name:lower():gsub("[.-]", "_")
  end) or found[1]
end

---The name that setup.py gives to a module, or else one in the package.
---@param found PythonSurvey
---@param declared string[] the names in setup.py that are not taken yet
---@param own string the last part, as the source has it
---@return string
local function full_name(found, declared, own)
  local is_open = own == "TORCH_EXTENSION_NAME"
  for at, name in ipairs(declared) do
    if is_open or name:match("[^.]*$") == own then
      return table.remove(declared, at)
    end
  end
  return (found.package_dir and path.base(found.package_dir) .. "." or "") .. (is_open and "_C" or own)
end

---@param root string
---@param files string[] the sources and headers
---@param compiled string[] the sources that are compiled by themselves, and have no main
---@param default_name string
---@return PythonSurvey
function survey.read(root, files, compiled, default_name)
  local setup = native.read(root .. "/setup.py") or ""
  local found = { modules = {}, pyproject = native.read(root .. "/pyproject.toml") }
  found.name = stated(found.pyproject, setup, "name") or default_name:match("%w.*%w") or "project"
  found.version, found.package_dir = stated(found.pyproject, setup, "version"), package_of(root, found.name)
  local declared = list.matches(setup:gsub("%(%s*name%s*=", "("), "Extension%s*%(%s*[\"']([%a_][%w_.]*)[\"']")
  local included, taken, registers = {}, {}, nil
  for _, file in ipairs(files) do
    local code = native.strip_source(native.read(root .. "/" .. file) or "")
    for folder in code:gmatch('#%s*include%s*["<]([%w_]+)/') do
      included[FOLDERS[folder] or ""] = true
    end
    local own = list.has(compiled, file) and list.map(BINDINGS, function(pattern)
      return code:match(pattern)
    end)[1]
    if own then
      list.push(found.modules, { name = list.claim_name(taken, full_name(found, declared, own)), source = file })
    end
    registers = registers or list.has(compiled, file) and code:find("TORCH_LIBRARY%s*%(") and file
  end
  if registers and not found.modules[1] then
    found.modules[1] = { name = full_name(found, declared, "TORCH_EXTENSION_NAME"), source = registers }
  end
  -- PyTorch brings its own pybind11.
  found.uses = {
    list.find({ "torch", "nanobind", "pybind11" }, function(name)
      return included[name]
    end),
  }
  return found
end

return survey
