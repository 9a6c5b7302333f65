#!/usr/bin/env bats
# The launcher in other people's builds.

load helpers
load spy

setup() {
    common_setup
    write_kernel
}

@test "long forms, options files, -x cu and forwarded host flags are staged" {
    mv k.cu k.cpp
    write 'my inc/extra.h' <<<'#define EXTRA 2'
    write flags.rsp <<<'-I"my inc" --pre-include extra.h'
    NVCC_APPEND_FLAGS=-DAPPENDED like_nvcc --compile -x cu k.cpp --options-file flags.rsp --threads 4 \
        --gpu-architecture=sm_80 --compiler-bindir "$(command -v g++)" -forward-unknown-to-host-compiler \
        -fPIC -march=native '-DPAIR=pair<int\, int>' --compiler-options=-Wall,-O1
    assert_equal "$(statistic misses)" 1
}

@test "the depfile is nvcc's, under each of its options" {
    write 'system/a b.h' <<<''
    printf '#ifndef __CUDA_ARCH__\n#include <a b.h>\n#endif\n' >>k.cu
    mkdir out
    for options in "-MD -o out/x.o" "-MMD -MP -MF out/x.d -MT target" "-MD -odir out"; do
        read -ra words <<<"-std=c++14 -c k.cu -isystem system ${ONE[*]} $options"
        nvcc "${words[@]}"
        mv out/*.d plain.d
        "$CUBUILD" nvcc "${words[@]}"
        diff plain.d out/*.d
        rm out/*
    done
    assert_equal "$(statistic misses) $(statistic rung1)" "1 2"
}

@test "what cannot be staged goes to nvcc untouched, and its reason is counted" {
    assert_equal "$("$CUBUILD" nvcc --version)" "$(nvcc --version)"
    assert_equal "$("$CUBUILD" nvcc -E k.cu "${ONE[@]}")" "$(nvcc -E k.cu "${ONE[@]}")"
    like_nvcc -c k.cu "${ONE[@]}" --keep
    like_nvcc -c k.cu k.cu
    like_nvcc -c k.cu --nonsense
    like_nvcc -c missing.cu
    run -0 "$CUBUILD" cache stats
    for reason in "a question to nvcc" "preprocessing only" "intermediate files" "several inputs" "nvcc refuses"; do
        assert_contains "$output" "$reason"
    done
    run -7 "$CUBUILD" launch sh -c 'exit 7'
    run -127 "$CUBUILD" /no/such/nvcc -c k.cu
}

@test "a link named nvcc serves a Makefile" {
    mkdir links
    ln -s "$CUBUILD" links/nvcc
    printf 'k.o: k.cu\n\tnvcc -std=c++14 -arch=sm_80 -MD -c k.cu\n-include k.d\n' >Makefile
    PATH=$PWD/links:$PATH make
    touch -d '1 hour ago' k.o
    PATH=$PWD/links:$PATH make
    assert_equal "$(statistic misses) $(statistic rung1)" "1 1"
    make -q
}

@test "CMake builds through CMAKE_CUDA_COMPILER_LAUNCHER" {
    need_program cmake
    write CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.18)
project(demo CUDA)
add_library(demo k.cu)
target_include_directories(demo PRIVATE .)
EOF
    cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER="$CUBUILD" -DCMAKE_CUDA_ARCHITECTURES=80-real -DCMAKE_CUDA_STANDARD=14
    cmake --build build
    write k.h <<<'#define VALUE 1 // the same'
    cmake --build build
    assert_equal "$(statistic misses) $(statistic rung2)" "1 1"
    assert_images build/libdemo.a sm_80
}

@test "without -o, the depfile names nvcc's own target" {
    echo '__global__ void k() {}' >k.cu
    "$CUBUILD" nvcc -std=c++14 -arch=sm_80 -ptx -MD k.cu
    mv k.d ours.d
    nvcc -std=c++14 -arch=sm_80 -ptx -MD k.cu
    cmp ours.d k.d
}

@test "a script named nvcc may run the launcher" {
    echo '__global__ void k() {}' >k.cu
    # The count ends a loop that would otherwise never end.
    # shellcheck disable=SC2016 # for the script's shell
    printf '#!/bin/sh\n[ ${#DEPTH} -lt 5 ] || exit 99\nDEPTH=x$DEPTH exec "%s" nvcc "$@"\n' "$CUBUILD" | write bin/nvcc
    chmod +x bin/nvcc
    export PATH=$PWD/bin:$PATH CUBUILD_JOBS=1
    nvcc -std=c++14 -arch=sm_80 -c k.cu
    nvcc -std=c++14 -arch=sm_80 -c k.cu
    assert_equal "$(statistic commands) $(statistic rung1)" "2 1"
    assert_contains "$(nvcc --version)" "Cuda compilation tools"
}
