-- clang as a CudaCompiler. rules/compilers/interface.lua documents each field.
--
-- clang only compiles. The toolkit, the variables and the device link are those of nvcc, since
-- `nvcc -dlink` is just nvlink, fatbinary and a stub, and takes clang's objects as it does its own.
local clang_toolkit = require "rules.compilers.clang.toolkit"
local commands = require "rules.compilers.clang.commands"
local fail = require "lua.fail"
local nvcc = require "rules.compilers.nvcc.compiler"

local function refuse_cmake()
  fail.at(nil, "a CMake project is written for nvcc, and the CUDA compiler is clang; add --cudacxx nvcc")
end

---@type CudaCompiler
return {
  name = "clang",
  find = clang_toolkit.find,
  installed = nvcc.installed,
  host_compiler = nvcc.host_compiler,
  environment = nvcc.environment,
  pasted_archs = nvcc.pasted_archs,

  language = "cuda",
  command = commands.start,
  runtime_flags = { "-lcudart_static", "-ldl", "-lrt", "-lpthread", "-lstdc++" },
  arch_flags = commands.arch_flags,
  prepare = commands.prepare,
  compile = commands.compile,
  fatbin = commands.fatbin,
  set_module_id = commands.set_module_id,
  device_link = nvcc.device_link,
  response_file = nvcc.response_file,
  editor_flags = nvcc.editor_flags,

  check_description = nvcc.check_description,
  check_archs = commands.check_archs,
  check_host = clang_toolkit.check_headers,
  check_lto = commands.check_lto,
  samples = commands.samples,

  -- An installed package gives its users the flags of nvcc, which is CMake's usual CUDA compiler.
  cmake = setmetatable(
    { compile_flags = refuse_cmake, device_link_flags = refuse_cmake, device_code_link = refuse_cmake },
    { __index = nvcc.cmake }
  ),
}
