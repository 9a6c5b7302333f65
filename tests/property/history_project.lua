-- The history test's project, as a function of its knobs. It has two parts that share no file, so
-- that a clean build of one stands for as long as only the other changes. `host` is C and C++, and
-- cheap. `device` is an rdc static library under a C++ program.
local project = {}

project.parts = { "host", "device" }
project.targets = { host = "host_app", device = "device_app" }

-- Each knob lists its values, the starting one first. One with no `part` concerns both. A `brief`
-- one is dear or breaks the build, and soon turns back. One with a `weight` is turned that many
-- times as often.
local function knobs_of(part, knobs)
  for _, knob in ipairs(knobs) do
    knob.name, knob.part = table.remove(knob, 1), part
    project.knobs[#project.knobs + 1] = knob
  end
end
project.knobs = {}
knobs_of(nil, { { "profile", "release", "debug", "small", brief = true, weight = 3 } })
knobs_of("host", {
  { "c_code", "1", "2", "3" },
  { "cxx_code", "1", "2", "3" },
  { "main_code", "1", "2" },
  { "plugin_code", "1", "2" },
  { "comment", "", "/* one */", "/* two\n lines */" },
  { "header", "1", "2", "3" },
  { "inner_header", "1", "2", "3" },
  { "inner_name", "inner.h", "renamed.h", "sub/inner.h" },
  { "added_header", "", "1", "2" },
  { "shadow", "", "first", "parts" },
  { "deep_shadow", "", "1", "2" },
  { "probed", "", "first", "second" },
  { "added_source", "", "extra.c", "more.c", "extra.cpp" },
  { "source_name", "one.c", "uno.c", "more/one.c" },
  { "table", "1", "2", "3" },
  { "define", "1", "2", "3" },
  { "host_flag", "-O1", "-O2", "-fno-common" },
  { "link_flag", "-Wl,-O1", "-Wl,-z,now", "-s" },
  { "include_order", '"first", "second"', '"second", "first"' },
  { "level", "1", "2", "3" },
  { "CFLAGS", "", "-DOUTSIDE=1", "-DOUTSIDE=2" },
  { "host_mistake", "", "#error on purpose", brief = true },
})
knobs_of("device", {
  { "kernel_code", "1", "2" },
  { "launch_code", "1", "2" },
  { "helper_code", "1", "2" },
  { "kernel_comment", "", "// a note\n" },
  { "device_main_code", "1", "2" },
  { "device_header", "1", "2" },
  { "device_pass_header", "1", "2" },
  { "device_header_name", "pass.cuh", "renamed.cuh" },
  { "device_shadow", "", "first", "src" },
  { "helper_name", "helper.cu", "renamed.cu" },
  { "added_kernel", "", "added.cu", brief = true },
  { "cuda_flag", "-DPLAIN", "--use_fast_math", "-maxrregcount=32" },
  { "tile", "4", "8" },
  { "arch", "sm_80", "sm_86", "sm_80+ptx", "sm_80,sm_90", weight = 2 },
  { "device_mistake", "", "#error on purpose", brief = true },
})

-- In names and texts, @NAME@ stands for a knob's value. A file is there only while its third item,
-- a knob, is not "".
local FILES = {
  {
    "cubuild.lua",
    [[
project { name = "history" }
defaults { std = "c++14" }
profile { name = "small", inherits = "release", host_flags = "-Os" }
subdir "host"
subdir "device"
]],
  },
  {
    "host/cubuild.lua",
    [[
local level = config_header { output = "level.h", values = { LEVEL = option { name = "level", default = 1 } } }
local numbers = generate {
  name = "table", run = { "cp", "table.txt", out_dir .. "/table.h" }, inputs = "table.txt", outputs = "table.h",
}
local parts = library {
  name = "host_parts", sources = { "parts/**/*.c", "parts/*.cpp" }, deps = { level, numbers },
  public = { includes = { @include_order@ } }, defines = { FLAG = @define@ }, host_flags = "@host_flag@",
}
local plugin = library { name = "host_plugin", kind = "shared", sources = "plugin.c" }
executable { name = "host_app", sources = "main.cpp", deps = { parts, plugin }, link_flags = "@link_flag@" }
]],
  },
  { "host/table.txt", "#define TABLE @table@\n" },
  { "host/plugin.c", "int plugin(void) { return @plugin_code@; }\n" },
  {
    "host/main.cpp",
    [[
#include <value.h>
extern "C" int one(), plugin();
int two();
int main() { return one() + two() + plugin() + VALUE + @main_code@; }
]],
  },
  {
    "host/parts/@source_name@",
    [[
@comment@
#include "value.h"
#include "level.h"
#ifndef OUTSIDE
#define OUTSIDE 0
#endif
int one(void) { return VALUE + 10 * LEVEL + 100 * OUTSIDE + 1000 * @c_code@; }
]],
  },
  {
    "host/parts/two.cpp",
    [[
#include "table.h"
/* Not at the line's start. */ #include <deep/value.h>
#if __has_include(<probed.h>)
#include <probed.h>
#else
#define PROBED 0
#endif
@host_mistake@
int two() { return DEEP + 10 * PROBED + 100 * TABLE + 1000 * FLAG + 10000 * @cxx_code@; }
]],
  },
  { "host/parts/@added_source@", '#include "value.h"\nint added(void) { return VALUE; }\n', "added_source" },
  { "host/second/value.h", '#include "@inner_name@"\n#define VALUE (@header@ + 4 * INNER)\n' },
  { "host/second/@inner_name@", "#define INNER (@inner_header@ + ADDED)\n" },
  { "host/second/added.h", "#define ADDED (4 * @added_header@)\n", "added_header" },
  { "host/second/deep/value.h", "#define DEEP 9\n" },
  { "host/first/deep/value.h", "#define DEEP @deep_shadow@\n", "deep_shadow" },
  { "host/@shadow@/value.h", "#define VALUE 77\n", "shadow" },
  { "host/@probed@/probed.h", '#define PROBED sizeof "@probed@"\n', "probed" },
  { "host/first/keep.h", "" },
  {
    "device/cubuild.lua",
    [[
local kernels = library {
  name = "device_kernels", sources = "src/*.cu", rdc = true, includes = { "first", "second" },
  defines = { TILE = option { name = "tile", default = 4 } }, cuda_flags = "@cuda_flag@",
}
-- Without debug information, whose paths each backend spells in its own way.
executable { name = "device_app", sources = "main.cpp", deps = kernels, cxx_flags = "-g0" }
]],
  },
  { "device/main.cpp", "void launch();\nint main() { launch(); return @device_main_code@; }\n" },
  {
    "device/src/kernel.cu",
    [[
@kernel_comment@#include "scale.cuh"
@device_mistake@
__device__ float helper(float);
__global__ void kernel(float *p) { *p = helper(*p) / SCALE + TILE * @kernel_code@; }
void launch() { kernel<<<@launch_code@, 32>>>(nullptr); }
]],
  },
  {
    "device/src/@helper_name@",
    [[
#ifdef __CUDA_ARCH__
#include "@device_header_name@"
#else
#define PASS 0
#endif
__device__ float helper(float x) { return x * PASS + @helper_code@; }
]],
  },
  { "device/src/@added_kernel@", "__global__ void added() {}\n", "added_kernel" },
  { "device/second/scale.cuh", "#define SCALE (2 + @device_header@)\n" },
  { "device/second/@device_header_name@", "#define PASS (2 + @device_pass_header@)\n" },
  { "device/@device_shadow@/scale.cuh", "#define SCALE 7\n", "device_shadow" },
  { "device/first/keep.h", "" },
}

---@param state table<string, string>
---@return table<string, string> texts by path
function project.files(state)
  local files = {}
  for _, file in ipairs(FILES) do
    if not file[3] or state[file[3]] ~= "" then
      files[file[1]:gsub("@([%w_]+)@", state)] = file[2]:gsub("@([%w_]+)@", state)
    end
  end
  local inner = "host/second/" .. state.inner_name
  files[inner] = (state.added_header == "" and "#define ADDED 0\n" or "#include <added.h>\n") .. files[inner]
  return files
end

---Whether a new file at `path` can change a compile without being among what that compile read.
---@param path string
---@return boolean
function project.hides(path)
  return path:find("^host/.*/value%.h$") or path:find("/probed%.h$") or path:find("/scale%.cuh$") or false
end

---@param state table<string, string>
---@return string variables, string options
function project.configuration(state)
  local options = "--arch %s --profile %s -D level=%s -D tile=%s"
  return "CFLAGS=" .. state.CFLAGS, options:format(state.arch, state.profile, state.level, state.tile)
end

---All that decides a part's outputs.
---@param state table<string, string>
---@param part string
---@return string
function project.key(state, part)
  local values = { part }
  for _, knob in ipairs(project.knobs) do
    if (knob.part or part) == part then
      values[#values + 1] = state[knob.name]
    end
  end
  return table.concat(values, "\0")
end

---@param state table<string, string>
---@param part string
---@return boolean
function project.is_broken(state, part)
  return state[part .. "_mistake"] ~= ""
end

return project
