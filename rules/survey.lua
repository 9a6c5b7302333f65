-- Reads a folder of sources and guesses how they are built, for `cubuild init`.
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local ready = require "rules.ready"
local sources = require "rules.sources"

local survey = {}

---Every path is relative to the folder.
---@class Survey
---@field files string[] all sources and headers
---@field mains string[] the sources that define main
---@field others string[]
---@field included string[] sources that are only #included
---@field as_cuda string[] C++ sources with kernels in them
---@field includes string[] folders to search for headers
---@field deps string[] as a description writes them
---@field rdc boolean
---@field lambdas boolean

local OTHER_HEADERS = {
  ["cublas.h"] = "cuda.cublas",
  ["cufftXt.h"] = "cuda.cufft",
  ["cusolverSp.h"] = "cuda.cusolver",
  ["cusparse_v2.h"] = "cuda.cusparse",
  ["cuda_runtime_api.h"] = "cuda.cudart",
  -- Many sources include it without calling the driver.
  ["cuda.h"] = "cuda.cudart",
  ["omp.h"] = "openmp",
  ["mpi.h"] = "mpi",
  ["nccl.h"] = 'find { name = "nccl", header = "nccl.h", lib = "nccl" }',
  ["cudnn.h"] = 'find { name = "cudnn", header = "cudnn.h", lib = "cudnn" }',
}

local DRIVER_CALLS = { "Init", "Ctx", "Module", "DeviceGet", "Mem", "LaunchKernel", "TensorMap" }

---Device code needs linking when it is declared apart from its definition, or launches kernels.
---@param code string
---@return boolean
local function needs_rdc(code)
  for body in code:gmatch("__global__[^;{]*(%b{})") do
    if body:find("<<<", 1, true) then
      return true
    end
  end
  return (
    code:find("extern%s+__device__")
    or code:find("extern%s+__constant__")
    or code:find("__device__[^;{}=]*%)%s*;")
  ) ~= nil
end

---@param code string
---@param deps table<string, true>
local function note_calls(code, deps)
  for _, call in ipairs(DRIVER_CALLS) do
    deps["cuda.driver"] = deps["cuda.driver"] or code:find("%f[%w_]cu" .. call .. "[%w_]*%s*%(") and true
  end
  deps.openmp = deps.openmp or code:find("#%s*pragma%s+omp") and true
end

---The file that `#include name` in `file` means, and the folder to search for it if one is needed.
---@param by_base table<string, string[]>
---@param file string
---@param name string
---@param is_quoted boolean
---@return string? found, string? folder
local function resolve_include(by_base, file, name, is_quoted)
  local candidates = by_base[path.base(name)] or {}
  local beside = path.resolve(path.folder("/" .. file), name):sub(2)
  if is_quoted and list.has(candidates, beside) then
    return beside, nil
  end
  local found = list.find(candidates, function(candidate)
    return ("/" .. candidate):sub(-#name - 1) == "/" .. name
  end)
  return found, found and (found == name and "." or found:sub(1, -#name - 2))
end

---@param root string
---@param is_skipped (fun(root: string, file: string): boolean)?
---@return string[] files, table<string, string[]> by_base
local function files_of(root, is_skipped)
  local by_base = {}
  local found = list.map(native.glob(root, "**/*", true), function(absolute)
    local file, extension = path.shown(root, absolute), path.extension(absolute)
    if is_skipped and is_skipped(root, file) then
      return nil
    end
    local base = path.base(file)
    by_base[base] = list.push(by_base[base] or {}, file)
    return (sources.LANGUAGES[extension] or sources.HEADERS[extension]) and file
  end)
  return found, by_base
end

---@param root string
---@param is_skipped (fun(root: string, file: string): boolean)?
---@return Survey
function survey.read(root, is_skipped)
  local known = setmetatable({}, { __index = OTHER_HEADERS })
  for name, library in pairs(ready.TOOLKIT_LIBRARIES) do
    known[library.header] = OTHER_HEADERS[library.header] or ("cuda." .. name)
  end
  local result = { mains = {}, others = {}, included = {}, as_cuda = {}, rdc = false, lambdas = false }
  local files, by_base = files_of(root, is_skipped)
  local deps, folders, included, has_main = {}, {}, {}, {}
  local has_cuda, has_host_main = false, false
  for _, file in ipairs(files) do
    local code = native.strip_source(native.read(root .. "/" .. file) or "")
    local language = sources.LANGUAGES[path.extension(file)]
    for at, opening, name in code:gmatch('()#%s*include%s*(["<])([^">\n]+)') do
      local found, folder = resolve_include(by_base, file, name, opening == '"')
      included[found or ""], folders[#folders + 1] = true, folder
      -- A library that is included only under some macro may well not be installed.
      local is_optional = code:sub(math.max(1, at - 80), at - 1):find("#%s*if[^\n]*%s*$")
      deps[not found and not is_optional and known[name] or ""] = true
    end
    note_calls(code, deps)
    has_main[file] = code:find("%f[%w_]main%s*%b()[%s%w]*{")
    local has_kernels = language == "c++" and (code:find("<<<", 1, true) or code:find("__global__", 1, true))
    result.as_cuda[#result.as_cuda + 1] = has_kernels and file or nil
    has_cuda = has_cuda or language == "cuda"
    has_host_main = has_host_main or has_main[file] ~= nil and language ~= "cuda"
    result.rdc = result.rdc or needs_rdc(code)
    result.lambdas = result.lambdas or code:find("%]%s*__device__") ~= nil or code:find("%]%s*__host__") ~= nil
  end
  for _, file in ipairs(files) do
    if sources.LANGUAGES[path.extension(file)] then
      list.push(included[file] and result.included or has_main[file] and result.mains or result.others, file)
    end
  end
  deps[""] = nil
  -- CUDA sources bring the runtime with them.
  deps["cuda.cudart"] = (has_host_main and #result.mains > 1 or not has_cuda) and deps["cuda.cudart"] or nil
  result.files, result.deps, result.includes = files, list.keys(deps), list.unique(folders)
  return result
end

return survey
