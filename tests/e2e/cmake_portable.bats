#!/usr/bin/env bats
# `cubuild gen cmake --standalone -B .`: a CMakeLists.txt that can be committed.
# ALL_EXAMPLES=1 builds every example for its own architectures, with both versions of CMake.
# shellcheck disable=SC2016

load helpers
load backends

generate() {
    "$CUBUILD" gen cmake --standalone -B . "$@"
}

# configure FOLDER [ARGUMENT]...
configure() {
    "${CMAKE:-cmake}" -G Ninja -B "$@" --log-level=WARNING -Werror=dev
}

# Generates the example's file, moves the folder, and builds it there with no cubuild on PATH.
builds_moved() {
    local name=$1 folder kept=
    shift
    mkdir -p "first/$name" moved
    (cd "first/$name" && copy_example "$name" && generate)
    mv "first/$name" "moved/$name again"
    cd "moved/$name again" || return
    while read -rd: folder; do
        [[ -x $folder/cubuild ]] || kept+=$folder:
    done <<<"$PATH:"
    PATH=${kept%:} configure build "$@"
    PATH=${kept%:} ninja -j2 -C build
}

@test "an example builds after it is moved, and its optional group follows the architectures" {
    builds_moved wgmma_fallback -DCMAKE_CUDA_ARCHITECTURES=90-real
    assert_images build/bin/wgmma_fallback "sm_90 sm_90a"
    assert_checks_itself build/bin/wgmma_fallback
    run -0 ctest --test-dir build
    has_gpu || assert_contains "$output" "wgmma_fallback (Skipped)"
    configure build -DCMAKE_CUDA_ARCHITECTURES=80
    assert_lacks "$(ninja -C build -t commands)" WGMMA
    configure build -UCMAKE_CUDA_ARCHITECTURES
    run -0 ninja -C build -t commands
    assert_contains "$output" "arch=compute_80,code=[compute_80]"
    assert_contains "$output" "code=[sm_90a]"
    echo 'library { name = "host", sources = "host.cpp", cudart = "static" }' >>cubuild.lua
    write host.cpp <<<'#include <cuda/std/version>'
    generate
    ninja -C build host
}

@test "CMake 4 installs a library of relocatable code, and a C++ project uses the moved package" {
    need_program cmake4
    CMAKE=cmake4 CUDAARCHS=80-real builds_moved installed_library
    assert_equal "$(linked_images build/bin/installed_library)" sm_80
    cmake4 --install build --prefix "$PWD/prefix"
    cmake4 --install build --prefix "$PWD/prefix"
    assert_equal "$(ar t prefix/lib/libstats.a | grep -c dlink)" 1
    mv prefix elsewhere
    configure user -S consumer -DCMAKE_PREFIX_PATH="$PWD/elsewhere"
    ninja -C user
    assert_checks_itself "$(find user -maxdepth 1 -type f -executable)"
}

@test "every example holds the images that cubuild gives it" {
    [[ -n ${ALL_EXAMPLES:-} ]] || skip "ALL_EXAMPLES is not set"
    local example name tool file
    for example in "$SOURCE_DIR"/examples/*/; do
        name=$(basename "$example") file=bin/$name
        [[ ! -e $example/pyproject.toml ]] || continue
        [[ $name != driver_api ]] || file=device/kernels.fatbin
        "$CUBUILD" -C "$example" -B "$PWD/direct/$name"
        for tool in cmake cmake4; do
            mkdir -p "$tool"
            (
                cd "$tool" && CMAKE=$tool builds_moved "$name"
                assert_images "build/$file" "$(images "../../../direct/$name/$file")"
                [[ $name == driver_api ]] || assert_checks_itself "build/bin/$name"
            )
        done
    done
}

@test "the PyTorch example builds after it is moved" {
    [[ -n ${ALL_EXAMPLES:-} ]] || skip "ALL_EXAMPLES is not set"
    python3 -c 'import torch' || skip "needs PyTorch"
    builds_moved torch_operator -DPython_EXECUTABLE="$(command -v python3)"
    assert_images build/python/fast_ops/_C.abi3.so "compute_90 sm_80 sm_90"
    cp src/fast_ops/*.py build/python/fast_ops
    PYTHONPATH=build/python python3 -c 'import fast_ops, torch; torch.ops.fast_ops.swiglu'
}

@test "a Python module is built for the interpreter that CMake finds" {
    python3-config --includes || skip "needs Python's headers"
    write cubuild.lua <<<'python_module { name = "pkg._m", sources = "m.c", install = true }'
    write m.c <<'END'
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_m", "it works"};
PyMODINIT_FUNC PyInit__m(void) { return PyModuleDef_Init(&module); }
END
    generate
    configure build -DPython_EXECUTABLE="$(command -v python3)"
    ninja -C build
    cmake --install build --prefix prefix
    for folder in build/python prefix/lib/python3.*/site-packages; do
        assert_equal "$(PYTHONPATH=$folder python3 -c 'import pkg._m; print(pkg._m.__doc__)')" "it works"
    done
}

@test "the text is the same in any folder and environment, and is all that is written" {
    write one/p/cubuild.lua <<'END'
project { name = "p", cuda = ">=12" }
local z = find { name = "z", pkg_config = "no-such-package", optional = true }
executable { name = "app", sources = { "*.cu", "../shared/s.c" }, includes = "/opt/sdk/include", deps = { z, cuda.cublas },
  cxx_flags = "-I" .. path "../shared", defines = { NEW = cuda.version >= version "12.8" } }
END
    write one/shared/s.c </dev/null
    touch one/p/a.cu
    cp -r one "two, é"
    (cd one/p && generate)
    (cd "two, é/p" && CUDAARCHS=75 CXXFLAGS=-DLEAK CUDAFLAGS=-DLEAK CXX=none CUDACXX=clang++ PATH=/none generate)
    diff one/p/CMakeLists.txt "two, é/p/CMakeLists.txt"
    assert_equal "$(find one/p -mindepth 1 -printf '%f\n' | LC_ALL=C sort | xargs)" "CMakeLists.txt a.cu cubuild.lua"
    run -0 cat one/p/CMakeLists.txt
    assert_lacks "$output" "$PWD"
    assert_contains "$output" '"${CMAKE_CURRENT_SOURCE_DIR}/../shared/s.c"'
    assert_contains "$output" "PRIVATE /opt/sdk/include"
    assert_contains "$output" "if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)"
}

@test "options that name this machine's tools get a warning, and change nothing" {
    touch a.c
    write cubuild.lua <<<'library { name = "a", sources = "a.c" }'
    generate
    mv CMakeLists.txt plain
    run -0 generate --cxx g++ --toolkit /nowhere
    assert_contains "$output" "warning: --toolkit does not go into"
    cmp plain CMakeLists.txt
}

@test "a CMakeLists.txt that cubuild did not write stays" {
    write cubuild.lua <<<'library { name = "a", kind = "interface" }'
    write CMakeLists.txt <<<'project(mine)'
    run -2 generate
    assert_contains "$output" CMakeLists.txt
    assert_equal "$(cat CMakeLists.txt)" 'project(mine)'
}

@test "options and build types change the build as they do for cubuild" {
    write cubuild.lua <<'END'
project { name = "p" }
local fast = option { name = "fast", default = false, help = 'Trade "accuracy" for speed' }
local extra = option { name = "extra", default = true }
local kind = option { name = "kind", choices = { "static", "shared" } }
local tile = option { name = "tile", default = 32 }
local label = option { name = "label", default = "plain" }
if fast and kind == "shared" then error("fast needs a static library") end
profile { name = "checked", inherits = "debug", defines = "CHECKED" }
local config = config_header { output = "config.h", values = { FAST = fast, TILE = tile } }
local core = library { name = "core", kind = kind, sources = { "core.c", extra and "extra.c" },
  public = { defines = { LEVEL = 1, BOTH = fast and extra } } }
executable { name = "app", sources = "main.c", deps = { core, config },
  defines = { LEVEL = 2, LABEL = label, LOUD = label == "loud" }, c_flags = fast and { "-O1", "-g" } or { "-g", "-O1" } }
END
    write core.c <<<'int core(void) { return LEVEL; }'
    write extra.c <<<'int extra;'
    write main.c <<'END'
#include "config.h"
#include <stdio.h>
#define TEXT(x) #x
#define SHOW(x) TEXT(x)
int core(void);
int main(void) {
    printf("%d " SHOW(LEVEL FAST TILE LABEL LOUD BOTH CHECKED NDEBUG) "\n", core());
}
END
    generate
    configure build
    ninja -C build
    assert_equal "$(build/bin/app)" "1 2 FAST 32 plain LOUD BOTH CHECKED 1"
    configure build -Dfast=ON -Dtile=64 -Dlabel=loud -DCMAKE_BUILD_TYPE=checked
    ninja -C build
    assert_equal "$(build/bin/app)" "1 2 1 64 loud 1 1 1 NDEBUG"
    assert_contains "$(ninja -C build -t commands)" "-O1 -g"
    configure build -Dfast=OFF -Dextra=OFF -Dkind=shared -Dlabel=other
    ninja -C build
    assert_equal "$(build/bin/app)" "1 2 FAST 64 other LOUD BOTH 1 NDEBUG"
    assert_lacks "$(nm build/lib/libcore.so)" " extra"
    run -1 configure build -Dfast=ON
    assert_contains "$output" "cubuild.lua:7: fast needs a static library"
    run -1 configure build -Dfast=OFF -Dkind=big
    assert_contains "$output" "kind takes one of static, shared"
}

@test "text that is compared, taken as a path or put into a template has the effect that it has for cubuild" {
    write cubuild.lua <<'END'
local a, b = option { name = "a", default = "x" }, option { name = "b", default = "y" }
local mode = option { name = "mode", choices = { "on", "off" } }
local FAST = option { name = "FAST", default = false }
local all <const> = { 1 << 2, 'a "#" \' [', [=[ ]] < ]=] } --[[ # ]] -- ]
profile { name = "release", inherits = "debug" }
local first = config_header { input = "1.in", output = "1.h", values = { MODE = mode } }
local second = config_header { input = "2.in", output = "2.h", values = { FAST = not FAST, GOOD = FAST } }
library { name = "a", sources = "a.c", deps = { first, second },
  defines = { BOTH = "v" .. a == "v1.5" and b == [[two]], ALL = #all[2] + #all[3], BITS = all[1] | 1 == 5 } }
subdir "sub"
END
    write sub/cubuild.lua <<<'library { name = "b", sources = "../a.c", includes = option { name = "inc", default = "." } }'
    write 1.in <<<'#cmakedefine MODE @MODE@'
    write 2.in <<<$'#cmakedefine01 FAST\n#cmakedefine01 GOOD'
    touch a.c
    generate
    configure build -Da=1.5 -Db=two -Dmode=off -DFAST=ON -Dinc=/opt/sdk
    run -0 ninja -C build -t commands
    assert_contains "$output" " -DALL=15 -DBITS -DBOTH "
    assert_contains "$output" " -I/opt/sdk "
    assert_lacks "$output" NDEBUG
    assert_equal "$(cat build/config/*/[12].h | xargs)" "#define MODE off #define FAST 0 #define GOOD 1"
    configure build -Db=three -Dinc=local
    run -0 ninja -C build -t commands
    assert_lacks "$output" BOTH
    assert_contains "$output" " -I$PWD/sub/local "
}

@test "many options are told apart without running every combination" {
    write cubuild.lua <<'END'
local on, defines = {}, {}
for i = 1, 16 do
  on[i] = option { name = "o" .. i, default = false }
  defines["O" .. i] = on[i]
end
defines.THREE = on[2] and on[9] and not on[5]
library { name = "a", sources = "a.c", defines = defines }
END
    touch a.c
    run -0 generate
    assert_contains "$output" "CMake may build something other than cubuild would"
    assert_contains "$(cat CMakeLists.txt)" "CMake may build something other than cubuild would"
    assert_equal "$(grep -c 'if(o' CMakeLists.txt)" 17
    configure build -Do2=ON -Do9=ON -Do16=ON
    assert_contains "$(ninja -C build -t commands)" " -DO16 -DO2 -DO9 -DTHREE "
    configure build -Do5=ON
    assert_lacks "$(ninja -C build -t commands)" THREE
}

@test "packages are found and fetched again, and the project installs and tests under add_subdirectory" {
    need_program pkg-config
    write dep/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(dep C)
option(DEP_BIG "" OFF)
add_library(dep dep.c)
target_compile_definitions(dep PRIVATE BIG=$<BOOL:${DEP_BIG}>)
add_library(dep::dep ALIAS dep)
END
    write dep/dep.c <<<'int dep(void) { return BIG; }'
    write sdk/include/sdk.h <<<'#define SDK 2'
    write sdk/lib/pkgconfig/pc.pc <<<$'Name: pc\nDescription: pc\nVersion: 2\nCflags: -DPC=3\nLibs: -lm'
    write sdk/lib/cmake/Pack/PackConfig.cmake <<'END'
if(NOT TARGET Pack::Pack)
  add_library(Pack::Pack INTERFACE IMPORTED)
  target_compile_definitions(Pack::Pack INTERFACE PACK=4)
endif()
END
    mkdir p
    tar -czf p/dep.tar.gz dep
    write p/cubuild.lua <<END
project { name = "p", version = "1.2" }
local source = fetch { name = "dep", url = "dep.tar.gz", sha256 = "$(sha256sum <p/dep.tar.gz | cut -c-64)" }
local dep = cmake_project { name = "dep", source = source.dir, options = { DEP_BIG = true }, targets = "dep::dep" }
local absent = find { name = "absent", cmake = "Absent", optional = true }
local found = { find { name = "sdk", header = "sdk.h" }, find { name = "pc", pkg_config = "pc >= 2" },
  find { name = "pack", cmake = "Pack" }, absent }
local table = generate { run = { "sh", "table.sh", out_dir }, outputs = "*.c", when = "configure" }
local lib = library { name = "lib", kind = "shared", sources = { "lib.c", table }, deps = found, private_deps = dep,
  public = { includes = "include", defines = { ABSENT = absent and 1 or 0 } }, install = true }
local app = executable { name = "app", sources = "main.c", deps = lib, install = "libexec/p" }
test { name = "right", run = app, expect = "^6 2 3 4 0\$" }
test { name = "wrong", run = app, expect = "^7" }
END
    write p/table.sh <<<'echo "int table = 5;" >"$1/t.c"'
    write p/include/lib.h <<<'int lib(void);'
    write p/lib.c <<<'extern int table; int dep(void); int lib(void) { return table + dep(); }'
    write p/main.c <<'END'
#include <lib.h>
#include <sdk.h>
#include <stdio.h>
int main(void) { printf("%d %d %d %d %d\n", lib(), SDK, PC, PACK, ABSENT); }
END
    (cd p && generate)
    assert_lacks "$(cat p/CMakeLists.txt)" "$BATS_TEST_TMPDIR"
    write CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(outer C)
enable_testing()
if(INSTALLED)
  find_package(p 1.1 REQUIRED)
else()
  add_subdirectory(p)
endif()
add_executable(outer p/main.c)
target_link_libraries(outer p::lib)
END
    run -1 configure build
    assert_contains "$output" "Cannot find sdk"
    configure build -DCMAKE_PREFIX_PATH="$PWD/sdk"
    ninja -C build
    assert_equal "$(build/outer)" "6 2 3 4 0"
    run -8 ctest --test-dir build
    assert_contains "$output" "1 tests failed out of 2"
    assert_contains "$output" "wrong (Failed)"
    cmake --install build --prefix "$PWD/prefix"
    rm -r build
    assert_equal "$(prefix/libexec/p/app)" "6 2 3 4 0"
    configure user -DINSTALLED=ON -DCMAKE_PREFIX_PATH="$PWD/sdk;$PWD/prefix"
    ninja -C user
    assert_equal "$(user/outer)" "6 2 3 4 0"
}

@test "CTest runs each test of a program with discover" {
    write cubuild.lua <<'END'
test { name = "g", run = { "sh", "fake.sh" }, discover = "gtest", env = { WORD = "a b" } }
test { name = "c", run = { "sh", "fake.sh" }, discover = "catch2" }
END
    write fake.sh <<'END'
case $1 in
--gtest_list_tests) printf 'Running main()\nSum.\n  Good\n  Bad  # GetParam() = [1;2]\n  Later\n' ;;
--list-test-names-only) printf 'adds, twice\n' ;;
--gtest_filter=Sum.Good) [ "$WORD" = "a b" ] ;;
--gtest_filter=Sum.Later) echo '[  SKIPPED ] Sum.Later' ;;
*) [ "$1" = 'adds\, twice' ] ;;
esac
END
    generate
    configure build
    run -8 ctest --test-dir build
    assert_contains "$output" "1 tests failed out of 4"
    assert_contains "$output" "g/Sum.Bad (Failed)"
    assert_contains "$output" "g/Sum.Later (Skipped)"
    assert_contains "$output" "c/adds, twice"
}

@test "CMake narrows architectures as supports does" {
    local lists=('sm_75 sm_86 sm_90+ptx' 'compute_90 sm_90a+ptx' 'sm_100 sm_103+ptx sm_120' 'sm_100f+ptx sm_103a sm_121')
    local rules=('>=sm_80' '>sm_75 <sm_100' 'sm_90a' 'sm_100f' '>=sm_80 sm_120a sm_100f sm_103a' 'sm_86 sm_120f')
    lua5.4 - "$SOURCE_DIR" "${#lists[@]}" "${lists[@]}" "${rules[@]}" >check.cmake <<'END'
package.path, package.loaded.native = arg[1] .. "/?.lua", {}
local arch, supports = require "rules.arch", require "rules.supports"
local architectures = require "rules.cmake.portable.architectures"
local function spell(images)
  local items = {}
  for at, image in ipairs(images) do
    items[at] = image.name .. (image.kind == "sass" and "-real" or "-virtual")
  end
  return table.concat(items, " ")
end
print("cmake_policy(VERSION 3.25)\n" .. architectures.NARROW)
for list = 3, 2 + arg[2] do
  for rule = 3 + arg[2], #arg do
    local asked, items = arch.read(arg[list], {}), architectures.supported { text = arg[rule] }
    print(("set(given %s)\ncubuild_narrow(got given %s)"):format(spell(asked), table.concat(items, " ")))
    print(("set(wanted %s)\nlist(SORT wanted COMPARE NATURAL)"):format(spell(supports.intersect(asked, arg[rule]))))
    print('if("${got}" STREQUAL "${wanted}")\nmessage(same)\nelse()\nmessage("${got}, not ${wanted}")\nendif()')
  end
end
END
    assert_equal "$(cmake -P check.cmake 2>&1 | uniq -c | xargs)" "24 same"
}

# refuses DESCRIPTION MESSAGE: the description's second line is refused.
refuses() {
    write cubuild.lua <<<$'local n, s = option { name = "n", default = 4 }, option { name = "s", default = "x" }\n'"$1"
    run -2 generate
    assert_contains "$output" "$2"
    [[ ! -e CMakeLists.txt ]]
}

@test "what cannot be left open is refused with its line" {
    touch a.c a.cu
    refuses 'library { name = "a", sources = "a.c", defines = { N = n * 2 } }' "cubuild.lua:1: the option 'n' cannot be left open"
    generate -D n=8
    assert_contains "$(cat CMakeLists.txt)" "N=16"
    rm CMakeLists.txt
    refuses 'library { name = "a", sources = "a.c", defines = { BIG = n > 100000 } }' "cubuild.lua:2: a portable CMakeLists.txt cannot leave the option 'n' open"
    refuses 'library { name = "a", sources = "a.c", defines = s:upper() }' "cubuild.lua:2: a portable CMakeLists.txt cannot leave the option 's' open"
    refuses 'print(({ ["1.5"] = 1 })[s])' "uses it as a table's key"
    refuses 'print(#s > 3)' "takes its length"
    refuses 'print(("a b"):find(s))' "reads it with string.find"
    refuses 'print(s == os.getenv "S")' "compares it with another open value"
    refuses 'print(tonumber(os.getenv "N" or "0"))' "cannot leave the variable N open"
    refuses 'print(config.arch)' "cubuild.lua:2: a portable CMakeLists.txt cannot give config.arch"
    refuses 'print(pcall(exists, "/usr/include/zlib.h"))' "cubuild.lua:2: a portable CMakeLists.txt cannot look at '/usr/include/zlib.h'"
    refuses 'print(python.nanobind)' "cubuild.lua:2: a portable CMakeLists.txt cannot use python.nanobind"
    refuses 'library { name = "a", sources = "a.cu", arch = "8.6(8.0)" }' "cubuild.lua:2: a portable CMakeLists.txt cannot have machine code"
    refuses 'library { name = "a", sources = "a.c", defines = "LIST=1;2" }' "cubuild.lua:2: CMake cannot take ';'"
}
