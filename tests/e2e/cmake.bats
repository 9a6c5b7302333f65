#!/usr/bin/env bats
# What only `cubuild gen cmake` has to get right. language.bats and examples.bats cover the rest.

load helpers
load backends

setup() {
    common_setup
    share_cache
}

as_subdirectory() {
    need_program "$1"
    copy_example installed_library
    cp "$CUBUILD" "$BATS_TEST_TMPDIR/cubuild"
    "$BATS_TEST_TMPDIR/cubuild" gen cmake --standalone -B generated --arch 80-real
    rm "$BATS_TEST_TMPDIR/cubuild"
    write outer/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(outer LANGUAGES CXX CUDA)
set(CMAKE_CUDA_ARCHITECTURES 90-real)
add_subdirectory(../generated stats EXCLUDE_FROM_ALL)
add_executable(outer ../consumer/main.cpp)
set_target_properties(outer PROPERTIES CUDA_ARCHITECTURES 80-real)
target_link_libraries(outer PRIVATE stats::stats)
END
    "$1" -S outer -B build -DCMAKE_BUILD_TYPE=Debug -Werror=dev
    "$1" --build build -j2
    assert_images build/stats/lib/libstats.a sm_80
    assert_contains "$(nm build/outer)" "T __cudaRegisterLinkedBinary"
    has_gpu || assert_checks_itself build/outer
}
@test "a CMake project takes the file through add_subdirectory" { as_subdirectory cmake; }
@test "a CMake 4 project takes the file through add_subdirectory" { as_subdirectory cmake4; }

@test "an architecture that CMake cannot name is built all the same" {
    [[ $(nvcc --help) == *sm_100f* ]] || skip "needs a toolkit with sm_100f"
    write cubuild.lua <<<'library { name = "k", sources = "k.cu", arch = { "sm_100f", "compute_80" } }'
    write k.cu <<<'__global__ void k() {}'
    build_with runner direct
    build_with cmake
    need_cuobjdump
    assert_contains "$(images direct/lib/libk.a)" "compute_80 sm_100"
    assert_images build/lib/libk.a "$(images direct/lib/libk.a)"
}

@test "what CMake cannot say is refused by name" {
    touch a.c
    write cubuild.lua <<<'library { name = "a", sources = "a.c", defines = "LIST=1;2" }'
    run -2 "$CUBUILD" gen cmake
    assert_contains "$output" "CMake cannot take ';' in -DLIST=1;2"
    write cubuild.lua <<<'library { name = "a", sources = "a.c", kind = "shared", soname = "other.so.1" }'
    run -2 "$CUBUILD" gen cmake
    assert_contains "$output" "other.so.1"
    write cubuild.lua <<'END'
library { name = "a", sources = "a.c" }
library { name = "b", sources = { { "a.c", language = "c++" } } }
END
    run -2 "$CUBUILD" gen cmake
    assert_contains "$output" "cannot compile 'a.c' both as c and as c++"
    [ ! -e build/CMakeLists.txt ]
}

# awkward_defines CMAKE GENERATOR
awkward_defines() {
    need_program "$1"
    write cubuild.lua <<'END'
local text = [["a\\#b \\\\# #c $d $$ ${e} $f-g{h} @CMAKE_GENERATOR@ <FLAGS> 100% 'i' \"j\" `k`, é [l] \\"]]
library {
  name = "a", sources = { "a.c", "k.cu" }, arch = "compute_80", std = "c++14", defines = { V = text },
  c_flags = { "-D", "W=" .. text }, host_flags = { "-DH=" .. text },
}
END
    write a.c <<<'const char from_c[] = "C:" V W H;'
    write k.cu <<<'extern const char from_cuda[] = "CUDA:" V H;'
    "$CUBUILD" -B direct
    "$CUBUILD" gen cmake --standalone -B generated
    "$1" -G "$2" -S generated -B build
    "$1" --build build
    run -0 grep -aoP '(C|CUDA):a\\#b[^\0]*' direct/lib/liba.a
    assert_equal "${#lines[@]}" 2
    assert_equal "$(grep -aoP '(C|CUDA):a[^\0]*' build/lib/liba.a | sort)" "$(sort <<<"$output")"
}
@test "awkward defines arrive intact through CMake's Makefiles" { awkward_defines cmake 'Unix Makefiles'; }
@test "awkward defines arrive intact through CMake 4's Makefiles" { awkward_defines cmake4 'Unix Makefiles'; }
@test "awkward defines arrive intact through CMake's Ninja files" { awkward_defines cmake Ninja; }

@test "a path that CMake would change or misread is refused by name" {
    mkdir 'in\c'
    touch a.c 'a|b.c' 'a:b.c'
    local fields
    for fields in 'includes = [[in\c]]' 'output = [[a\b]]' '[[a|b.c]]' \
        'deps = generate { run = "true", outputs = "a>b.h" }'; do
        [[ $fields == '[['* ]] || fields="'a.c', $fields"
        write cubuild.lua <<<"library { name = 'a', sources = $fields }"
        run -2 "$CUBUILD" gen cmake
        assert_contains "$output" "CMake cannot take '"
    done
    write cubuild.lua <<<'library { name = "a", sources = "a:b.c" }'
    build_with cmake
    run ! cmake -G 'Unix Makefiles' -S build/generated -B with-make
    assert_contains "$output" "CMake's Makefiles cannot take ':'"
}

@test "CMake's own words, as a generator's argument or a target's name, do not change the project" {
    touch a.c
    write cubuild.lua <<<'generate { run = { "touch", "WORKING_DIRECTORY" }, outputs = "a.h" }'
    run -2 "$CUBUILD" gen cmake
    assert_contains "$output" "CMake cannot take 'WORKING_DIRECTORY'"
    write cubuild.lua <<<'library { name = "INSTALL", sources = "a.c" }'
    build_with cmake
    [ -e build/lib/libINSTALL.a ]
}

@test "CMake is kept out of cubuild's own folder" {
    write cubuild.lua <<<'library { name = "a", sources = "a.c" }'
    touch a.c
    "$CUBUILD" gen cmake
    run ! cmake -S build -B build
    assert_contains "$output" "Give CMake one of its own"
}

@test "device LTO gives CMake the runner's images" {
    local toolkit=${LTO_TOOLKIT:-$(dirname "$(dirname "$(command -v nvcc)")")}
    [ -e "$toolkit/nvvm/lib64/libnvvm.so" ] || skip "needs a toolkit with libnvvm in LTO_TOOLKIT"
    copy_example dynamic_parallelism
    edit cubuild.lua 's/rdc = true,/lto = true,/'
    build_with runner direct --toolkit "$toolkit" --arch sm_80
    build_with cmake build --toolkit "$toolkit" --arch sm_80
    assert_contains "$(ninja -C build -t commands | grep -e -dlink)" -dlto
    need_cuobjdump
    assert_equal "$(linked_images build/bin/dynamic_parallelism)" sm_80
    assert_equal "$(linked_images direct/bin/dynamic_parallelism)" sm_80
    assert_checks_itself build/bin/dynamic_parallelism
}

@test "CMake packages and projects reach the generated project, and an installed package outlives the build folder" {
    need_program pkg-config
    write dep/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(dep C)
add_library(dep dep.c)
END
    write dep/dep.c <<<'int dep(void) { return 3; }'
    write sdk/lib/cmake/Pack/PackConfig.cmake <<'END'
add_library(Pack::Pack INTERFACE IMPORTED)
target_compile_definitions(Pack::Pack INTERFACE PACK=4)
target_compile_features(Pack::Pack INTERFACE cxx_std_20)
END
    write cubuild.lua <<'END'
project { name = "p" }
local options = { BUILD_SHARED_LIBS = option { name = "shared", default = false } }
local dep = cmake_project { name = "dep", source = "dep", targets = "dep", options = options }
local pack = find { name = "pack", cmake = "Pack", root = "sdk" }
local lib = library { name = "p", sources = "p.c", deps = pack, private_deps = dep, install = true }
executable { name = "app", sources = "user/main.cpp", deps = lib }
END
    write p.c <<<'int dep(void); int p(void) { return dep(); }'
    write user/main.cpp <<<'extern "C" int p(); consteval int pack() { return PACK; } int main() { return p() + pack(); }'
    write user/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(p REQUIRED)
add_executable(user main.cpp)
target_link_libraries(user p::p)
END
    build_with cmake
    run -7 build/bin/app
    "$CUBUILD" install -B build/generated --prefix "$PWD/first"
    mv first prefix
    rm -r build
    cmake -S user -B build -DCMAKE_PREFIX_PATH="$PWD/prefix"
    cmake --build build
    run -7 build/user
    # shellcheck disable=SC2046
    g++ -std=c++20 user/main.cpp $(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs p)
    run -7 ./a.out
    run -0 "$CUBUILD" install -B shared -D shared=on --prefix "$PWD/other"
    assert_contains "$output" "would need the shared library libdep.so of the cmake_project 'dep'"
    assert_contains "$(cat other/lib/cmake/p/pConfig.cmake)" "set(p_FOUND FALSE)"
}
