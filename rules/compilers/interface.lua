-- What the rules need from a CUDA compiler. They reach it as `context.cuda`. To add a family of
-- compilers, write a module that returns a CudaCompiler, and have `compilers.choose` pick it.
local named = require "rules.compilers.named"

local compilers = {}

---What a compile or a device link makes: an object for the host linker, or device code alone.
---@alias OutputFormat "object"|"fatbin"|"cubin"|"ptx"|"optix-ir"

---@alias InstalledToolkit { root: string, version: Version }

---A family of CUDA compilers. Its functions report a user's mistake with `fail.at`, and keep what
---they learn with `context:once`.
---@class CudaCompiler: CudaDiscovery, CudaCommands, CudaChecks
---@field name "nvcc"|"clang" What a description reads as `cuda.compiler`.
---@field cmake CudaForCMake

---Finding the compiler, and reading its environment variables. Only `find` may need a toolkit, since
---a project without CUDA has none.
---@class CudaDiscovery
---@field find fun(context: Context): Toolkit It is called often, and must remember its result.
---@field installed fun(request: Request): InstalledToolkit[] The toolkits that a matrix can choose from.
---@field host_compiler fun(context: Context, typed: Compiler?): Compiler? The one that is named. `typed` is from --cxx.
---@field environment fun(context: Context): Layer The settings that variables give to every target.
---@field pasted_archs fun(context: Context): ArchText? The architectures that flags in variables name.

---Command lines. `compile` and `device_link` return a command without its input and output files,
---and then its implicit inputs: the tools, and the files that flags name.
---@class CudaCommands
---@field language string The value of -x for CUDA.
---@field command fun(context: Context): string[] The start of every command.
---@field runtime_flags string[] What must follow the sources for that command to link a program.
---@field arch_flags fun(images: Image[], lto: boolean?): string[]
---@field prepare fun(context: Context, target: Resolved, unit: Unit) Checks a new unit, and may adjust it.
---@field compile CudaCompile
---@field fatbin CudaFatbin? Only a compiler whose `compile` cannot make a fatbin has it.
---@field set_module_id CudaModuleId? Only a compiler that cannot be given a seed for its module ids has it.
---@field device_link fun(c: Context, t: Resolved, link: DeviceLink, format: OutputFormat): string[], string[]
---@field response_file CudaResponseFile
---@field editor_flags fun(context: Context, settings: Settings): string[] The raw flags, as clangd takes them.

---`host_flags` are those that cubuild adds, such as -fPIC.
---@alias CudaCompile fun(c: Context, t: Resolved, u: Unit, f: OutputFormat, host_flags: string[]): string[], string[]

---The command that packs `parts`, a file for each of the unit's images. The output's name follows it.
---@alias CudaFatbin fun(context: Context, target: Resolved, unit: Unit, parts: string[]): string[]

---The command that copies a relocatable object to `output`, with an id made from `seed`. Its input follows it.
---@alias CudaModuleId fun(context: Context, target: Resolved, seed: string, output: string): string[]

---For a device link with too many inputs: the arguments that replace them, and those to write to `file`.
---@alias CudaResponseFile fun(context: Context, file: string, inputs: string[]): string[], string[]

---Checks, for configuring and for `cubuild arch` and `cubuild doctor`.
---@class CudaChecks
---@field check_description fun(context: Context) Refuses flags that conflict across targets.
---@field check_archs fun(context: Context, images: Image[]) Refuses a list that the compiler would refuse.
---@field check_host fun(context: Context) Refuses a host compiler that the toolkit does not support.
---@field check_lto fun(context: Context) Refuses a toolkit that cannot do device LTO.
---@field samples fun(source: string, output: string): string[][] Arguments for one command of each kind.

---For `cubuild gen cmake`. CMake itself writes the compiler, the host compiler, the mode and the files.
---@class CudaForCMake
---@field compile_flags fun(context: Context, target: Resolved, unit: Unit): string[]
---@field device_link_flags fun(context: Context, target: Resolved, link: DeviceLink): string[]
---@field public_flags fun(settings: Settings): string[] The flags that a library gives to its dependants.
---@field define fun(define: string): string The flag for a macro that needs escaping.
---@field device_code_link fun(c: Context, t: Resolved, link: DeviceLink, inputs: string[]): string[] A whole command.

---The family that the user has named, or else nvcc. Only that one is loaded.
---@param request Request
---@return CudaCompiler
function compilers.choose(request)
  if named.clang(request) then
    return (require "rules.compilers.clang.compiler")
  end
  return (require "rules.compilers.nvcc.compiler")
end

return compilers
