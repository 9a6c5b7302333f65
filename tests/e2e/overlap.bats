#!/usr/bin/env bats
# The host compile without the device images, and stages that start before their inputs are final.

load helpers
load spy

setup() {
    common_setup
    spy_on_tools
    write_kernel
    unset CUDAHOSTCXX # or a description's host compiles would not be spied on
    export CUBUILD_JOBS=4 CUBUILD_MAX_MEMORY=1T CUBUILD_PROBE=never
}

need_gcc() {
    [[ $(gcc --version) != *clang* ]] || skip "needs gcc as the host compiler"
}

# hold STAGE OTHER: that stage does its work, but does not end until the other has started. Then it
# logs "+OTHER/STAGE". It gives up after a minute.
hold() {
    cat >>"$SPY/hook" <<EOF
[ \$stage != $1 ] || trap 'for try in \$(seq 1200); do
    if grep -qxF +$2 "$SPY/log"; then echo +$2/$1 >>"$SPY/log"; break; fi
    sleep 0.05
done' EXIT
EOF
}

@test "an edit to a kernel runs no host compile, even if it adds lines" {
    need_gcc
    for mode in -c -dc '-c -lineinfo'; do
        read -ra flags <<<"$mode ${ONE[*]}"
        write_kernel
        launch k.cu "${flags[@]}" -o out.o
        if [[ $mode == -c ]]; then
            sed -i 's/= VALUE/= -VALUE/' k.cu
            like_nvcc k.cu "${flags[@]}"
            assert_started "cicc=1 ptxas=1 host=0 assemble=1"
        fi
        sed -i 's/^#endif/&\n    for (int i = 1; i < out[1]; i++)\n        out[i] = i;/' k.cu
        like_nvcc k.cu "${flags[@]}"
        assert_started "cicc=1 ptxas=1 host=0 assemble=1"
    done
}

@test "lists of architectures share cudafe++ and the host compile, though gcc names a function after the file" {
    need_gcc
    write k.cu <<<'__device__ int counter; int outside(); static int first = outside();'
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "host=1"
    assert_contains "$(nm out.o)" _GLOBAL__sub_I_k.cudafe1.cpp
    like_nvcc -c k.cu "${TWO[@]}"
    assert_started "cudafe++=0 host=0"
    assert_contains "$(nm out.o)" _GLOBAL__sub_I_k.compute_90.cudafe1.cpp
}

@test "a matrix's cells share cudafe++ and the host compile" {
    need_gcc
    write cubuild.lua <<'EOF'
library { name = "k", sources = "k.cu", std = "c++14" }
matrix { arch = { "sm_80", "sm_90", both = { "sm_80", "sm_90" } } }
EOF
    spied "$CUBUILD" matrix --build
    assert_started "cudafe++=1 cicc=2 host=1 assemble=3"
    CUBUILD_NO_CACHE=1 "$CUBUILD" matrix --build -B plain
    for cell in sm_80 sm_90 both; do
        cmp {build,plain}/cells/$cell/obj/k/k.cu.o
    done
}

@test "cicc starts before cudafe++ ends, and the host compile before cicc ends, cold and after an edit" {
    need_gcc
    hold cudafe++ cicc
    hold cicc host
    for value in 200 300; do
        sed -i "s/out = .*;/out = $value;/; s/return .*;/return $value;/" k.cu
        like_nvcc -c k.cu "${ONE[@]}"
        assert_started "cudafe++=1 cicc=1 host=1 cicc/cudafe++=1 host/cicc=1"
    done
}

@test "the host compile starts while the real cicc is still at work" {
    need_gcc
    # cicc cannot open its PTX file, which it does last, before the host compile has started.
    write "$SPY/hook" <<'EOF'
if [ $stage = cicc ]; then
    for word; do case $word in *.ptx) ptx=$word ;; esac; done
    mkfifo "$ptx"
    for try in $(seq 600); do
        if grep -qxF +host "$SPY/log"; then echo +host/cicc >>"$SPY/log"; break; fi
        sleep 0.05
    done && cat "$ptx" >"$ptx.read" && mv "$ptx.read" "$ptx" &
    trap wait EXIT
fi
EOF
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "cicc=1 host=1 host/cicc=1"
}

@test "a cicc that cannot load cubuild's library gives nvcc's output and messages" {
    need_gcc
    write "$SPY/hook" <<'EOF'
[ $stage != cicc ] || LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD.missing}
EOF
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "cicc=2 assemble=0"
}

@test "a new first symbol changes the module id, so the cicc that started early runs again" {
    launch -dc k.cu "${ONE[@]}" -o out.o
    hold cudafe++ cicc
    sed -i '1i int comes_first() { return 1; }' k.cu
    sed -i 's/\*out = VALUE;/int unused;/' k.cu
    like_nvcc -dc k.cu "${ONE[@]}"
    assert_started "cudafe++=1 cicc=2 host=1"
    assert_contains "$(cat ours.err)" '"unused" was declared but never referenced'
}

@test "cicc does not start on a stand-in id if cudafe++ is reused" {
    launch -c k.cu "${ONE[@]}" -o first.o
    launch -c k.cu "${ONE[@]}" -Xptxas -O1 -o second.o
    assert_started "cudafe++=0 cicc=0 ptxas=1"
}

@test "an edit to host code runs no fatbinary on the images" {
    launch -c k.cu "${ONE[@]}" -o out.o
    assert_started "fatbinary=1"
    sed -i 's/return 100/return 200/' k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "fatbinary=0 host=1"
}

@test "__LINE__ reaches the host compile from a project's folder that looks like the compiler's own" {
    need_gcc
    mkdir -p bin first/crt
    write first/crt/host_runtime.h <<'EOF'
#include_next <crt/host_runtime.h>
#include <here.h>
#define cudaErrorUnknown HERE
EOF
    for case in "wrapper -isystem own" "wrapper -I staged/usr/include" "flag -isystem other/usr/include"; do
        read -r way option folder <<<"$case"
        mkdir -p "$folder"
        write "$folder/here.h" <<<"#define HERE __LINE__ // $case"
        flags=(-c k.cu "${ONE[@]}" -Ifirst -ccbin "$PWD/bin/g++")
        added="$option $PWD/$folder"
        [[ $way == wrapper ]] || { flags+=("$option" "$folder") && added=; }
        printf '#!/bin/sh\nexec g++ %s "$@"\n' "$added" >bin/g++
        chmod +x bin/g++
        write k.cu <<'EOF'
#include <here.h>
__global__ void kernel(int *out) {
    *out = 1;
}
int line() { return cudaErrorUnknown; }
EOF
        launch "${flags[@]}" -o out.o
        sed -i 's/out = 1;/&\n/' k.cu
        like_nvcc "${flags[@]}"
    done
}

@test "a host warning is shown with its new line after an edit to a kernel" {
    echo 'int sign(int a, unsigned b) { return a < b; }' >>k.cu
    launch -c k.cu "${ONE[@]}" -Xcompiler -Wsign-compare -o out.o 2>/dev/null
    sed -i 's/^#endif/&\n    out[1] = 2;/' k.cu
    like_nvcc -c k.cu "${ONE[@]}" -Xcompiler -Wsign-compare
    assert_contains "$(cat ours.err)" "k.cu:10:"
    assert_started "host=1"
}

@test "an error in host inline assembly has nvcc's message" {
    echo 'void odd() { asm("no_such_instruction"); }' >>k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    assert_contains "$(cat ours.err)" no_such_instruction
    [ ! -e ours.o ]
}

# edit_like_nvcc FLAG...: compiles, edits the kernel, and compares the next compile with nvcc's.
edit_like_nvcc() {
    launch -c k.cu "${ONE[@]}" "$@" -o out.o 2>/dev/null
    sed -i 's/^#endif/&\n    out[out[1]] = 2;/' k.cu
    like_nvcc -c k.cu "${ONE[@]}" "$@"
}

@test "with host -g the host compile reads the images" {
    edit_like_nvcc -g
    assert_started "host=1 assemble=0"
}

@test "-Wlarger-than warns of the images' real size" {
    need_gcc
    edit_like_nvcc -Xcompiler -Wlarger-than=500,-Wsystem-headers
    assert_contains "$(cat ours.err)" fatbinData
    assert_started "host=1 assemble=0"
}

@test "clang as the host compiler reads the images" {
    need_program clang++
    edit_like_nvcc -ccbin clang++
    assert_started "cicc=1 empty=0"
}

# explained PATTERN [ARGUMENT]...: builds, and what --explain says of main.cu must match.
explained() {
    spied "$CUBUILD" "${@:2}" --explain >log
    grep -qE "CUDA main.cu: .*$1" log || fail "expected to match: $1" "in: $(cat log)"
}

@test "a program that was rebuilt through each kind of reuse is right on a GPU" {
    need_gcc
    local gpu=90 program
    ! has_gpu || gpu=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -1 | tr -d .)
    mkdir programs
    write cubuild.lua <<EOF
executable { name = "app", sources = "main.cu", std = "c++14", arch = "sm_$gpu" }
matrix { arch = { real = "sm_$gpu", virtual = "compute_75" } }
EOF
    write api.h <<<'#include <stdio.h>'
    # The comment makes the PTX large enough for ptxas to get threads.
    write main.cu <<EOF
#include "api.h"
__device__ int total;
template <int N> __global__ void add() {
    asm volatile("// $(printf '%020000d' 0)");
    total += N;
}
int main() {
    int sum = 0;
    add<1><<<1, 1>>>(), add<2><<<1, 1>>>(), add<3><<<1, 1>>>(), add<4><<<1, 1>>>();
    cudaError_t error = cudaMemcpyFromSymbol(&sum, total, sizeof sum);
    printf("%d", sum + 0);
    return error;
}
EOF
    write "$SPY/hook" <<'EOF'
case "$stage $*" in ptxas*-split-compile=*) echo +split >>"$SPY/log" ;; esac
EOF
    explained '; ran [^;]*ptxas'
    cp build/bin/app programs/10.threads
    [[ ! $("$REAL_NVCC" --version) =~ release\ (12\.[89]|13\.[0-5]), ]] || assert_started "ptxas=1 split=1"

    sed -i 's/total += N;/&\n    total += N;/' main.cu
    explained '; reused [^;]*host compile[^;]*; ran [^;]*cicc'
    cp build/bin/app programs/20.kernel

    echo 'int never_named(int count);' >>api.h
    explained '\(rung 2\).*check of'
    cp build/bin/app programs/20.prototype

    hold cudafe++ cicc
    sed -i 's/+= N/+= 2 * N/; 1a int comes_first() { return 1; }' main.cu
    explained '; ran [^;]*cicc[^;]*cicc'
    cp build/bin/app programs/40.guess
    rm "$SPY/hook"

    sed -i 's/sum + 0/sum + 1/' main.cu
    explained '; reused [^;]*host compile' matrix --build
    assert_started "host=1"
    cp build/cells/real/bin/app programs/41.real
    cp build/cells/virtual/bin/app programs/41.virtual

    # Each program's name begins with what it must print.
    need_gpu
    for program in programs/*; do
        run -0 "$program"
        assert_equal "$output" "$(basename "${program%.*}")"
    done
}
