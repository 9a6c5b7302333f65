#!/usr/bin/env bats
# Descriptions, with clang as the CUDA compiler.

load helpers

setup() {
    common_setup
    CLANG=$(command -v "${TEST_CLANG:-clang++-22}") || skip "needs clang++-22"
    echo '__global__ void kernel() {}' >k.cu
}

# refuses DESCRIPTION MESSAGE OPTION...
refuses() {
    echo "$1" >cubuild.lua
    run ! "$CUBUILD" -n --cudacxx "$CLANG" --arch sm_80 "${@:3}"
    assert_contains "$output" "$2"
}

@test "one source in two shared libraries registers two modules, and an archive's code is linked" {
    echo '__device__ int helper() { return 1; }' >helper.cu
    echo '__device__ int helper(); static __global__ void k(int *p) { *p = helper(); }
          void NAME() { k<<<1, 1>>>(nullptr); }' >k.cu
    echo '__device__ int helper() { return 2; }' >own.h
    echo 'void one(), two(); int main(int count, char **) { if (count > 1) one(), two(); }' >main.cpp
    write cubuild.lua <<'E'
defaults { rdc = true }
local helper = library { name = "helper", sources = "helper.cu" }
local one = library { name = "one", kind = "shared", sources = "k.cu", defines = "NAME=one", private_deps = helper }
local two = library { name = "two", kind = "shared", sources = "k.cu", defines = "NAME=two",
  cuda_flags = { "-include=own.h", "--default-stream=per-thread" } }
executable { name = "app", sources = "main.cpp", deps = { one, two } }
E
    CUDACXX=$CLANG "$CUBUILD" --arch sm_80
    build/bin/app
    assert_equal "$(nm build/lib/lib{one,two}.so | grep -o ' T __cudaRegisterLinkedBinary_.*' | sort -u | wc -l)" 3
    assert_images build/lib/libone.so sm_80
    assert_contains "$(nm -u build/obj/two/k.cu.o)" cudaLaunchKernel_ptsz
}

@test "an object and a fatbin hold just the images that are asked for, and square roots are exact" {
    echo '__global__ void k(float *p) { p[0] = sqrtf(p[0]) + hypotf(p[1], p[2]); }' >k.cu
    write cubuild.lua <<'E'
assert(cuda.compiler == "clang")
library { name = "k", sources = "k.cu", arch = "sm_80,sm_90a+ptx" }
device_code { name = "code", sources = "k.cu", arch = "compute_80,sm_90" }
E
    run -0 "$CUBUILD" --cudacxx "$CLANG"
    assert_lacks "$output" warning
    assert_images build/lib/libk.a 'compute_90a sm_80 sm_90a'
    assert_images "$(find build -name code.fatbin)" 'compute_80 sm_90'
    assert_equal "$(cuobjdump -ptx build/lib/libk.a | grep -o 'sqrt\.[a-z]*' | sort -u)" sqrt.rn
}

@test "a CMake project keeps its PTX, and has exact square roots" {
    need_program cmake
    write dep/k.cu <<<'__global__ void k(float *p) { *p = sqrtf(*p); }'
    write dep/CMakeLists.txt <<'E'
cmake_minimum_required(VERSION 3.20)
project(dep CUDA)
add_library(dep STATIC k.cu)
E
    echo 'int main() {}' >main.cpp
    write cubuild.lua <<'E'
executable { name = "app", sources = "main.cpp", deps = cmake_project { name = "dep", source = "dep", targets = "dep" } }
E
    "$CUBUILD" --cudacxx "$CLANG" --arch sm_80+ptx
    assert_images "$(find build -name libdep.a)" 'compute_80 sm_80'
    assert_contains "$(cuobjdump -ptx "$(find build -name libdep.a)")" sqrt.rn.f32
}

@test "standalone Ninja and Make see a header that only device code includes" {
    printf '#ifdef __CUDA_ARCH__\n#include "device #1.h"\n#endif\n' >>k.cu
    echo 'library { name = "k", sources = "k.cu" }' >cubuild.lua
    for tool in ninja make; do
        need_program $tool
        : >'device #1.h'
        "$CUBUILD" gen $tool --standalone -B $tool --cudacxx "$CLANG" --arch sm_80
        $tool -C $tool
        assert_lacks "$($tool -C $tool -n)" k.cu
        touch -d '1 minute' 'device #1.h'
        assert_contains "$($tool -C $tool -n)" k.cu
    done
}

@test "what clang cannot do is refused with the reason" {
    refuses 'library { name = "k", sources = "k.cu", lto = true }' 'cubuild.lua:1: clang cannot make the code'
    refuses 'device_code { name = "k", sources = "k.cu", format = "optix-ir" }' 'clang cannot make optix-ir'
    refuses 'library { name = "k", sources = "k.cu", cuda_flags = "-use_fast_math" }' 'has no exact equivalent'
    refuses 'library { name = "k", sources = "k.cu", host_flags = "-fno-such" }' "unknown argument: '-fno-such'"
    echo '__managed__ int x; __global__ void k() { x = 1; }' >k.cu
    echo 'library { name = "k", sources = "k.cu" }' >cubuild.lua
    run ! "$CUBUILD" gen cmake -B cmake --cudacxx "$CLANG"
    assert_contains "$output" 'add --cudacxx nvcc'
    run ! "$CUBUILD" --cudacxx "$CLANG"
    assert_contains "$output" 'hint: clang has no __managed__ variables'
}

@test "a clang that is missing or too old is an error only for CUDA sources" {
    printf '#!/bin/sh\nprintf "#define __clang%%s\\n" "__ 1" "_major__ 14" "_minor__ 0" "_patchlevel__ 6"\n' >old-clang
    chmod +x old-clang
    refuses 'library { name = "k", sources = "k.cu" }' 'old-clang) is too old for CUDA' --cudacxx ./old-clang
    refuses 'library { name = "k", sources = "k.cu" }' '--cudacxx no-clang: there is no such' --cudacxx no-clang
    : >a.c
    echo 'library { name = "k", sources = "a.c" }' >cubuild.lua
    "$CUBUILD" -n
}

@test "a matrix has the compiler as an axis, and a cell without it takes the command line's" {
    write cubuild.lua <<E
library { name = cuda.compiler, sources = "k.cu", arch = "sm_80" }
matrix { cudacxx = { "nvcc", llvm = "$CLANG" }, include = { profile = "debug" } }
E
    assert_contains "$("$CUBUILD" matrix)" 'nvcc   --cudacxx nvcc'
    run -0 "$CUBUILD" matrix --build -n --cudacxx "$CLANG"
    assert_contains "$output" 'nvcc: AR lib/libnvcc.a'
    assert_contains "$output" 'llvm: AR lib/libclang.a'
    assert_contains "$output" 'debug: AR lib/libclang.a'
}

@test "a wrapper named nvcc-clang is staged as nvcc" {
    printf '#!/bin/sh\nexec nvcc "$@"\n' >nvcc-clang
    chmod +x nvcc-clang
    echo 'device_code { name = "k", sources = "k.cu", format = "ptx" }' >cubuild.lua
    run -0 "$CUBUILD" --cudacxx "$PWD/nvcc-clang" --arch compute_80 --explain
    assert_contains "$output" cicc
}
