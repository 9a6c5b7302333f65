-- How the installed PyTorch wants its extensions built. Importing it takes seconds, so its files are read instead.
local fail = require "lua.fail"
local files = require "lua.files"
local interpreter = require "rules.python.interpreter"
local list = require "lua.list"
local native = require "native"
local path = require "lua.path"
local toolkit = require "rules.toolkit"
local version = require "lua.version"

local torch = {}

---@class Torch
---@field folder string
---@field title string
---@field version Version
---@field cuda Version? none for a build without CUDA
---@field std string
---@field defines string[]
---@field cuda_flags string[]

---Before 2.9, only the loaded library knows its C++ ABI and the tags of its pybind11.
local ABI_QUESTIONS = [[
import sys
sys.path[:] = [folder for folder in sys.path if folder]
import torch
print("\0define\0_GLIBCXX_USE_CXX11_ABI=%d\0" % torch.compiled_with_cxx11_abi())
for name in ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI"):
    if getattr(torch._C, "_" + name, None) is not None:
        print('\0define\0%s="%s"\0' % (name, getattr(torch._C, "_" + name)))
]]

local LIBRARIES = { "c10", "torch", "torch_cpu" }
local CUDA_LIBRARIES = { "c10_cuda", "torch_cuda" }

---ATen/cuda/CUDAContext.h includes these. Each has its package among NVIDIA's wheels for CUDA 12.
local MATHS_HEADERS = { ["cublas_v2.h"] = "cublas", ["cusparse.h"] = "cusparse", ["cusolverDn.h"] = "cusolver" }

---The text that version.py assigns to a name.
---@param text string
---@param name string
---@return Version?
local function version_named(text, name)
  return version.parse(("\n" .. text):match("\n" .. name .. "%f[^%w_][^=\n]*= *[\"'](%d[%d.]*%d)") or "")
end

---@param context Context
---@param where Where?
---@return Torch
local function examine(context, where)
  local self = { folder = interpreter.package(context, "torch", where) }
  local function lacks(what, file)
    return fail.at(where, "python.torch: cannot find %s in %s/%s", what, self.folder, file)
  end
  local versions = files.text(self.folder .. "/version.py", where)
  self.version = version_named(versions, "__version__") or lacks("the version", "version.py")
  self.cuda = version_named(versions, "cuda")
  self.title = ("PyTorch %s (%s)"):format(self.version, self.folder)
  local helper = "utils/cpp_extension.py"
  local recipe = "\n" .. files.text(self.folder .. "/" .. helper, where)
  self.std = recipe:match("[\"']%-std=(c%+%+%d%d)[\"']") or lacks("the C++ standard", helper)
  local flags = recipe:match("\nCOMMON_NVCC_FLAGS[^=\n]*= *(%b[])") or lacks("COMMON_NVCC_FLAGS", helper)
  self.cuda_flags = list.matches(flags:gsub("#[^\n]*", ""), "[\"']([^\"']+)[\"']")
  self.defines = self.version < version.parse "2.9"
      and interpreter.run(interpreter.ask(context).path, ABI_QUESTIONS, "import torch").define
    or { "_GLIBCXX_USE_CXX11_ABI=1" }
  return self
end

---@param context Context
---@param where Where?
---@return Torch
function torch.ask(context, where)
  return context:once("torch", function()
    return examine(context, where)
  end)
end

---@param self Torch
---@param name string
---@return string
function torch.library(self, name)
  return ("%s/lib/lib%s.so"):format(self.folder, name)
end

---What `python.torch` gives to its dependants.
---@param context Context
---@param where Where
---@return Layer
function torch.layer(context, where)
  local self = torch.ask(context, where)
  return {
    system_includes = { self.folder .. "/include", self.folder .. "/include/torch/csrc/api/include" },
    defines = list.join({ "TORCH_API_INCLUDE_EXTENSION_H" }, self.defines),
    cuda_flags = self.cuda_flags,
    cudart = "shared",
    libs = list.map(list.join(LIBRARIES, self.cuda and CUDA_LIBRARIES or nil), function(name)
      return torch.library(self, name)
    end),
  }
end

---The architecture list in TORCH_CUDA_ARCH_LIST.
---@return ArchText?
function torch.arch_list()
  local text = native.getenv("TORCH_CUDA_ARCH_LIST")
  return text and { text = text, where = { file = "TORCH_CUDA_ARCH_LIST" }, is_forced = true }
end

---Refuses a toolkit whose runtime is not the one that PyTorch loads.
---@param context Context
---@param target Resolved
function torch.check_toolkit(context, target)
  local self = torch.ask(context)
  if not self.cuda then
    fail.at(target.where, "'%s' uses CUDA, but %s was built without it; install a CUDA build", target.name, self.title)
  end
  local kit = context:toolkit()
  local mismatch = ("%s was built with CUDA %s, and the toolkit is %s"):format(self.title, self.cuda, kit.title)
  if self.cuda.major ~= kit.version.major then
    local advice = "choose a CUDA %d toolkit with --toolkit or CUDA_HOME, or install a PyTorch for CUDA %d"
    fail.at(target.where, "%s; " .. advice, mismatch, self.cuda.major, kit.version.major)
  elseif self.cuda.minor ~= kit.version.minor then
    context:once("torch's CUDA", function()
      native.note("cubuild: " .. mismatch .. "; the major versions agree, so this should work")
    end)
  end
end

---Where the toolkit lacks the headers of the maths libraries, those of the wheels beside PyTorch serve.
---@param context Context
---@return string[] folders the toolkit's first, since the wheels' may hold another version of the runtime
function torch.maths_includes(context)
  local kit, wheels = context:toolkit(), path.folder(torch.ask(context).folder) .. "/nvidia"
  local own, found = list.join(kit.include_dirs, { kit.maths_include }), {}
  for _, header in ipairs(list.keys(MATHS_HEADERS)) do
    local places = { ("%s/cu%d/include"):format(wheels, kit.version.major) }
    list.push(places, ("%s/%s/include"):format(wheels, MATHS_HEADERS[header]))
    found[#found + 1] = not toolkit.holder(own, { header }) and toolkit.holder(places, { header }) or nil
  end
  return list.join(found[1] and toolkit.host_includes(kit), { kit.maths_include }, found)
end

return torch
