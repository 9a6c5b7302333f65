-- The clang family's choice and flags. No test here needs clang or a toolkit.
local native = require "tests.lua.support.native"
local Context = require "rules.context"
local arch = require "rules.arch"
local commands = require "rules.compilers.clang.commands"
local flags = require "rules.compilers.clang.flags"
local list = require "lua.list"
local tap = require "tests.lua.support.tap"
local toolkit = require "tests.lua.support.toolkit"

local HELP = "\n--use_fast_math (-use_fast_math)\n--objdir-as-tempdir (-objtemp)\n--Werror <kind> (-Werror)\n"
  .. "  Allowed values for this option: 'all-warnings','missing-launch-bounds','reorder'.\n"

local function words(text)
  return list.matches(text, "%S+")
end

local function translated(text)
  local out = flags.new()
  flags.translate(out, words(text), HELP, { file = "cubuild.lua" })
  local parts = list.map({ "own", "host", "ptxas", "fatbinary" }, function(field)
    return out[field][1] and field .. ": " .. table.concat(out[field], " ")
  end)
  return table.concat(parts, "; ")
end

function native.which(name)
  return name == "cuda-cxx" and "/llvm/bin/clang-22" or nil
end

for _, row in ipairs {
  { "nvcc", nil, nil },
  { "clang", "clang++-22", nil },
  { "clang", "cuda-cxx", nil },
  { "clang", nil, "ccache /llvm/bin/clang++ -O2" },
  { "nvcc", "nvcc", "clang++" },
  { "nvcc", nil, "/opt/clang/bin/nvcc -ccbin clang++" },
  { "nvcc", nil, "/opt/bin/nvcc-clang" },
  { "nvcc", nil, "clang++ 'open" },
} do
  tap.case(("--cudacxx %s and CUDACXX=%s choose %s"):format(row[2], row[3], row[1]), function()
    function native.getenv(name)
      return name == "CUDACXX" and row[3] or nil
    end
    local request = { root = "/p", build_dir = "/p/build", options = {}, typed_options = {}, cudacxx = row[2] }
    tap.equal(Context.new(request).cuda.name, row[1])
  end)
end

for _, row in ipairs {
  { "-DA=1,B -D C=1\\,2 -I inc --pre-include=a.h", "own: -DA=1 -DB -DC=1,2 -Iinc --include=a.h" },
  { [[-DA="x,y",B=\"z\" -DC=\\\\,D=\\$ -I"a,b"]], [[own: -DA="x,y" -DB="z" -DC=\ -DD=$ -Ia,b]] },
  { [[-Xcompiler="-Wp,-DA",-Wall]], "host: -Wp,-DA -Wall" },
  { "-forward-unknown-to-host-compiler -ffast-math", "host: -ffast-math" },
  { "-Werror=reorder,cross-execution-space-call", "own: -Werror=reorder" },
  { "-std c++20 -O2 -g", "own: -std=c++20; host: -O2 -g" },
  { "-Xcompiler -Wall,-G -Xptxas=-v --maxrregcount 32", "host: -Wall -G; ptxas: -v --maxrregcount=32" },
  { "-fmad=false", "own: -Xarch_device -ffp-contract=off; ptxas: --fmad=false" },
  { "--default-stream per-thread", "own: -Xclang -fgpu-default-stream=per-thread" },
  { "--expt-relaxed-constexpr -t 4 -t0 -diag-suppress=177", "" },
  { "-Xcudafe --diag_suppress=177 -Xcudafe=--display_error_number", "" },
  { "-Werror all-warnings", "own: -Werror; ptxas: --warning-as-error" },
  { "-Werror -Wall -Werror=shadow -Werror", "own: -Werror -Wall -Werror=shadow -Werror" },
  { "-Xarch_device -O1 -mllvm -objtemp -Ofast", "own: -Xarch_device -O1 -mllvm -objtemp -Ofast" },
} do
  tap.case("cuda_flags " .. row[1], function()
    tap.equal(translated(row[1]), row[2])
  end)
end

for _, row in ipairs {
  { "-use_fast_math", "the closest are" },
  { "-objtemp", "nvcc's '-objtemp' has no exact equivalent" },
  { "-prec-div false", "nvcc's '-prec-div false' has no exact equivalent" },
  { "-Werror=missing-launch-bounds", "has no exact equivalent" },
  { '-DA="open', "has no exact equivalent" },
  { "--offload-arch=sm_80", "give architectures with arch" },
  { "-fgpu-rdc", "set rdc" },
} do
  tap.case("cuda_flags may not have " .. row[1], function()
    tap.fails(function()
      translated(row[1])
    end, row[2])
  end)
end

tap.case("host flags shape device code only where both must agree", function()
  tap.equal(
    table.concat(flags.for_host(words "-O1 -ffast-math -funsigned-char -flto=auto -Xclang -O2 -Wall"), " "),
    "-Xarch_host -O1 -Xarch_host -ffast-math -funsigned-char -Xclang -O2 -Wall"
  )
end)

tap.case("square roots are exact with an older clang too, unless a flag says otherwise", function()
  local read, kit = flags.new(), { clang_version = { major = 19 } }
  tap.equal(table.concat(flags.for_device(read, kit), " "), "-Xarch_device -O3 -D__nv_sqrtf=__nv_fsqrt_rn")
  flags.translate(read, { "-prec-sqrt=false" }, HELP, {})
  tap.equal(table.concat(flags.for_device(read, kit), " "), "-Xarch_device -O3")
end)

tap.case("gcc's single options of fast mathematics stay with the host", function()
  tap.equal(table.concat(flags.for_host { "-fno-signed-zeros" }, " "), "-Xarch_host -fno-signed-zeros")
end)

tap.case("PTX is kept only where it is asked for", function()
  tap.equal(
    table.concat(commands.arch_flags(arch.parse("sm_90a 80", toolkit)), " "),
    "--cuda-gpu-arch=sm_80 --cuda-gpu-arch=sm_90a --no-cuda-include-ptx=all --cuda-include-ptx=sm_80"
  )
end)

for _, row in ipairs {
  { "arch=compute_80,code=sm_86", "cannot compile sm_86 through compute_80" },
  { "compute_100 sm_100f", "cannot keep compute_100 without sm_100" },
} do
  tap.case("clang refuses " .. row[1], function()
    tap.fails(function()
      commands.check_archs(Context.new { root = "/p", build_dir = "/b" }, arch.parse(row[1], toolkit))
    end, row[2])
  end)
end

tap.done()
