-- Looks for nvcc on this machine.
local fail = require "lua.fail"
local interpreter = require "rules.python.interpreter"
local list = require "lua.list"
local named = require "rules.compilers.named"
local native = require "native"
local path = require "lua.path"
local programs = require "rules.programs"
local variables = require "rules.variables"
local version = require "lua.version"

local locate = {}

local USUAL_ROOTS = { "/usr/local/cuda", "/opt/cuda" }

---Where NVIDIA's packages and the HPC SDK put toolkits side by side.
local USUAL_PLACES = { { "/usr/local", "cuda*" }, { "/opt", "cuda*" }, { "/opt/nvidia/hpc_sdk", "*/*/cuda/*" } }

---The real path of the program `name`, since nvcc finds its files from its own path. The result is
---nil for a link to a launcher such as ccache.
---@param name string
---@param root string
---@return string?
local function real_nvcc(name, root)
  local found = programs.find(name, root)
  local real = found and native.real_path(found)
  local is_launcher = real and programs.LAUNCHERS[path.base(real)]
  return not is_launcher and real or nil
end

---The newest nvcc of NVIDIA's wheels, in the first of Python's folders that has one.
---@param context Context
---@return string?
local function from_wheels(context)
  for _, folder in ipairs(interpreter.ask(context).folders) do
    local found = list.reversed(native.glob(folder .. "/nvidia", "cu*/bin/nvcc"))[1]
    if found then
      return real_nvcc(found, context.root)
    end
  end
  return nil
end

---The nvcc that a build uses.
---@param context Context
---@return string
function locate.nvcc(context)
  local request = context.request
  local function in_folder(folder)
    return real_nvcc(folder .. "/bin/nvcc", request.root)
  end
  local root = request.toolkit or named.cuda_path(request)
  local rooted = root and in_folder(root)
  if root and not rooted then
    fail.at(nil, "%s%s: there is no bin/nvcc in that folder", request.toolkit and "--toolkit " or "--cuda-path=", root)
  end
  local given = (request.cudacxx or not rooted) and named.nvcc(request)
  if given then
    local found = real_nvcc(given.program, request.root) or fail.at(nil, "%s: there is no such nvcc", given.origin)
    return (not rooted or rooted == found) and found
      or fail.at(nil, "%s is not the nvcc of --toolkit %s; give --cudacxx nvcc, or its toolkit", given.origin, root)
  elseif rooted then
    return rooted
  end
  for _, variable in ipairs { "CUDA_HOME", "CUDA_PATH" } do
    local folder = native.getenv(variable)
    if folder then
      return in_folder(folder) or fail.at(nil, "%s=%s: there is no bin/nvcc in that folder", variable, folder)
    end
  end
  -- As in CMake, these prefixes may hold only the libraries, or be the folder of nvcc itself.
  for _, prefix in ipairs(variables.prefixes("CUDAToolkit_ROOT")) do
    local found = in_folder(prefix) or real_nvcc(prefix .. "/nvcc", request.root)
    if found then
      return found
    end
  end
  local in_python = interpreter.leads(context) and from_wheels(context)
  if in_python then
    return in_python
  end
  local folders = list.map(list.matches(native.getenv("PATH") or "", "[^:]+"), function(folder)
    return path.is_absolute(folder) and folder
  end)
  for _, usual in ipairs(USUAL_ROOTS) do
    list.push(folders, usual .. "/bin")
  end
  for _, folder in ipairs(folders) do
    local found = real_nvcc(folder .. "/nvcc", request.root)
    if found then
      return found
    end
  end
  -- Any other project may well have no Python.
  local has_python, last = pcall(from_wheels, context)
  return has_python and last
    or fail.at(
      nil,
      "there is no CUDA toolkit: nvcc is neither on PATH nor in %s; name one with --toolkit DIR or CUDA_HOME%s",
      table.concat(USUAL_ROOTS, " or "),
      has_python and ", or add cuda-toolkit[nvcc,cccl,cudart] to Python's environment" or ""
    )
end

---@param nvcc string
---@return Version?
function locate.version_of(nvcc)
  local _, banner = native.run { nvcc, "--version" }
  return version.parse(banner:match("release [%d.]+, V(%d+%.%d+%.%d+)") or "")
end

---@param variable string
---@return string[]
local function folders_in(variable)
  return list.filter(list.matches(native.getenv(variable) or "", "[^:]+"), path.is_absolute)
end

---Every name that may be an nvcc, the most wanted first.
---@param request Request
---@return string[]
local function candidates(request)
  local names = { request.toolkit and request.toolkit .. "/bin/nvcc" }
  for _, folder in ipairs(folders_in("CUBUILD_TOOLKITS")) do
    list.extend(list.push(names, folder .. "/bin/nvcc"), native.glob(folder, "*/bin/nvcc", true))
  end
  names[#names + 1] = (named.nvcc(request) or {}).program
  local prefixes = variables.prefixes("CUDAToolkit_ROOT")
  for _, folder in ipairs(list.join(folders_in("CUDA_HOME"), folders_in("CUDA_PATH"), prefixes)) do
    list.push(names, folder .. "/bin/nvcc")
  end
  for _, folder in ipairs(folders_in("PATH")) do
    list.push(names, folder .. "/nvcc")
  end
  for _, place in ipairs(USUAL_PLACES) do
    list.extend(names, native.glob(place[1], place[2] .. "/bin/nvcc", true))
  end
  return names
end

---@param request Request
---@return InstalledToolkit[]
function locate.installed(request)
  local found_programs = list.map(candidates(request), function(name)
    return real_nvcc(name, request.root)
  end)
  return list.map(list.unique(found_programs), function(nvcc)
    local root = nvcc:match("^(.+)/bin/nvcc$")
    local found = root and locate.version_of(nvcc)
    return found and { root = root, version = found }
  end)
end

return locate
