-- The program that edits.lua edits when clang compiles it. It does without the toolkit's headers,
-- which would take nearly all of the time. Each knob starts at its first value.
local program = {}

local function knob(name, ...)
  return { name = name, values = { ... } }
end

-- These keep some rungs from being used, so they are soon turned back.
local function rare(name, ...)
  return { name = name, values = { "", ... }, rare = true }
end

program.knobs = {
  knob("host_value", "1", "2", "3"),
  knob("device_value", "1", "2", "3"),
  knob("host_header", "1", "2"),
  knob("ampere_header", "1", "2"),
  knob("hopper_header", "1", "2"),
  knob("shadow", false, "#define VALUE 7\n"),
  knob("optional_header", false, ""),
  knob("comment", "", "// one line", "/* two\n lines */\n"),
  knob("header_tail", "", "// a comment\n", "#define UNUSED 1\n"),
  knob("indent", "", "  "),
  knob("linkage", "static", ""),
  knob("count", "2", "4"),
  rare("pragma", "#pragma unroll COUNT", "#pragma unroll 2"),
  rare(
    "statement",
    "p[2] = __LINE__;",
    "p[2] = __builtin_LINE();",
    "p[2] = __builtin_COLUMN();",
    "p[2] = sizeof __FILE__;",
    "int idle;",
    "*(char *)p = 300;",
    "auto f = [] { return __PRETTY_FUNCTION__; }; *(const char **)p = f();",
    "int list[] = {__CUDA_ARCH_LIST__}; p[2] = sizeof list;"
  ),
  rare(
    "mistake",
    "#warning in every pass",
    "#ifdef __CUDA_ARCH__\n#warning in device code\n#endif",
    "#if __CUDA_ARCH__ == 900\nint wrong = missing;\n#endif",
    "#ifndef __CUDA_ARCH__\nint wrong = missing;\n#endif",
    '#include "missing.h"'
  ),
  knob("architectures", "sm_80", "sm_80,sm_90", "sm_90", "sm_75,sm_80,sm_90"),
  -- With -O0 and debug information for device code, no two of plain clang's objects are equal.
  knob("optimisation", "-O2", "-O1 -Xarch_host -O0", "-Xarch_device -O3 -Xarch_host -O1"),
  knob("warnings", "", "-Wall", "-Wall -Werror", "-w"),
  knob("driver", "", "--no-offload-new-driver"),
  knob("source", "a.cu", "./a.cu", '"$PWD/a.cu"'),
  knob("output", "same", "new"),
  rare("relocatable", "-fgpu-rdc", "-fgpu-rdc --no-offload-new-driver", "-fgpu-rdc --no-offload-new-driver -cuid=abc"),
  rare("debug", "-Xarch_host -g", "-gline-tables-only", "-Xarch_device -gline-directives-only"),
  rare(
    "option",
    "-Xcuda-ptxas -v",
    "-Xcuda-ptxas -maxrregcount=32",
    "-Xcuda-fatbinary -compress-all",
    "--cuda-include-ptx=all",
    "--cuda-host-only",
    "--cuda-device-only",
    "-ffast-math",
    "-fcolor-diagnostics",
    "-DOTHER"
  ),
}

local RUNTIME = [[
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; dim3(unsigned n = 1) : x(n), y(1), z(1) {} };
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaConfigureCall(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, unsigned long = 0, void * = 0);
extern "C" int cudaSetupArgument(const void *, unsigned long, unsigned long);
extern "C" int cudaLaunch(const void *);
]]

local SOURCE = [[
${comment}
#include "runtime.h"
#if __CUDA_ARCH__ == 900
#include <hopper.h>
#elif defined __CUDA_ARCH__
#include <ampere.h>
#if __has_include(<optional.h>)
__device__ int optional = 1;
#endif
#else
#include <host.h>
#endif
${mistake}
${linkage} __device__ int total;
${linkage} __global__ void add(int *p, int n) {
${pragma}
for (int i = 0; i < n; i++) p[i] += total * VALUE + ${device_value};
${indent}${statement}
}
void *launch() { add<<<${host_value}, VALUE>>>(0, 1); return &total; }
]]

local ARGUMENTS = "-Wno-unknown-cuda-version -nocudainc -Ifirst -Isecond -DCOUNT=${count}"
  .. " --offload-arch=${architectures} ${optimisation} ${warnings} ${driver} ${relocatable} ${debug}"
  .. " ${option} -c ${source}"

local function fill(template, state)
  return (template:gsub("%${([%w_]+)}", state))
end

-- A file that must not exist is false.
function program.files(state)
  return {
    ["a.cu"] = fill(SOURCE, state),
    ["first/hopper.h"] = state.shadow,
    ["second/runtime.h"] = RUNTIME .. state.header_tail,
    ["second/optional.h"] = state.optional_header,
    ["second/host.h"] = fill("#define VALUE ${host_header}\n", state),
    ["second/ampere.h"] = fill("#define VALUE ${ampere_header}\n", state),
    ["second/hopper.h"] = fill("#define VALUE ${hopper_header}\n", state),
  }
end

function program.arguments(state)
  return fill(ARGUMENTS, state)
end

return program
