-- The project that is being imported: where its files are, and what could not be carried over.
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"

---@class ImportedProject
---@field build CMakeBuild
---@field root string the folder of the description
---@field headings string[] the kinds of things that are not carried over
---@field notes table<string, string[]> those things, by heading
---@field targets ImportedTarget[] each after those that it depends on, once they are linked
---@field by_name table<string, ImportedTarget> by CMake's name
---@field by_file table<string, ImportedTarget> by each file that CMake makes of it
---@field packages ImportedPackage[]
---@field defaults Item[]
---@field profile Item[] what the project adds to its build type
---@field toolkit string? the real path of CUDA's folder
local Project = {}
Project.__index = Project

---@param build CMakeBuild
---@param root string
---@return ImportedProject
function Project.new(build, root)
  local self = { build = build, root = root, headings = {}, notes = {} }
  self.targets, self.by_name, self.by_file, self.packages = {}, {}, {}, {}
  local nvcc = build.cache.CUDAToolkit_NVCC_EXECUTABLE or build.cache.CUDA_NVCC_EXECUTABLE
  nvcc = build.compilers.CUDA and build.compilers.CUDA.id == "NVIDIA" and build.compilers.CUDA.path or nvcc
  self.toolkit = nvcc and native.real_path(path.folder(path.folder(nvcc)))
  return setmetatable(self, Project)
end

---Records something that is not carried over.
---@param heading string the kind of thing, and what to do about it
---@param entry string? which one it is
function Project:note(heading, entry)
  self.headings[#self.headings + 1] = not self.notes[heading] and heading or nil
  self.notes[heading] = list.push(self.notes[heading] or {}, entry)
end

---Whether a path is CMake's build folder or lies in it. In a build among the sources, none does.
---@param file string
---@return boolean
function Project:is_built(file)
  local folder = self.build.folder
  return (file == folder or path.under(folder, file) ~= nil) and not path.under(folder, self.build.source .. "/")
end

---@param file string
---@return boolean
function Project:is_own(file)
  return path.under(self.build.source, file .. "/") ~= nil and not self:is_built(file)
end

---Whether a folder holds the toolkit's headers or libraries, which cubuild finds by itself.
---@param folder string
---@return boolean
function Project:is_toolkit(folder)
  local inside = self.toolkit and path.under(self.toolkit, native.real_path(folder) or folder)
  inside = inside and inside:gsub("^targets/[^/]+/", ""):gsub("/cccl$", ""):gsub("/stubs$", "")
  return inside == "include" or inside == "lib" or inside == "lib64"
end

---A path as the description gives it. It is relative, unless it has nothing to do with the project.
---@param file string
---@return string
function Project:shown(file)
  local source = self.build.source
  local is_near = source == self.root and path.under(source:match("^/[^/]*/[^/]*") or source, file)
  return file == source and "." or path.under(source, file) or is_near and path.way(source, file):sub(2) or file
end

---Notes a value that goes into the description, if it is a path that only this machine may have.
---@param value string
function Project:note_path(value)
  if path.is_absolute(value) and path.is_absolute(self:shown(value)) then
    self:note("Paths on this machine, which are written as they are", value)
  end
end

---"CMakeLists.txt:12"
---@param file string
---@param line integer?
---@return string
function Project:place(file, line)
  return self:shown(path.resolve(self.build.source, file)) .. (line and (":%d"):format(line) or "")
end

---The command that one of the file API's backtraces ends in, and its place.
---@param owner table a reply with a backtraceGraph
---@param backtrace integer?
---@return string? command, string place
function Project:origin(owner, backtrace)
  local graph = owner.backtraceGraph
  local node = graph.nodes[(backtrace or -1) + 1]
  if not node then
    return nil, "CMakeLists.txt"
  end
  return node.command and graph.commands[node.command + 1], self:place(graph.files[node.file + 1], node.line)
end

return Project
