#!/usr/bin/env bats
# Installed CMake packages, and the ready libraries that are installed apart from the toolkit.

load helpers
load configure
load packages

@test "a package gives what its generator expressions say, and CMake runs again only for its sake" {
    without_toolkit
    local prefix="$PWD/my prefix"
    archive "$prefix/lib/libinner.a" 'int inner(void) { return 40; }'
    archive "$prefix/lib/libouter.a" 'int inner(void); int outer(void) { return inner() + 2; }'
    write "$prefix/include/outer.h" <<<'extern "C" int outer();'
    write "$prefix/lib/cmake/Inner/InnerConfig.cmake" <<END
add_library(Inner::Inner STATIC IMPORTED)
set_target_properties(Inner::Inner PROPERTIES IMPORTED_LOCATION "$prefix/lib/libinner.a" INTERFACE_COMPILE_DEFINITIONS HIDDEN)
END
    package "$prefix" Outer <<'END'
find_package(Inner REQUIRED)
target_include_directories(Outer::Outer INTERFACE "${prefix}/include")
target_compile_definitions(Outer::Outer INTERFACE [[TEXT="a $b"]] $<$<CONFIG:Debug>:CHECKED> $<$<COMPILE_LANGUAGE:C>:IN_C> ${EXTRA})
target_compile_options(Outer::Outer INTERFACE "SHELL:-D SPLIT=$b" $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
target_compile_features(Outer::Outer INTERFACE cxx_std_20)
target_link_options(Outer::Outer INTERFACE LINKER:-z,now $<DEVICE_LINK:-dlto>)
target_link_libraries(Outer::Outer INTERFACE $<LINK_ONLY:Inner::Inner> "-u inner")
target_precompile_headers(Outer::Outer INTERFACE <stddef.h>)
END
    printf '#include <outer.h>\nint main() { return outer() + sizeof TEXT; }\n' >main.cpp
    describe other.c new.cpp <<'END'
local outer = find { name = "outer", cmake = "Outer", root = "my prefix", options = { EXTRA = "GIVEN" } }
executable { name = "app", sources = { "main.cpp", "other.c" }, deps = outer, std = "c++14" }
library { name = "new", sources = "new.cpp", deps = outer, std = "c++23" }
END
    plan
    assert_contains "$output" 'warning: outer: $<DEVICE_LINK:-dlto> in'
    local line
    line=$(command_for obj/app/main.cpp.o)
    assert_contains "$line" "-std=c++20 -O3 -D 'SPLIT=\$b' -fno-rtti"
    assert_contains "$line" -DGIVEN
    [[ $line != *HIDDEN* && $line != *IN_C* && $line != *CHECKED* ]] || fail "too much in: $line"
    assert_contains "$(command_for obj/app/other.c.o)" -DIN_C
    assert_lacks "$(command_for obj/app/other.c.o)" -fno-rtti
    assert_contains "$(command_for obj/new/new.cpp.o)" -std=c++23
    assert_contains "$(command_for bin/app)" "-Wl,-z,now 'my prefix/lib/libouter.a' 'my prefix/lib/libinner.a' -Wl,-u,inner"
    "$CUBUILD"
    run -47 build/bin/app

    echo '-- An edit.' >>cubuild.lua
    "$CUBUILD"
    assert_cmake_runs 1
    echo 'target_compile_definitions(Outer::Outer INTERFACE UPGRADED)' >>"$prefix/lib/cmake/Outer/OuterConfig.cmake"
    plan
    assert_contains "$output" -DUPGRADED
    CMAKE=$(command -v cmake4 || command -v cmake) plan --profile debug
    assert_contains "$(command_for obj/app/main.cpp.o)" -DCHECKED
    assert_contains "$(command_for obj/app/main.cpp.o)" "-std=c++20 -g -D 'SPLIT=\$b' -fno-rtti"
}

@test "find goes on to files when CMake has no package, and takes the package once it is installed" {
    without_trial_builds
    without_toolkit
    archive prefix/lib/libplain.a 'int plain;'
    describe main.c <<'END'
local late = find { name = "late", cmake = "Late", lib = "plain" }
executable { name = "app", sources = "main.c", deps = late }
END
    export CMAKE_PREFIX_PATH=$PWD/prefix
    plan
    assert_contains "$(command_for bin/app)" prefix/lib/libplain.a
    package "$PWD/prefix" Late </dev/null
    archive prefix/lib/liblate.a 'int late;'
    plan
    assert_contains "$(command_for bin/app)" prefix/lib/liblate.a

    describe <<<'find { name = "late", cmake = "Late", targets = "Late::Early" }'
    refused 'cubuild.lua:1: cannot find late: the CMake package Late has no target Late::Early; its targets are Late::Late'
    describe <<<'find { name = "late", cmake = "Late >= 2" }'
    refused 'cmake takes a package and then its oldest version'
}

@test "a package that needs the toolkit gives CUDA sources their own flags" {
    need_program nvcc
    package "$PWD/prefix" Gpu <<'END'
find_package(CUDAToolkit REQUIRED)
target_compile_options(Gpu::Gpu INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_link_libraries(Gpu::Gpu INTERFACE CUDA::cudart_static)
target_include_directories(Gpu::Gpu INTERFACE "${prefix}/lib")
add_library(newer_thrust INTERFACE)
target_include_directories(newer_thrust INTERFACE "${prefix}")
END
    archive prefix/lib/libgpu.a 'int gpu;'
    describe main.cpp kernel.cu <<'END'
local gpu = find { name = "gpu", cmake = "Gpu", root = "prefix", targets = { "Gpu::Gpu", "newer_thrust" } }
executable { name = "app", sources = { "main.cpp", "kernel.cu" }, deps = gpu }
executable { name = "host", sources = "main.cpp", deps = gpu }
END
    plan --arch sm_80
    assert_contains "$(command_for obj/app/kernel.cu.o)" --extended-lambda
    assert_contains "$(command_for obj/app/kernel.cu.o)" '-Iprefix -isystem prefix/lib'
    assert_lacks "$(command_for obj/app/main.cpp.o)" --extended-lambda
    assert_equal "$(command_for bin/host | grep -oE 'lib(gpu|cu[a-z_]*)\.a' | paste -sd ' ')" 'libgpu.a libcudart_static.a'
}

@test "a cross build takes no library of this machine" {
    need_program aarch64-linux-gnu-g++
    need_program pkg-config
    without_toolkit
    archive prefix/lib/libboth.a 'int both;'
    package "$PWD/prefix" Both </dev/null
    describe main.c <<'END'
executable { name = "app", sources = "main.c", deps = find { name = "both", cmake = "Both", lib = "both", root = "prefix" } }
END
    refused 'libboth.a, which is not for aarch64' 'no libboth in' -- --target aarch64-linux-gnu
    CC=aarch64-linux-gnu-gcc archive prefix/lib/aarch64-linux-gnu/libboth.a 'int both;'
    sed -i 's/cmake = "Both", //' cubuild.lua
    plan --target aarch64-linux-gnu
    assert_contains "$(command_for bin/app)" prefix/lib/aarch64-linux-gnu/libboth.a

    mkdir -p system/usr/include/inner
    printf 'Name: t\nDescription: t\nVersion: 1\nCflags: -I/usr/include/inner\n' | write system/usr/lib/aarch64-linux-gnu/pkgconfig/t.pc
    describe <<END
assert(not find { name = "host", pkg_config = "$(pkg-config --list-all | sed -n '/^pkgconf\|^pkg-config/d; s/ .*//p' | head -1)", optional = true })
library { name = "lib", sources = "main.c", deps = find { name = "t", pkg_config = "t" } }
END
    plan --target aarch64-linux-gnu --sysroot system
    assert_contains "$output" '-isystem system/usr/include/inner'
}

@test "cuDNN and NCCL come from a named prefix, or from the wheel of a Python build" {
    need_program nvcc
    need_program python3
    local major
    major=$(nvcc --version | sed -n 's/.*release \([0-9]*\).*/\1/p')
    write site/nvidia/nccl/include/nccl.h <<<'int from_wheel(void);'
    write "site/nvidia_nccl_cu$major-2.0.dist-info/METADATA" </dev/null
    write own/include/cudnn.h <<<'int from_prefix(void);'
    mkdir site/nvidia/nccl/lib own/lib
    gcc -shared -Wl,-soname,libnccl.so.2 -x c - -o site/nvidia/nccl/lib/libnccl.so.2 <<<'int from_wheel(void) { return 2; }'
    printf '#include <cudnn.h>\n#include <nccl.h>\nint main() { return from_wheel() + from_prefix(); }\n' >main.c
    describe <<<'executable { name = "app", sources = "main.c", deps = { cuda.cudnn, cuda.nccl }, cudart = "none" }'
    unset NCCL_ROOT NCCL_HOME NCCL_PATH
    export CUDNN_ROOT=$PWD/own PYTHONPATH=$PWD/site CUDACXX=nvcc
    refused "cuda.cudnn needs libcudnn.so, which CUDNN_ROOT=$PWD/own lacks"
    mkdir "own/lib/$(uname -m)-linux-gnu"
    gcc -shared -x c - -o "own/lib/$(uname -m)-linux-gnu/libcudnn.so" <<<'int from_prefix(void) { return 5; }'
    "$CUBUILD" --python python3
    run -7 build/bin/app
}
