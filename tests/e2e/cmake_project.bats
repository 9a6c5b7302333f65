#!/usr/bin/env bats
# cmake_project: dependencies that CMake builds.

load helpers
load backends
load configure
load packages

# A shared library without install rules. It returns BASE + STEP, and STEP is from a header outside its folder.
plain_project() {
    without_trial_builds
    write dep/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(dep C)
set(BASE 10 CACHE STRING "")
add_library(dep SHARED dep.c)
add_library(broken broken.c)
target_compile_definitions(dep PRIVATE BASE=${BASE})
target_include_directories(dep PUBLIC include)
END
    write dep/include/dep.h <<<'int dep(void);'
    write dep/broken.c <<<'#error not needed'
    write step.h <<<'#define STEP 1'
    printf '#include "../step.h"\nint dep(void) { return BASE + STEP; }\n' >dep/dep.c
    printf '#include <dep.h>\nint main(void) { return dep(); }\n' >main.c
    describe <<'END'
local dep = cmake_project { name = "dep", source = "dep", targets = "dep" }
executable { name = "app", sources = "main.c", deps = dep, install = true }
END
}

# build_fails PART...: `refused` is a dry run, which builds no project.
build_fails() {
    local part
    run -2 "$CUBUILD"
    for part; do
        assert_contains "$output" "$part"
    done
}

@test "a project is built again after each change to it, and at no other time" {
    plain_project
    run -0 "$CUBUILD" --help
    plan
    assert_contains "$output" 'would build dep with CMake'
    [[ ! -e build/.cubuild/projects ]]
    "$CUBUILD"
    run -11 build/bin/app
    run -0 "$CUBUILD" --explain
    assert_equal "$output" 'cubuild: nothing to do'
    echo '-- An edit.' >>cubuild.lua
    "$CUBUILD" clean
    "$CUBUILD"
    assert_cmake_runs 1
    run -2 "$CUBUILD" install --prefix prefix
    assert_contains "$output" "'app' cannot be installed: it loads libdep.so of the cmake_project"
    [[ ! -e prefix ]]
    run -2 "$CUBUILD" -B 'a;b'
    assert_contains "$output" "CMake cannot work in a folder with a ';'"

    echo '#define STEP 2' >step.h
    plan
    command_for bin/app
    run -11 build/bin/app
    "$CUBUILD"
    run -12 build/bin/app
    sed -i 's/+ STEP/- STEP/' dep/dep.c
    touch -d 2001-01-01 dep/dep.c
    "$CUBUILD"
    run -8 build/bin/app
    sed -i 's/BASE 10/BASE 20/' dep/CMakeLists.txt
    "$CUBUILD"
    run -18 build/bin/app

    "$CUBUILD" -n --profile debug
    run -0 "$CUBUILD"
    assert_equal "$output" 'cubuild: nothing to do'
    echo 'int broken = ;' >>dep/dep.c
    build_fails 'cubuild.lua:1: cannot build dep:' 'dep.c:3:14: error'
    echo 'message(FATAL_ERROR "Not today.")' >>dep/CMakeLists.txt
    build_fails 'cannot configure dep:' 'CMake Error at CMakeLists.txt:8' 'Not today.'
}

@test "a project follows a library that it links, and a failed build leaves nothing stale" {
    without_trial_builds
    write dep/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(dep C)
add_custom_command(OUTPUT made.h DEPENDS made.in COMMAND cp "${CMAKE_SOURCE_DIR}/made.in" made.h)
add_library(dep SHARED dep.c made.h)
target_include_directories(dep PUBLIC "${CMAKE_BINARY_DIR}")
target_link_libraries(dep PRIVATE "${CMAKE_SOURCE_DIR}/../libouter.a")
END
    write dep/made.in <<<'#define MADE 10'
    printf '#include <made.h>\nint outer(void);\nint dep(void) { return outer(); }\n' >dep/dep.c
    printf '#include <made.h>\nint dep(void);\nint main(void) { return MADE + dep(); }\n' >main.c
    archive libouter.a 'int outer(void) { return 1; }'
    describe <<<'executable { name = "app", sources = "main.c", deps = cmake_project { name = "dep", source = "dep", targets = "dep" } }'
    "$CUBUILD"
    archive libouter.a 'int outer(void) { return 2; }'
    "$CUBUILD"
    run -12 build/bin/app

    echo '#error a mistake' >dep/made.in
    build_fails 'a mistake'
    echo '#define MADE 10' >dep/made.in
    "$CUBUILD"
    run -12 build/bin/app
}

@test "Ninja and Make follow a project's sources and options" {
    need_program ninja
    need_program make
    plain_project
    build_with ninja ninja
    build_with make make
    echo '#define STEP 2' >step.h
    rebuild ninja ninja
    run -12 ninja/bin/app
    sed -i 's/targets =/options = { BASE = 30 }, &/' cubuild.lua
    rebuild make make
    run -32 make/bin/app
    assert_nothing_to_do make make
    assert_cmake_runs 4
}

@test "a project finds another, whose targets get their names when it is installed" {
    without_toolkit
    without_trial_builds
    write low/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(low C)
add_library(core SHARED low.c)
install(TARGETS core EXPORT all INCLUDES DESTINATION include)
install(FILES low.h DESTINATION include)
install(EXPORT all NAMESPACE low:: FILE low-config.cmake DESTINATION lib/cmake/low)
END
    write low/low.h <<<'int low(void);'
    write low/low.c <<<'int low(void) { return 3; }'
    write high/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.10)
project(high C)
find_package(low REQUIRED)
file(WRITE "${CMAKE_SOURCE_DIR}/written.c" "#include <low.h>\nint high(void) { return 10 * low(); }")
add_library(high written.c)
target_link_libraries(high PRIVATE low::core)
END
    tar -cf high.tar high
    printf '#include <low.h>\nint high(void);\nint main(void) { return high() + low(); }\n' >main.c
    describe <<END
local low = cmake_project { name = "low", source = "low", targets = "low::core" }
local source = fetch { name = "high", url = "high.tar", sha256 = "$(sha256sum high.tar | cut -c1-64)" }
local high = cmake_project { name = "high", source = source.dir, targets = "high", deps = low }
executable { name = "app", sources = "main.c", deps = high }
END
    "$CUBUILD"
    run -33 build/bin/app
    sed -i 's/3/4/' low/low.c
    "$CUBUILD"
    run -44 build/bin/app
    run -0 "$CUBUILD" --explain
    assert_equal "$output" 'cubuild: nothing to do'
    sed -i 's/low::core/low::cor/' cubuild.lua
    build_fails 'cubuild.lua:1: low has no target low::cor; it builds core'
}

@test "a project's relocatable device code has our architectures, and is linked with ours" {
    need_program nvcc
    write dep/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(dep CUDA)
add_library(twice twice.cu)
set_target_properties(twice PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
END
    write dep/twice.cu <<<'__device__ int twice(int x) { return 2 * x; }'
    write main.cu <<<'__device__ int twice(int); __global__ void run(int *x) { *x = twice(*x); } int main() {}'
    describe <<'END'
local dep = cmake_project { name = "dep", source = "dep", targets = "twice" }
executable { name = "app", sources = "main.cu", deps = dep, rdc = true }
END
    "$CUBUILD" --arch sm_86
    build/bin/app
    assert_images build/.cubuild/projects/dep/build/libtwice.a sm_86
    assert_equal "$(linked_images build/bin/app)" sm_86
}

@test "a project with the system's fmt and a fetched GoogleTest runs its tests" {
    [[ -d /usr/src/googletest && -d /usr/include/fmt ]] || skip "needs Debian's googletest and libfmt-dev"
    without_toolkit
    tar -C /usr/src -cf googletest.tar googletest
    write unit.cpp <<'END'
#include <fmt/core.h>
#include <gtest/gtest.h>
TEST(Text, HasTheNumber) { EXPECT_EQ(fmt::format("{:03}", 7), "007"); }
END
    describe <<END
local fmt = find { name = "fmt", cmake = "fmt 8" }
local source = fetch { name = "googletest", url = "googletest.tar", sha256 = "$(sha256sum googletest.tar | cut -c1-64)" }
local gtest = cmake_project { name = "googletest", source = source.dir, targets = "GTest::gtest_main" }
profile { name = "quick" }
local unit = executable { name = "unit", sources = "unit.cpp", deps = { fmt, gtest } }
test { name = "unit", run = unit, expect = "PASSED.* 1 test" }
END
    run -0 "$CUBUILD" test --profile quick
    assert_contains "$output" '1 passed'
}

@test "another build folder reuses the compiles of a fetched project, without its archive" {
    without_trial_builds
    printf '%s\n' 'cmake_minimum_required(VERSION 3.10)' 'project(dep C)' 'add_library(dep dep.c)' | write dep/CMakeLists.txt
    write dep/dep.c <<<'const char *dep(void) { return __FILE__; }'
    write main.c <<<'const char *dep(void); int main(void) { return !dep(); }'
    tar -cf dep.tar dep
    describe <<END
local source = fetch { name = "dep", url = "dep.tar", sha256 = "$(sha256sum dep.tar | cut -c1-64)" }
executable { name = "app", sources = "main.c", deps = cmake_project { name = "dep", source = source.dir, targets = "dep" } }
END
    "$CUBUILD"
    rm dep.tar
    "$CUBUILD" run -B other
    "$CUBUILD" cache stats | grep -E '^Whole hits +2 '
}
