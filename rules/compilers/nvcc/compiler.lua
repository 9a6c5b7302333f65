-- nvcc as a CudaCompiler. rules/compilers/interface.lua documents each field.
local cmake = require "rules.compilers.nvcc.cmake"
local commands = require "rules.compilers.nvcc.commands"
local editor = require "rules.compilers.nvcc.editor"
local environment = require "rules.compilers.nvcc.environment"
local locate = require "rules.compilers.nvcc.locate"
local nvcc_toolkit = require "rules.compilers.nvcc.toolkit"
local target_dir = require "rules.compilers.nvcc.target_dir"

---@type CudaCompiler
return {
  name = "nvcc",
  find = nvcc_toolkit.find,
  installed = locate.installed,
  host_compiler = environment.host_compiler,
  environment = environment.layer,
  pasted_archs = environment.pasted_archs,

  language = "cu",
  command = commands.start,
  runtime_flags = {},
  arch_flags = commands.arch_flags,
  prepare = commands.prepare,
  compile = commands.compile,
  device_link = commands.device_link,
  response_file = commands.response_file,
  editor_flags = editor.flags,

  check_description = target_dir.of,
  check_archs = commands.check_archs,
  check_host = nvcc_toolkit.check_host,
  check_lto = nvcc_toolkit.check_lto,
  samples = commands.samples,

  cmake = cmake,
}
