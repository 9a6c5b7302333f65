#!/usr/bin/env bats
# What a build folder remembers, when it configures again, and how tools are found.

load helpers
load configure

noisy_project() {
    describe src/a.cu <<'EOF'
print "configuring"
local tile = option { name = "tile", default = 16, help = "The tile's width" }
executable { name = "app", sources = "src/*.cu", arch = "sm_80", defines = { TILE = tile, WHO = os.getenv "WHO" } }
EOF
}

@test "the description runs again only when something that it read has changed" {
    noisy_project
    plan
    assert_contains "$output" configuring
    touch src/a.cu src/notes.txt
    plan
    assert_lacks "$output" configuring
    touch src/b.cu
    plan --explain
    assert_contains "$output" 'since the matches of *.cu changed'
    assert_contains "$output" src/b.cu
    WHO=me plan
    assert_contains "$output" -DWHO=me
    sed -i s/16/24/ cubuild.lua
    plan
    assert_contains "$output" -DTILE=24
    assert_lacks "$output" WHO
}

@test "typed options are remembered until --fresh, and wrong ones never" {
    noisy_project
    "$CUBUILD" gen make --arch sm_90 --profile debug -D tile=32
    run -2 "$CUBUILD" -D tiles=8 --arch sm_86
    assert_contains "$output" "no such option; did you mean 'tile'"
    refused 'write -D name=value' -- -D tile
    refused "unknown profile 'degub'; did you mean 'debug'" -- --profile degub
    plan
    assert_lacks "$output" configuring
    assert_contains "$output" 'code=sm_90 -g -lineinfo -DTILE=32'
    plan -D tile=8
    assert_contains "$output" 'code=sm_90 -g -lineinfo -DTILE=8'
    "$CUBUILD" gen make --fresh
    plan
    assert_contains "$output" 'code=sm_80 -O3 -DNDEBUG -DTILE=16'
}

# All of the build folder but what a dry run may leave there.
build_state() {
    find build -path '*/.cubuild/trial' -prune -o ! -type d -printf '%p %i %C@\n' | sort
}

@test "a dry run with other options or variables says what they would change, and changes nothing" {
    describe other.c <<'EOF'
local n = option { name = "n", default = 1 }
local header = config_header { output = "config.h", values = { N = n, WHO = os.getenv "WHO" } }
local early = generate {
  when = "configure", name = "early", outputs = "*.h",
  run = { "touch", out_dir .. "/" .. option { name = "early", default = "a" } .. ".h" },
}
local name = option { name = "late", default = "a" } .. ".h"
local late = generate { name = "late", outputs = name, run = { "touch", out_dir .. "/" .. name } }
executable { name = "app", sources = { "main.c", "other.c" }, deps = { header, early, late }, install = n == 1 }
library { name = "more", sources = "other.c", install = n ~= 1 }
EOF
    write main.c <<<$'#include "config.h"\nint main(void) { return N; }'
    "$CUBUILD" -D late=b
    "$CUBUILD"
    local before
    before=$(build_state)
    plan --profile debug
    assert_contains "$output" ' -g '
    plan -D n=2
    assert_contains "$output" 'CC main.c'
    assert_lacks "$output" 'CC other.c'
    WHO=me plan
    assert_contains "$output" 'CC main.c'
    plan -D early=b
    assert_contains "$output" 'CC other.c'
    plan --fresh
    assert_contains "$output" 'GEN gen/late/a.h'
    run -0 "$CUBUILD" install -n --prefix prefix -D n=2
    assert_contains "$output" prefix/lib/libmore.a
    run -0 "$CUBUILD" install -n --prefix prefix
    assert_contains "$output" prefix/bin/app
    run -0 "$CUBUILD" --help --profile debug
    "$CUBUILD" arch --arch sm_90
    assert_equal "$(build_state)" "$before"
    assert_equal "$("$CUBUILD")" 'cubuild: nothing to do'
}

@test "a new folder does not remember a dry run's options" {
    noisy_project
    plan -D tile=32
    plan
    assert_contains "$output" -DTILE=16
}

@test "a remembered option that the project has dropped does no harm" {
    noisy_project
    "$CUBUILD" gen make -D tile=32
    describe <<<'executable { name = "app", sources = "src/a.cu", arch = "sm_80" }'
    plan
    assert_lacks "$output" TILE
}

@test "a damaged graph is made again, and damaged settings are reported" {
    noisy_project
    "$CUBUILD" gen make -D tile=32
    truncate -s 40 build/.cubuild/graph
    plan
    assert_contains "$output" -DTILE=32
    echo junk >build/.cubuild/settings
    refused damaged --fresh
    plan --fresh
}

@test "a copied project does not build the original's sources" {
    mkdir one && cd one
    noisy_project
    plan
    cp -a ../one ../two && cd ../two
    plan
    assert_lacks "$output" /one/
}

@test "settings apply in order: defaults, environment, profile, dependencies, target, group" {
    describe a.cu a.cpp <<'EOF'
defaults { arch = "sm_80", cxx_flags = "-fdefaults", std = 14 }
profile { name = "mine", cxx_flags = "-fprofile" }
local inner = library { name = "inner", kind = "interface", public = { cxx_flags = "-finner" } }
local hidden = library { name = "hidden", kind = "interface", public = { cxx_flags = "-fhidden" } }
local outer = library {
  name = "outer", kind = "interface", deps = inner, private_deps = hidden,
  public = { cxx_flags = "-fouter", std = 17 },
}
executable { name = "app", sources = { "a.cu", { "a.cpp", cxx_flags = "-fgroup", std = 20 } }, deps = outer, cxx_flags = "-ftarget" }
EOF
    CXXFLAGS='-fenv "-fa b"' CUDAFLAGS=--use_fast_math LDFLAGS='-Wl,-z,now' plan --profile mine
    assert_contains "$(command_for obj/app/a.cpp.o)" \
        "-std=c++20 -fdefaults -fenv '-fa b' -fprofile -finner -fouter -ftarget -fgroup -isystem"
    assert_contains "$(command_for obj/app/a.cu.o)" '-std=c++17 --use_fast_math'
    assert_contains "$(command_for bin/app)" -Wl,-z,now
}

@test "a glob takes a symbolic link once that leads to a file" {
    describe src/a.c <<<'library { name = "l", sources = "src/*.c" }'
    mkdir other
    ln -s ../other/b.c src/b.c
    # Only a folder that is older than the glob is trusted to be unchanged.
    sleep 0.05
    plan
    assert_lacks "$output" src/b.c
    touch other/b.c
    plan
    assert_contains "$output" src/b.c
}

@test "sources: globs, exclude, headers, languages and mistakes" {
    describe src/{a.cu,b.c,x/c.cc,old/d.cu,e_test.cu,f.cuh,g.cpp} <<'EOF'
executable {
  name = "app", arch = "sm_80",
  sources = { "src/**", { "src/g.cpp", language = "cuda" }, "src/a.cu" },
  exclude = { "src/old", "**/*_test.cu" },
}
EOF
    plan
    assert_equal "$(grep -oE -- '-c (-x cu )?src/\S+' <<<"$output" | sort | paste -sd ' ')" \
        '-c -x cu src/g.cpp -c src/a.cu -c src/b.c -c src/x/c.cc'
    touch src/notes.txt
    refused "cubuild.lua:3: cannot tell the language of 'src/notes.txt'"
    printf 'executable { name = "app", sources = {\n"src/a.cu",\n"lib/*.cu" } }' | describe
    refused "cubuild.lua:3: no file matches 'lib/*.cu'"
    describe <<<'executable { name = "app", sources = "src/z.cu" }'
    refused "cubuild.lua:1: 'src/z.cu' does not exist"
    describe <<<'executable { name = "app" }'
    refused "'app' has no sources"
    describe <<<'executable { name = "a", sources = "src/b.c" } executable { name = "b", output = "a", sources = "src/b.c" }'
    refused 'both make bin/a'
}

@test "an error in a returned call keeps its line, and a traceback comes only when asked for" {
    describe <<<'subdir "sub"'
    printf '\n\nreturn library { nmae = "x" }' | write sub/cubuild.lua
    refused "sub/cubuild.lua:3: unknown field 'nmae'"
    CUBUILD_TRACEBACK=1 run -2 "$CUBUILD"
    assert_contains "$output" 'stack traceback'
}

@test "flags that nvcc would refuse, or that cubuild must know of, are refused with advice" {
    touch a.cu
    flags() { describe <<<"executable { name = 'app', sources = 'a.cu', arch = 'sm_80', $1 }"; }
    flags "cuda_flags = '-Wall'"
    refused cubuild.lua:1 "Unknown option '-Wall'" host_flags
    flags "cuda_flags = '--use_fast_math -lineinfo'"
    refused 'one string is one argument'
    flags "cuda_flags = '-rdc=true'"
    refused 'set rdc'
    flags "std = 'c++98'"
    refused 'refuses the flags' c++98
    flags "cuda_flags = { '-Xptxas', '-o', '--threads', 2, '-O2', '-std=c++20' }, std = 17"
    plan
    assert_contains "$output" 'code=sm_80 -Xptxas -o --threads 2 -O2 -std=c++20 '
}

@test "the toolkit comes from --toolkit, CUDACXX, CUDA_HOME or PATH, and a wrong one is named" {
    describe a.cu <<<'executable { name = "app", sources = "a.cu", arch = "sm_80" }'
    script 'other/bin/nvcc' <<<"exec $(found_nvcc) \"\$@\""
    unset CUDACXX CUDA_HOME CUDA_PATH
    CUDA_HOME=$PWD/other plan
    assert_contains "$output" 'other/bin/nvcc -ccbin'
    CUDA_HOME=/nowhere CUDACXX=other/bin/nvcc plan
    assert_contains "$output" 'other/bin/nvcc -ccbin'
    CUDA_HOME=/nowhere refused 'CUDA_HOME=/nowhere: there is no bin/nvcc'
    mkdir links && ln -s "$CUBUILD" links/nvcc
    PATH=$PWD/links:$PATH plan
    assert_lacks "$output" links/nvcc
    CUDACXX=/nowhere "$CUBUILD" gen make --toolkit other
    script other/bin/nvcc <<<'echo "Cuda compilation tools, release 11.8, V11.8.89"'
    refused 'CUDA 11.8' 'needs CUDA 12.0 or later'
    script other/bin/nvcc <<<'exit 1'
    refused 'is not nvcc'
}

@test "the project's toolkit range is checked, and facts can be read" {
    describe <<<'project { name = "p", cuda = ">=99" }'
    refused 'cubuild.lua:1: the project needs CUDA >=99'
    describe <<'EOF'
project { name = "p", cuda = ">=12.0" }
defaults { arch = "8.0 90" }
print(cuda.version >= version "12.0", exists(cuda.root .. "/bin/ptxas"), host.compiler)
print(table.concat(config.arch, " "), config.profile)
EOF
    plan --cxx g++
    assert_contains "$output" $'true\ttrue\tgcc\nsm_80 sm_90+ptx\trelease'
}

@test "a host compiler that the toolkit refuses is an error with the versions that it takes" {
    describe a.cu <<<'executable { name = "app", sources = "a.cu", arch = "sm_80" }'
    script future-g++ <<<'exec g++ -U__GNUC__ -D__GNUC__=99 "$@"'
    refused 'refuses gcc 99' 'gcc versions later than' --cxx -- --cxx ./future-g++
    CUDAFLAGS=-allow-unsupported-compiler plan --cxx ./future-g++
    refused '--cxx nowhere++: there is no such program' -- --cxx nowhere++
}

@test "clang as the host compiler brings its C compiler" {
    need_program clang++
    describe a.cu a.c <<<'executable { name = "app", sources = "a.*", arch = "sm_80" } print(host.compiler)'
    unset CC
    CXX='ccache clang++ -m64' CUDAHOSTCXX='' plan
    assert_contains "$(command_for obj/app/a.cu.o)" "-ccbin $(command -v clang++)"
    assert_contains "$(command_for obj/app/a.c.o)" "$(command -v clang) "
    assert_contains "$(command_for bin/app)" 'clang++ -m64'
}

@test "a project without CUDA needs no toolkit" {
    describe a.c <<<'executable { name = "app", sources = "a.c" }'
    CUDACXX=/nowhere plan
    assert_lacks "$output" cudart
}

@test "--help lists the project's options, and writes nothing" {
    noisy_project
    echo 'config_header { output = "c.h" }' >>cubuild.lua
    run -0 "$CUBUILD" --help
    assert_contains "$output" "-D tile=NUMBER"
    assert_contains "$output" "The tile's width (default: 16)"
    [[ ! -e build ]]
}
