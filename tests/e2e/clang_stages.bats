#!/usr/bin/env bats
# The launcher with clang as the CUDA compiler. Most tests do without the toolkit's headers, which
# take nearly all of a small compile's time.

load helpers
load outcome

setup() {
    common_setup
    CLANG=$(command -v "${TEST_CLANG:-clang++-22}") || skip "needs clang++-22"
    need_program ptxas
    write inc/runtime.h <<'END'
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaLaunchKernel_ptsz(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" int cudaSetupArgument(const void *, unsigned long, unsigned long);
extern "C" int cudaLaunch(const void *);
END
    write inc/hopper.h <<<'#define STEP 9'
    write a.cu <<'END'
#include "runtime.h"
#if __CUDA_ARCH__ == 900
#include <hopper.h>
#else
#define STEP 1
#endif
static __device__ int total;
__global__ void add(int *p) { *p = total += STEP; }
void *host(int *p) { *p = 100; return &total; }
END
    FLAGS=(-Wno-unknown-cuda-version -nocudainc -O2 -Ifirst -Iinc --offload-arch=sm_80)
}

# outcome FOLDER COMMAND...: runs it, and moves what it printed and its object into the folder.
outcome() {
    local folder=$BATS_TEST_TMPDIR/$1
    capture "$folder" "${@:2}"
    [[ ! -e a.o ]] || mv a.o "$folder"
}

# like RESULT ARGS...: the launcher does what clang does, and counts it as RESULT.
like() {
    local expected=$1 command=("$CLANG" "${FLAGS[@]}" "${@:2}" -c a.cu -o a.o)
    "$CUBUILD" cache stats --zero >/dev/null
    outcome plain "${command[@]}"
    rm -f "$BATS_TEST_TMPDIR/record"
    CUBUILD_RECORD=$BATS_TEST_TMPDIR/record outcome ours "$CUBUILD" "${command[@]}"
    diff -r "$BATS_TEST_TMPDIR"/{ours,plain}
    assert_equal "$(counted_results)" "$expected"
}

# ran STAGE: how many of the last command's stages of this kind ran.
ran() {
    "$CUBUILD" report --json "$BATS_TEST_TMPDIR/record" | jq --arg name "$1" '[.stages[] | select(.name == $name).ran] | add // 0'
}

@test "clang's stages are reused one by one" {
    like miss
    like rung1
    sed -i '1i // A comment.' a.cu
    like rung2
    sed -i 's/100/200/' a.cu
    like rung4
    assert_equal "$(ran 'device compile') $(ran ptxas)" '1 0'
    like rung4 --offload-arch=sm_90
    assert_equal "$(ran 'device compile') $(ran ptxas)" '1 1'
    write first/hopper.h <<<'#define STEP 8'
    CUBUILD_VERIFY=1 like rung4 --offload-arch=sm_90 -MD
    assert_equal "$(ran fatbinary)" 1
    assert_contains "$(<a.d)" first/hopper.h
}

@test "relocatable code has clang's own CUID, or one that checkouts share" {
    FLAGS+=(-fgpu-rdc --no-offload-new-driver)
    like miss
    like rung1
    like miss -MD
    mkdir one two
    for checkout in one two; do
        cp -r a.cu inc "$checkout"
        (cd "$checkout" && CUBUILD_BASE_DIR=$PWD "$CUBUILD" "$CLANG" "${FLAGS[@]}" -c "$PWD/a.cu" -o a.o)
    done
    cmp {one,two}/a.o
    assert_equal "$("$CUBUILD" cache stats --json | jq .hits.rung1)" 1
}

@test "two folders' sources of one name get their own ids under a base folder" {
    export CUBUILD_BASE_DIR=$PWD
    mkdir one two
    for folder in one two; do
        cp -r a.cu inc "$folder"
        (cd "$folder" && "$CUBUILD" "$CLANG" "${FLAGS[@]}" -fgpu-rdc --no-offload-new-driver -c "$PWD/a.cu" -MD)
    done
    assert_contains "$(<one/a.d)" " $PWD/one/a.cu"
    assert_equal "$(grep -aho '__static__[0-9a-f]*' {one,two}/a.o | sort -u | wc -l)" 2
    # clang 23 gives every object the same module id.
    [[ $("$CLANG" -dumpversion) != 22.* ]] ||
        assert_equal "$(grep -aho '__fatbinwrap__nv_[0-9a-f]*' {one,two}/a.o | sort -u | wc -l)" 2
}

@test "asking for clang's CUID leaves the user's files alone" {
    for mode in -c '--cuda-host-only -c' '--cuda-device-only -S'; do
        echo old | tee a.o >a.d
        # shellcheck disable=SC2086
        run "$CUBUILD" launch --check "$CLANG" "${FLAGS[@]}" -fgpu-rdc --no-offload-new-driver $mode a.cu -o a.o -MD
        assert_equal "$(cat a.o a.d)" $'old\nold'
    done
}

@test "a new ptxas or precompiled header is a miss" {
    export COMPILER_PATH=$PWD/tools
    like miss
    write tools/ptxas <<<"#!/bin/sh"$'\n'"exec '$(command -v ptxas)' \"\$@\" -O0"
    chmod +x tools/ptxas
    like rung4

    FLAGS+=(--cuda-host-only)
    echo 'int value = VALUE;' >a.cu
    echo 'enum { VALUE = 1 };' >forced.h
    echo 'enum { VALUE = 2 };' >other.h
    local forced=(-include forced.h -include runtime.h)
    like miss "${forced[@]}"
    like rung1 "${forced[@]}"
    "$CLANG" "${FLAGS[@]}" -x cuda -Xclang -emit-pch -c other.h -o forced.h.pch
    like 'a precompiled header may be read' "${forced[@]}"
}

@test "a description's clang may have any name, but the launcher takes no other program for clang" {
    ln -s "$CLANG" clang-cpp
    run -1 "$CUBUILD" launch --check ./clang-cpp -c a.cu
    assert_contains "$output" 'the compiler is not nvcc, gcc or clang'

    ln -s "$CLANG" c++
    echo 'library { name = "a", sources = "a.cu", cuda_flags = { "-nocudainc", "-Iinc" } }' >cubuild.lua
    run -0 "$CUBUILD" --cudacxx "$PWD/c++" --arch 80 --explain
    assert_contains "$output" 'device compile'
}

@test "a device compile sees what its preprocessed text lacks" {
    sed -i 's/{ \*p = total += STEP; }/{\n#pragma unroll COUNT\nfor (int i = 0; i < *p; i++) p[i] += total; }/' a.cu
    like miss -DCOUNT=2
    like miss -DCOUNT=4
    sed -i '/pragma/d' a.cu
    like miss
    printf '#ifdef __CUDA_ARCH__\n#warning new\n#endif\n' >>a.cu
    like rung4
    assert_contains "$(<"$BATS_TEST_TMPDIR/ours/stderr")" 'when compiling for sm_80'
    sed -i 's/warning new/error new/' a.cu
    like 'it cannot be preprocessed'
}

@test "line information, errors and unknown options are clang's" {
    like miss -Xclang -fgpu-default-stream=per-thread -mllvm -nvvm-reflect-add=__CUDA_PREC_SQRT=1
    like miss -g
    sed -i '1i // A comment.' a.cu
    like miss -g
    like "clang's plan has an unknown option: ptxas --options-file" -Xcuda-ptxas --options-file=/dev/null
    like "clang's option -Xarch_device -I" -Xarch_device -Iother
    echo 'int wrong = missing;' >>a.cu
    like failed --offload-arch=sm_90
}

@test "random edits on a warm cache give plain clang's results" {
    EDIT_CLANG=$CLANG run -0 lua5.4 "$SOURCE_DIR/tests/property/edits.lua" "$CUBUILD" "$PWD/edits" 1 4
    assert_contains "$output" '4 edits, no difference'
}

@test "wrap stages a compile with the toolkit's headers" {
    write b.cu <<<'__global__ void wave(float *p) { *p = sinf(*p); }'
    local command=("$CLANG" -Wno-unknown-cuda-version -O1 --offload-arch=sm_80 -c b.cu)
    "$CUBUILD" wrap "${command[@]}"
    mv b.o first.o
    sed -i '1i // A comment.' b.cu
    run -0 "$CUBUILD" wrap "${command[@]}"
    assert_contains "$output" 'reused 1 of 1'
    cmp first.o b.o
}
