require "tests.lua.support.native"
local flags = require "rules.import.flags"
local list = require "lua.list"
local quote = require "rules.quote"
local settings = require "rules.import.settings"
local tap = require "tests.lua.support.tap"
local trace = require "rules.import.trace"

local function shown(items)
  return table.concat(list.map(items, function(item)
    return (item.key:gsub("\0", " "))
  end), "; ")
end

local function sorted(line, language, compiler)
  return flags.sort(quote.words(line), language or "cuda", compiler, "/build")
end

for _, row in ipairs {
  { "--generate-code=arch=compute_80,code=[sm_80] -gencode arch=compute_90,code=compute_90", "arch sm_80 compute_90" },
  { "--generate-code=arch=compute_90a,code=[compute_90a,sm_90a]", "arch sm_90a+ptx" },
  { "--generate-code=arch=compute_80,code=[compute_80,lto_80]", "lto true; arch sm_80+ptx" },
  { "-gencode arch=compute_80,code=sm_86", "arch arch=compute_80,code=sm_86" },
  { "-arch=sm_86", "arch sm_86+ptx" },
  { "-arch sm_90a", "arch -arch=sm_90a" },
  { "-arch=native", "arch native" },
  { "-rdc=true -std=c++20", "rdc true; std c++20" },
  { "-rdc false -t0 --threads 4 -ccbin g++ -Xcompiler -fPIC", "" },
  { "-Xcompiler=-Wall,-DA=1 -Xcompiler '-O2 -g'", "cuda_host -Wall; defines A=1; cuda_host -O2; cuda_host -g" },
  { "-Xptxas -v --ptxas-options=-O1", "ptxas_flags -v; ptxas_flags -O1" },
  { "-Wextra -Werror -march=native", "cuda_host -Wextra; cuda_host -Werror; cuda_host -march=native" },
  { "-Werror all-warnings -ftz=true", "cuda_flags -Werror all-warnings; cuda_flags -ftz=true" },
  { "-lineinfo -Xcompiler -g -g -lineinfo", "cuda_flags -lineinfo; cuda_host -g; cuda_flags -g" },
  { "-Xcudafe --diag_suppress=177", "cuda_flags -Xcudafe --diag_suppress=177" },
  { "-D B -I../inc -isystem=/opt/x", "defines B; includes /inc; system_includes /opt/x" },
  { "-std=gnu11 -x c -include a.h", "c_std gnu11; c_flags -include a.h", "c" },
  { "--cuda-gpu-arch=sm_80 -fgpu-rdc -Wall", "rdc true; cuda_flags -Wall; arch sm_80+ptx", "cuda", "Clang" },
  { "--cuda-gpu-arch=sm_80 --no-cuda-include-ptx=sm_80", "arch sm_80", "cuda", "Clang" },
} do
  tap.case(row[1], function()
    tap.equal(shown(sorted(row[1], row[3], row[4])), row[2])
  end)
end

tap.case("the build type takes its own flags, and the levels that it overrides", function()
  tap.equal(table.concat(flags.without_build_type(quote.words "-O1 -g -O3 -DNDEBUG", "RELEASE"), " "), "-g")
  tap.equal(table.concat(flags.without_build_type(quote.words "-O1 -g -G", "DEBUG"), " "), "-O1 -G")
end)

tap.case("a size build keeps its level, and a flag keeps an argument that looks like the build type's", function()
  tap.equal(table.concat(flags.without_build_type(quote.words "-Os -DNDEBUG", "MINSIZEREL"), " "), "-Os")
  tap.equal(#flags.without_build_type(quote.words "-O3 -Xarch_device -O3 -Xcuda-ptxas -O3", "RELEASE"), 4)
end)

tap.case("only a -U that ends a definition is respelled", function()
  local words = flags.with_lasting_undefines(quote.words "-U A -UB -DB=2 -UC -DD -UD", { "A=1", "B" })
  tap.equal(table.concat(words, " "), "-Wp,-UA -UB -DB=2 -UC -DD -Wp,-UD")
end)

tap.case("flags are shared only as far as they come in the same order", function()
  local function group(line, language)
    return { language = language, items = sorted(line, language) }
  end
  local groups = { group("-Wall -Wno-x -Wx -DA -DB", "c++"), group("-Wall -Wx -Wno-x -DB", "c++"), group("-DB", "c") }
  tap.equal(shown(settings.shared(groups)), "cxx_flags -Wall; defines B")
end)

tap.case("a property's items are those that hold in every build", function()
  local value = "a;$<BUILD_INTERFACE:b;c>;$<$<CONFIG:Debug>:d;e>;$<LINK_ONLY:f>;::@(0x1);g;::@"
  tap.equal(table.concat(trace.plain_items(value), " "), "a b c g")
end)

tap.done()
