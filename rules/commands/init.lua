-- `cubuild init`: a description for the sources in a folder.
local description = require "lua.description"
local fail = require "lua.fail"
local from_cmake = require "rules.import.from_cmake"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local pyproject = require "rules.python.pyproject"
local python_survey = require "rules.python.survey"
local survey = require "rules.survey"
local syntax = require "rules.import.syntax"

local command = {}

local field, quoted = syntax.field, syntax.quoted

local FIRST_SOURCE = [[
#include <cstdio>

__global__ void greet() {
    printf("Hello from thread %d\n", threadIdx.x);
}

int main() {
    greet<<<1, 4>>>();
    cudaError_t launched = cudaGetLastError();
    cudaError_t status = launched != cudaSuccess ? launched : cudaDeviceSynchronize();
    if (status != cudaSuccess)
        fprintf(stderr, "%s\n", cudaGetErrorString(status));
    return status != cudaSuccess;
}
]]

local ARCH_NOTE = [[
  -- With no list, the build is for this machine's GPU. To choose:
  -- arch = { "sm_80", "sm_90+ptx" },
]]

local CMAKE_NOTE = [[
That is a guess from the sources. To take the targets and flags of CMakeLists.txt instead, remove
cubuild.lua and run `cubuild init --from-cmake BUILD`, where BUILD is a folder that CMake has configured.
]]

local NO_MODULE_NOTE = [[
No source here defines a Python module. When one does, declare it with python_module in cubuild.lua,
and set build-backend = "cubuild.backend" in pyproject.toml to make wheels.
]]

---Globs for `files`: one for each top folder and extension, so that new files are picked up.
---@param files string[]
---@return string[]
local function globs_of(files)
  return list.unique(list.map(files, function(file)
    local top = file:match("^[^/]+/")
    return (top and top .. "**/*." or "*.") .. path.extension(file)
  end))
end

---The `sources` and `exclude` lines that name `files` and none of `unwanted`.
---@param found Survey
---@param files string[]
---@param unwanted string[]? nil to name the files one by one
---@return string
local function source_fields(found, files, unwanted)
  local patterns = unwanted and globs_of(files) or files
  local items = list.map(patterns, quoted)
  for _, file in ipairs(found.as_cuda) do
    if list.has(files, file) then
      list.push(items, ('{ %s, language = "cuda" }'):format(quoted(file)))
    end
  end
  if not unwanted and #files == 1 then
    items = { items[#items] }
  end
  local excluded = list.filter(unwanted or {}, function(file)
    return list.has(patterns, globs_of({ file })[1])
  end)
  return field("sources", items) .. field("exclude", list.map(excluded, quoted))
end

---A target name like `wanted` that is not taken yet.
---@param taken table<string, true>
---@param wanted string
---@return string line
local function name_field(taken, wanted)
  return field("name", { quoted(list.claim_name(taken, syntax.name(wanted))) })
end

---@param found Survey
---@param project string
---@return string[]
local function targets_of(found, project)
  local taken, deps = { all = true, clean = true }, field("deps", found.deps)
  if #found.mains <= 1 then
    local all = list.join(found.mains, found.others)
    local body = name_field(taken, project) .. source_fields(found, all, found.included) .. deps
    local public = list.has(found.includes, "include") and '  public = { includes = "include" },\n' or ""
    return { found.mains[1] and "executable {\n" .. body .. "}\n" or "library {\n" .. body .. public .. "}\n" }
  end
  local parts = {}
  for _, main in ipairs(found.mains) do
    local stem = path.base(main):match("^(.*)%.")
    local name = stem == "main" and main:match("([^/]+)/[^/]*$") or stem
    local uses = found.others[1] and field("deps", { "common" }) or deps
    list.push(parts, "executable {\n" .. name_field(taken, name) .. source_fields(found, { main }) .. uses .. "}\n")
  end
  if found.others[1] then
    local body = name_field(taken, "common")
      .. source_fields(found, found.others, list.join(found.mains, found.included))
    table.insert(parts, 1, "local common = library {\n" .. body .. deps .. "}\n")
  end
  return parts
end

---Programs are left out, since they are no part of a wheel.
---@param found Survey
---@param python PythonSurvey
---@return string[]
local function modules_of(found, python)
  local deps = field("deps", list.join({ python.uses[1] and "python." .. python.uses[1] }, found.deps))
  local unwanted = list.join(found.mains, found.included)
  local function module(name, body)
    return "python_module {\n" .. field("name", { quoted(name) }) .. body .. "}\n"
  end
  if not python.modules[2] then
    return { module(python.modules[1].name, source_fields(found, found.others, unwanted) .. deps) }
  end
  local own = list.map(python.modules, function(each)
    return each.source
  end)
  local rest = list.filter(found.others, function(file)
    return not list.has(own, file)
  end)
  local parts = list.map(python.modules, function(each)
    return module(each.name, source_fields(found, { each.source }) .. (rest[1] and field("deps", { "common" }) or deps))
  end)
  if rest[1] then
    local body = field("name", { '"common"' }) .. source_fields(found, rest, list.join(unwanted, own)) .. deps
    table.insert(parts, 1, "local common = library {\n" .. body .. "}\n")
  end
  return parts
end

---@param found Survey
---@param project string
---@param python PythonSurvey? of a project with extension modules
---@return string
function command.describe(found, project, python)
  local defaults = ARCH_NOTE
    .. field("std", { quoted("c++17") })
    .. field("includes", list.map(found.includes, quoted))
    .. field("rdc", { found.rdc and "true" or nil })
    .. field("cuda_flags", { found.lambdas and quoted("--extended-lambda") or nil })
  local head = { ("project { name = %s }\n"):format(quoted(project)), "defaults {\n" .. defaults .. "}\n" }
  return table.concat(list.extend(head, python and modules_of(found, python) or targets_of(found, project)), "\n")
end

---@param request Request
---@return string
function command.run(request)
  local file = request.root .. "/" .. description.FILE
  if request.words[1] then
    fail.at(nil, "init takes no arguments; name another folder with -C")
  elseif native.kind(file) then
    fail.at(nil, "%s exists already", file)
  elseif request.from_cmake then
    return from_cmake.run(request, file)
  end
  local is_python, name = python_survey.applies(request.root), description.new(request).project.name
  local found, written = survey.read(request.root, is_python and python_survey.is_foreign or nil), description.FILE
  local python = is_python and python_survey.read(request.root, found.files, found.others, name)
  if python and python.modules[1] then
    native.write(file, command.describe(found, python.name, python))
    return pyproject.offer(request.root, python)
  end
  if not (found.mains[1] or found.others[1] or native.kind(request.root .. "/main.cu")) then
    native.write(request.root .. "/main.cu", FIRST_SOURCE)
    found.mains, written = { "main.cu" }, written .. " and main.cu"
  end
  native.write(file, command.describe(found, name))
  local cmake_note = native.kind(request.root .. "/CMakeLists.txt") and CMAKE_NOTE or ""
  return ("Wrote %s. Run cubuild to build.\n%s%s"):format(written, is_python and NO_MODULE_NOTE or "", cmake_note)
end

return command
