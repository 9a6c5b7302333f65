-- A small CUDA program with many knobs. An edit turns one knob to another of its values, so a long
-- run keeps meeting texts that are nearly, but not quite, ones that the cache has seen.
local program = {}

local function lines(count, text)
  return string.rep(text .. "\n", count)
end

-- Each knob lists its values, the starting one first. `rare` knobs switch reuse off or break the
-- build, so they soon turn back.
program.knobs = {
  { name = "host_code", values = { "n + 1", "n + 2", "n * 3", "n - SCALE" } },
  { name = "host_pass_only", values = { "1", "2", "3" } },
  { name = "host_position", values = { "0", "__LINE__", "__builtin_LINE()" } },
  { name = "here", values = { "0", "__LINE__" } },
  { name = "late_header", values = { false, "int late = 1;", "int late = 2;", "int late = __CUDA_ARCH__;" } },
  { name = "declaration", values = { "", "int later(int);", "struct Extra { int a, b; };", "typedef long wide;" } },
  {
    name = "prototype",
    values = {
      "",
      "int spare(int);",
      "long spare(const Pair &pair, float scale);",
      "Block spare(Pair pair, int sizes[4]);",
      'extern "C" struct Pair *pair_new(\n  struct Block *block,\n  bool zeroed);',
      "__host__ __device__ float spare(float x);",
      "namespace inner {\nvoid spare(Pair *pair);\n}",
      "int made(SCALE * SCALE);",
    },
  },
  { name = "source_prototype", values = { "", "int nearby(int);\n", "void nearby();\nvoid nearby(char c);\n" } },
  { name = "forced_header", values = { false, "typedef int Forced;" } },
  { name = "called", values = { "int", "long" } },
  { name = "range", values = { "int", "char" } },
  { name = "sequel", values = { "", "struct Shape { virtual void draw() = 0; };" } },
  { name = "aging", values = { "", "__attribute__((deprecated))" } },
  { name = "exempted", rare = true, values = { "", "int absorbs(int);" } },
  {
    name = "first_symbol",
    values = {
      "",
      "int earlier() { return 4; }",
      "int earliest = 9;",
      "int with_a_long_name() { return 5; }",
    },
  },
  -- An output that is new has no history.
  { name = "output", values = { "usual", "new" } },
  { name = "bulk", rare = true, values = { false, "plain", "sharing", "printing" } },
  { name = "launch", values = { "1, 32", "2, 64" } },
  { name = "device_code", values = { "x + 1.0f", "x * 2.0f", "x / 3.0f", "sqrtf(x)", "x * x + x" } },
  { name = "newer_gpu_code", values = { "1", "2", "3" } },
  { name = "constant", values = { "3", "4", "5" } },
  { name = "table_value", values = { "7", "8" } },
  { name = "instance", values = { "4", "8" } },
  { name = "inlining", values = { "", "__noinline__", "__forceinline__" } },
  { name = "parameter", values = { "", "__grid_constant__" } },
  { name = "pointer", values = { "", "__restrict__" } },
  { name = "first_local", values = { "            ", "__restrict__" } },
  { name = "second_local", values = { "__restrict__", "            " } },
  { name = "typed_local", values = { "Restricted", "Ordinary  " } },
  { name = "alignment", values = { "4", "16" } },
  {
    name = "bounds",
    values = {
      "",
      "__launch_bounds__(128)",
      "__launch_bounds__(256)",
      "__launch_bounds__(256, 2)",
      "__launch_bounds__(256, 2, 4)",
      "__maxnreg__(32)",
      "__maxnreg__(40)",
    },
  },
  { name = "cluster", values = { "", "__cluster_dims__(2, 1, 1)", "__cluster_dims__(4, 1, 1)" } },
  { name = "unroll", values = { "", "#pragma unroll 1", "#pragma unroll 4" } },
  { name = "packing", values = { "8", "1" } },
  { name = "device_string", values = { "a", "b", "a  b" } },
  { name = "host_string", values = { "x", "y", "// z" } },
  { name = "raw_string", values = { "\n", "\n\n", "\n \n", '\n# 5 "kernel.cu"\n', '\n# 6 "kernel.cu"\n' } },
  { name = "assembly", values = { "membar.gl;", "membar.cta;" } },
  { name = "header_comment", values = { "", "// one\n", "/* two\n lines */\n", lines(12, "// many") } },
  { name = "source_comment", values = { "", "// note\n", lines(3, ""), lines(20, "") } },
  { name = "inner_shift", values = { "", "\n", lines(9, "  // why") } },
  { name = "unused_macro", values = { "", "#define UNUSED 1", "#define UNUSED 2" } },
  { name = "position", values = { "0", "__LINE__", "__builtin_LINE()", "where()", "__COUNTER__" } },
  { name = "header_name", values = { "common.h", "renamed.h" } },
  { name = "header_folder", values = { "second", "third" } },
  { name = "header_path", values = { "__FILE__", '"unnamed"', "__builtin_FILE()" } },
  { name = "source_name", values = { "kernel.cu", "another_kernel.cu" } },
  { name = "shadow", values = { false, "11", "12" } },
  { name = "optional_header", values = { false, "21", "22" } },
  { name = "device_warning", rare = true, values = { "", "int idle;", "int unread = 1;" } },
  { name = "header_warning", rare = true, values = { "", "inline bool small(int n) { return n < 1u; }" } },
  { name = "warning_flag", rare = true, values = { "-Wsign-compare", "-Wall", "-Wextra" } },
  { name = "host_warning", rare = true, values = { "", "if (n < 1u) n++;" } },
  { name = "directive_warning", rare = true, values = { "", "#warning take care" } },
  { name = "mistake", rare = true, values = { "", "missing();", "#error stop", 'asm("nonsense;");' } },
  { name = "linkage", rare = true, values = { "", "static" } },
  { name = "include_flag", values = { "-I", "-isystem" } },
  { name = "define_flag", values = { "-DOFFSET=1", "-DOFFSET=2", "-DOFFSET=1 -DIGNORED" } },
  {
    name = "code_flag",
    values = { "", "-O2", "--use_fast_math", "-fmad=false", "-maxrregcount=24", "-Xptxas -O1", "-Xptxas -v" },
  },
  { name = "line_flag", rare = true, values = { "", "-lineinfo", "-g", "-G", "-Xcompiler -fsanitize=undefined" } },
  { name = "mode", values = { "-c", "-dc", "-c -Xcompiler -fPIC" } },
  {
    name = "architectures",
    values = {
      "80:sm_80 90:sm_90",
      "90:sm_90",
      "80:sm_80",
      "90:sm_90 80:sm_80",
      "80:sm_80 80:sm_86",
      "90:compute_90",
    },
  },
}

local HEADER = [[
#pragma once
@header_comment@@unused_macro@
@declaration@
constexpr int SCALE = @constant@;
#pragma pack(push, @packing@)
struct Pair { char tag; double value; };
#pragma pack(pop)
struct __align__(@alignment@) Block { float data[4]; };
template <class T> struct Restricted { typedef T *__restrict__ Ptr; };
template <class T> struct Ordinary { typedef T *Ptr; };
using First = Restricted<const int>::Ptr;
using Second = @typed_local@<const int>::Ptr;
__host__ __device__ inline const char *file() { return @header_path@; }
typedef Ordinary<char> Chars;
struct Shape;
struct @aging@ Aging {};
#ifndef __CUDA_ARCH__
struct OnlyOnHost;
#endif
struct Range {};
@range@ *begin(const Range &range);
@range@ *end(const Range &range);
int called(@called@ number);
@prototype@
@sequel@
@header_warning@
]]

-- Enough kernels for ptxas to be given threads.
local BULK = [[
template <int N> __global__ void bulk(float *out) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 80; i++) sum = sum * out[i + N] + N;
#if @bulk_shares@
  __shared__ float slots[32];
  if (N == 7) slots[threadIdx.x] = sum, __syncthreads(), sum = slots[N];
#elif @bulk_prints@
  if (N == 7) printf("%f", sum);
#endif
  *out = sum;
}
template <int N> static void launch_bulk() { bulk<N><<<1, 1>>>(nullptr), launch_bulk<N - 1>(); }
template <> void launch_bulk<0>() {}
@linkage@ __attribute__((used)) void launch_all() { launch_bulk<16>(); }
]]

local SOURCE = [[
@source_comment@extern "C" __host__ __device__ __device_builtin__ int printf(const char *format, ...);
#include "@header_name@"
#include <tuning.h>
#if __has_include("optional.h")
#include "optional.h"
#else
#define OPTIONAL 0
#endif
@directive_warning@
@first_symbol@
@where@
@source_prototype@#pragma nv_exec_check_disable
@exempted@
template <class T> __host__ __device__ int exempt(T thing) { return thing.get_on_host(); }
struct HostThing { int get_on_host() const { return 1; } };
template <class T> __host__ __device__ int reaches(T thing) { return exempt(thing); }
static int started = called(0);
static __device__ int table[2] = {@table_value@, TUNING};
static __device__ @inlining@ float work(float x) { return @device_code@; }
#if __CUDA_ARCH__ >= 900
#define BOUNDS @bounds@ @cluster@
#else
#define BOUNDS @old_bounds@
#endif
template <int N>
__global__ void BOUNDS kernel(float *@pointer@ out, Block *block, const @parameter@ Pair pair) {
@inner_shift@  @device_warning@
@mistake@
@unroll@
  for (int i = 0; i < N * block->data[1]; i++)
    out[i] = work(block->data[i & 3]) * SCALE + table[i & 1] + pair.value + OFFSET + OPTIONAL;
#if __CUDA_ARCH__ >= 900
  out[0] += @newer_gpu_code@;
#endif
  asm volatile("@assembly@");
#if @prints@
  printf("@device_string@ %d %s\n", @position@, file());
#endif
  if (!out) reaches(HostThing{});
}
@hiding@ @linkage@ __global__ void hidden(int *out, const int *a_, const int *b_) {
  const int *@first_local@ a = a_, *@second_local@ b = b_;
  out[0] = table[0] + a[0] + b[0], out[1] = a[0] * b[0] + a[1] * b[1];
}
@linkage@ __global__ void typed(int *out, const int *a_, const int *b_) {
  First a = a_;
  Second b = b_;
  out[0] = a[0] + b[0], out[1] = a[0] * b[0] + a[1] * b[1];
} }
@linkage@ __attribute__((used)) const char *run(int n) {
  @host_warning@
#ifndef __CUDA_ARCH__
  n += @host_pass_only@;
#endif
  kernel<@instance@><<<@launch@>>>(nullptr, nullptr, Pair{});
  hidden<<<1, 1>>>(nullptr, nullptr, nullptr);
  typed<<<1, 1>>>(nullptr, nullptr, nullptr);
  for (auto item : Range{}) n += item;
  printf("@host_string@ %d %d %d\n", @host_code@, @host_position@ + started, (int)cudaErrorUnknown);
  printf("done\n");
  return R"raw(first@raw_string@last)raw";
}
@bulk_code@
]]

-- The files of a state, by path. `false` is a file that must not exist.
function program.files(state)
  local derived = {
    old_bounds = state.bounds:gsub(", 4%)", ")"),
    where = state.position == "where()" and "__device__ inline int where(int at = __builtin_LINE()) { return at; }"
      or "",
    -- A kernel in an unnamed namespace has an external symbol.
    hiding = state.linkage == "static" and 'extern "C++" {' or "namespace {",
    prints = state.bulk and "0" or "1",
    bulk_shares = state.bulk == "sharing" and "1" or "0",
    bulk_prints = state.bulk == "printing" and "1" or "0",
  }
  local function fill(text)
    return (text:gsub("@([%w_]+)@", function(name)
      return derived[name] or state[name]
    end))
  end
  derived.bulk_code = state.bulk and fill(BULK) or ""
  local header = fill(HEADER)
  local files = {
    [state.source_name] = fill(SOURCE),
    ["first/tuning.h"] = state.shadow and "#define TUNING " .. state.shadow .. "\n",
    ["first/crt/host_runtime.h"] = state.late_header
      and ('#include_next "crt/host_runtime.h"\n#ifndef LATE\n#define LATE\n%s\n#endif\n'):format(state.late_header),
    ["forced.h"] = state.forced_header and state.forced_header .. "\n",
    ["optional.h"] = state.optional_header and "#define OPTIONAL " .. state.optional_header .. "\n",
  }
  for _, folder in ipairs { "second", "third" } do
    files[folder .. "/common.h"] = state.header_name == "common.h" and header
    files[folder .. "/renamed.h"] = state.header_name == "renamed.h" and header
    files[folder .. "/tuning.h"] = "#pragma once\n#define TUNING 10\n#define HERE " .. state.here .. "\n"
  end
  return files
end

-- nvcc's arguments, less the outputs. C++14 halves the time that the toolkit's headers take.
function program.arguments(state)
  local words = {
    "-std=c++14 -Xcompiler -Wsign-compare -Ifirst",
    "-Xcompiler " .. state.warning_flag,
    state.include_flag .. " " .. state.header_folder,
    state.define_flag,
    state.code_flag,
    state.line_flag,
    state.mode,
    (state.architectures:gsub("(%d+):", "-gencode=arch=compute_%1,code=")),
    -- With no external symbol, plain nvcc puts its process id into the object.
    state.linkage == "static" and "--frandom-seed=7" or "",
    state.source_name,
  }
  return table.concat(words, " ")
end

return program
