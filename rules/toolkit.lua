-- Where a toolkit's headers and libraries are. NVIDIA's installer puts them beside nvcc, but Nix,
-- wheels, the HPC SDK and distributions each spread them in their own way.
local cross = require "rules.cross"
local fail = require "lua.fail"
local files = require "lua.files"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local variables = require "rules.variables"

local toolkit = {}

---A CUDA toolkit with its compiler, as `CudaCompiler.find` returns it.
---@class Toolkit: ArchSource
---@field compiler string the path of its nvcc, also when clang compiles
---@field host Compiler compiles the host code of CUDA sources
---@field flags string[] for every command, such as those that came with CUDACXX
---@field root string
---@field version Version
---@field default Image[] what the compiler builds when it is given no list
---@field include_dirs string[]
---@field lib_dirs string[]
---@field stub_dirs string[]
---@field maths_include string? the headers of cuBLAS and the like, where the compiler does not search them
---@field searched fun(): Folders the other folders in which the compiler finds files
---@field prefixes fun(): Folders the other folders in which CMake finds them
---@field gpus fun(): Image[]? machine code for each kind of GPU that is visible, or nil when there is none

---@class Folders
---@field include_dirs string[]
---@field lib_dirs string[]

---The folders in which CMake would look for a part of the toolkit.
---@param root string where a relative prefix starts
---@param others string[]? more prefixes, which come after those of CMake's variables
---@return Folders
function toolkit.of_prefixes(root, others)
  local folders = { include_dirs = {}, lib_dirs = {} }
  local prefixes = list.join(variables.prefixes("CUDAToolkit_ROOT"), variables.prefixes("CMAKE_PREFIX_PATH"), others)
  for _, named in ipairs(prefixes) do
    local prefix = path.resolve(root, named)
    list.push(folders.include_dirs, prefix .. "/include")
    list.push(folders.lib_dirs, prefix .. "/lib64", prefix .. "/lib", prefix .. "/lib64/stubs", prefix .. "/lib/stubs")
  end
  return folders
end

---The first of `folders` that has one of `names`.
---@param folders string[]
---@param names string[]
---@return string?
function toolkit.holder(folders, names)
  return list.find(folders, function(folder)
    return list.find(names, function(name)
      return files.probe(folder .. "/" .. name) == "file"
    end)
  end)
end

---The names that NVIDIA gives to a processor's folder under `targets`: for servers, and for Jetson.
local TARGET_FOLDERS = { aarch64 = { "sbsa-linux", "aarch64-linux" } }

---The prefixes that may hold the target system's libraries: the target folders of this toolkit, and
---the toolkits in the sysroot. There /usr/local/cuda is often a link that leads out of it.
---@param kit Toolkit
---@param target Cross
---@return string[]
local function target_prefixes(kit, target)
  local roots, prefixes = { kit.root }, {}
  if target.sysroot then
    local stem, major = target.sysroot .. "/usr/local/cuda", kit.version.major
    list.push(roots, ("%s-%d.%d"):format(stem, major, kit.version.minor), stem)
    local others = native.glob(path.folder(stem), ("cuda-%d.*/lib64/libcudart_static.a"):format(major))
    list.extend(roots, list.map(list.map(list.reversed(others), path.folder), path.folder))
  end
  for _, root in ipairs(roots) do
    for _, name in ipairs(TARGET_FOLDERS[target.processor] or { ("%s-linux"):format(target.processor) }) do
      list.push(prefixes, root .. "/targets/" .. name)
    end
    list.push(prefixes, root)
  end
  return prefixes
end

---Turns a toolkit to the target system. It then has no GPUs, and no folder with libraries for another
---processor or with the runtime of another major version. Call it before `add_runtime`.
---@param context Context
---@param kit Toolkit
function toolkit.retarget(context, kit)
  local target = context:cross()
  if not target then
    return
  end
  local function fitting(folders)
    local lib_dirs = list.filter(cross.fitting(target, folders.lib_dirs), function(folder)
      return not native.glob(folder, "libcudart.so.*", true)[1]
        or native.glob(folder, ("libcudart.so.%d*"):format(kit.version.major), true)[1]
    end)
    return { include_dirs = folders.include_dirs, lib_dirs = lib_dirs }
  end
  local searched = kit.searched
  function kit.searched()
    return fitting(searched())
  end
  function kit.prefixes()
    return fitting(toolkit.of_prefixes(context.root, target_prefixes(kit, target)))
  end
  function kit.gpus() end
  kit.lib_dirs, kit.stub_dirs = cross.fitting(target, kit.lib_dirs), cross.fitting(target, kit.stub_dirs)
  kit.title = target.is_foreign and kit.title .. " for " .. target.processor or kit.title
end

---Adds the folders of those parts of the runtime that are not in the toolkit's own.
---@param kit Toolkit
function toolkit.add_runtime(kit)
  local header, shared = { "cuda_runtime.h" }, { "libcudart.so", "libcudart.so." .. kit.version.major }
  if not toolkit.holder(kit.include_dirs, header) then
    kit.include_dirs[#kit.include_dirs + 1] = toolkit.holder(kit.searched().include_dirs, header)
  end
  for _, names in ipairs { { "libcudart_static.a" }, { "libcudadevrt.a" }, shared } do
    if not toolkit.holder(kit.lib_dirs, names) then
      local folders = list.join(kit.searched().lib_dirs, kit.prefixes().lib_dirs)
      kit.lib_dirs[#kit.lib_dirs + 1] = toolkit.holder(folders, names)
    end
  end
end

---The first of `names` in the toolkit's library folders.
---@param self Toolkit
---@param names string[]
---@return string?
function toolkit.library(self, names)
  for _, name in ipairs(names) do
    for _, folder in ipairs(list.join(self.lib_dirs, self.stub_dirs)) do
      if files.probe(folder .. "/" .. name) == "file" then
        return folder .. "/" .. name
      end
    end
  end
  return nil
end

---A file of the runtime, by the first of `names` that the toolkit has.
---@param context Context
---@param names string[]
---@param where Where?
---@return string
function toolkit.runtime(context, names, where)
  local kit, target = context:toolkit(), context:cross()
  local advice = "; install NVIDIA's cross packages, give a --sysroot that has CUDA %d, "
    .. "or set CUDAToolkit_ROOT to the folder of the target's nvidia-cuda-runtime wheel"
  advice = target and target.is_foreign and advice:format(kit.version.major) or ""
  return toolkit.library(kit, names) or fail.at(where, "%s has no %s%s", kit.title, names[1], advice)
end

---The folders that host compiles need for the toolkit's headers. Naming the compiler's own folder
---again would break #include_next.
---@param self Toolkit
---@return string[]
function toolkit.host_includes(self)
  return list.filter(self.include_dirs, function(folder)
    return folder ~= "/usr/include"
  end)
end

return toolkit
