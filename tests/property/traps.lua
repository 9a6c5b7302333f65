-- Short runs of edits, each of which gives a false hit unless one guard holds. Random edits would
-- seldom meet these, since they need several knobs in the right order. A trap starts from the
-- program's first values for one architecture. Each of its steps sets some knobs of program.lua.
-- One with a `release` is set only on that toolkit.

local SM_90, BOTH = "90:sm_90", "80:sm_80 90:sm_90"
local LONG_SYMBOL = "int with_a_long_name() { return 5; }"
local WARNS = "inline bool small(int n) { return n < 1u; }"
-- Enough variables whose names hold the module id for their order to show.
local HIDDEN = ""
for number = 1, 12 do
  HIDDEN = HIDDEN .. (([[
namespace {
__device__ int counts@[4], *last@ = counts@;
__constant__ int steps@[4] = {1, @};
__device__ __noinline__ int count@(int x) {
  static int calls;
  __shared__ int seen[3];
  seen[x] = calls++;
  return counts@[x]++ * steps@[x] + *last@ + seen[1];
}
__global__ void counter@(int *out) {
  __shared__ int first[32], second[8];
  first[*out] = count@(*out), second[out[2] + 1] = count1(out[1]);
  __syncthreads();
  *out = first[out[3] + 1] + second[out[4] + 1];
}
}
]]):gsub("@", number))
end

-- A shadow for one of the headers that only the host compile reads.
local function redefining(value)
  return "#define cudaErrorUnknown " .. value
end

return {
  -- Equal headers in a new folder.
  folder_in_built_in = { { header_path = "__builtin_FILE()" }, { header_folder = "third" } },
  folder_in_warning = { { header_path = '"unnamed"', header_warning = WARNS }, { header_folder = "third" } },
  folder_in_line_information = { { header_path = '"unnamed"', line_flag = "-lineinfo" }, { header_folder = "third" } },
  -- The host compile without the images.
  host_code = { {}, { host_code = "n + 2" } },
  host_options = { {}, { code_flag = "-Xcompiler -ffunction-sections" } },
  host_header = { { late_header = "int late = 1;" }, { late_header = "int late = 2;" } },
  host_architecture = { { late_header = redefining("__CUDA_ARCH__") }, { architectures = SM_90 } },
  host_line = { { host_position = "__builtin_LINE()" }, { inner_shift = "\n" } },
  host_line_macro = { { late_header = redefining("__LINE__") }, { inner_shift = "out[1] = 1;\n" } },
  host_line_built_in = { { late_header = redefining("__builtin_LINE()") }, { inner_shift = "out[1] = 1;\n" } },
  shared_line_macro = { { late_header = '#include "../../second/tuning.h"\n' .. redefining("HERE"), here = "__LINE__" },
    { inner_shift = "\n" } },
  system_line_macro = { { late_header = '#include "../../second/tuning.h"\n' .. redefining("HERE"), here = "__LINE__",
    include_flag = "-isystem" }, { inner_shift = "\n" } },
  text_line_macro = { { late_header = redefining("__LINE__") }, { inner_shift = "\n" } },
  bare_line_macro = { { late_header = redefining("__LINE__") }, { source_prototype = "int nearby(int);\n" } },
  host_warning = { { host_warning = "if (n < 1u) n++;" }, { inner_shift = "\n" } },
  cited_comment = {
    { header_warning = WARNS },
    { device_code = "x * 2.0f" },
    { header_warning = WARNS .. " // quoted", device_code = "x / 3.0f" },
  },
  cited_branch = {
    { header_warning = ("#ifdef CHOSEN\n%s\n#else\n%s\n#endif"):format(WARNS, WARNS) },
    { source_comment = "#define CHOSEN\n" },
  },
  host_debug = { { line_flag = "-g" } },
  assembler_warning = { { host_warning = [[asm(".warning \"odd\"");]] }, { inner_shift = "\n" } },
  images_size = { { warning_flag = "-Wsystem-headers,-Wlarger-than=2000" } },
  images_line = { { warning_flag = "-Wsystem-headers,-Wzero-as-null-pointer-constant" } },
  file_name = { { linkage = "static" }, { architectures = BOTH } },

  -- Starting cicc early.
  last_id = { {}, { first_symbol = "int earlier() { return 4; }" } },
  stand_in_id = { { first_symbol = LONG_SYMBOL, output = "new", sequel = HIDDEN } },
  stand_in_relocatable = { { first_symbol = LONG_SYMBOL, output = "new", mode = "-dc" } },
  stand_in_length = { { host_code = "n * 3", output = "new" } },
  stand_in_lines = { { first_symbol = LONG_SYMBOL, output = "new", line_flag = "-G" } },
  -- With threads, the cicc of 13.5 orders its output differently from run to run on a busy machine.
  stand_in_threads = {
    release = "13.0",
    { first_symbol = LONG_SYMBOL, output = "new", code_flag = "--split-compile=2", sequel = HIDDEN },
  },

  -- Threads for ptxas.
  threads = { { bulk = "plain" }, { architectures = SM_90 } },
  threads_shared = { { bulk = "sharing", architectures = SM_90 } },
  threads_calls = { { bulk = "printing" } },

  -- Prototypes.
  named = { { called = "int" }, { called = "long" } },
  -- A prototype whose name stands elsewhere is never left out. So the next two traps use a macro to
  -- rename the uses in the system's headers.
  looked_up = {
    { code_flag = "-Dbegin=from_here -Dend=up_to_here", source_comment = "#undef begin\n#undef end\n" },
    { range = "char" },
  },
  -- With -O2 and GNU extensions, gcc turns strcpy and strlen into stpcpy once that is declared.
  built_in_name = {
    {
      code_flag = "-O2 -Xcompiler -std=gnu++14 -Dstpcpy=copy_text",
      source_comment = "#undef stpcpy\n",
      sequel = "size_t append(char *to, const char *from) { return strcpy(to, from), strlen(to); }",
    },
    { prototype = 'extern "C" char *stpcpy(char *to, const char *from) throw();' },
  },
  in_stub = {
    {},
    { prototype = "int __device_stub__Z6kernelILi4EEvPfP5Block4Pair(float *, Block *, const Pair &);" },
  },
  variable = { {}, { prototype = "int made(SCALE * SCALE);" } },
  allocation = { { prototype = "Pair *made(new Pair);" }, { prototype = "" } },
  address = { { prototype = "extern int other;\nint *made(bitand other);" }, { prototype = "extern int other;" } },
  new_tag = { { prototype = "void take(struct Opaque *thing);", sequel = "Opaque *opaque;" }, { prototype = "" } },
  instantiation = {
    { sequel = "template <> struct Ordinary<char> {};" },
    { prototype = "void take(Chars::Ptr text, int length);" },
  },
  -- gcc 10 rejects a parameter whose class later turns out to be abstract. gcc 12 accepts it, so
  -- there this trap passes even without its guard.
  abstract = {
    { sequel = "struct Shape { virtual void draw() = 0; };" },
    { prototype = "void take(Shape shape);" },
  },
  pragma = { { exempted = "" }, { exempted = "int absorbs(int);" } },
  error = { {}, { prototype = "Missing *take(int);" } },
  device_error = { {}, { prototype = "void take(OnlyOnHost *thing);" } },
  warning = { { aging = "__attribute__((deprecated))" }, { prototype = "void take(Aging *thing);" } },
  other_warning = { { header_warning = WARNS }, { source_prototype = "int nearby(int);\n" } },
  moved_warning = { { device_warning = "int idle;" }, { source_prototype = "int nearby(int);\n" } },
  warning_by_macro = {
    {
      aging = "__attribute__((deprecated))",
      prototype = "void take(TAKEN *thing);",
      source_comment = "#define TAKEN Aging\n",
    },
    { source_comment = "#define TAKEN Pair\n" },
  },
  moved_lines = { { line_flag = "-g" }, { source_prototype = "int nearby(int);\n" } },
  verdict_options = {
    { code_flag = "-w", aging = "__attribute__((deprecated))" },
    { prototype = "void take(Aging *thing);" },
    { prototype = "", code_flag = "" },
    { prototype = "void take(Aging *thing);" },
  },
  verdict_forced_header = {
    { code_flag = "-Xcompiler -include,forced.h", forced_header = "typedef int Forced;" },
    { prototype = "void take(Forced number);" },
    { prototype = "", forced_header = "typedef int Other;" },
    { prototype = "void take(Forced number);" },
  },
  verdict_context = {
    {},
    { prototype = "void take(Aging *thing);" },
    { prototype = "", aging = "__attribute__((deprecated))" },
    { prototype = "void take(Aging *thing);" },
  },
}
