#!/usr/bin/env bats
# A stage that goes on from where its headers end gives what a fresh one would.

load helpers
load spy
load resume

setup() {
    resume_setup
    need_gcc_host
}

@test "a lone source holds nothing, a second holds the front ends, and a third precompiles" {
    write_sources a b third
    echo '#include <regex>' >>common.h
    CUBUILD_JOBS=2 resumes 0 like_nvcc -c a.cu "${ONE[@]}"
    has_no_holders
    resumes 4 like_nvcc -c b.cu "${ONE[@]}"
    held=$(holders | sort)
    resumes 5 like_nvcc -c third.cu "${ONE[@]}"
    assert_equal "$(holders | sort)" "$held"
    run -0 "$CUBUILD" cache stats
    assert_contains "$output" "cicc for sources like b.cu"
    (($(stats .size) > 10000000))
    "$CUBUILD" cache clear
    assert_equal "$(find "$CUBUILD_CACHE_DIR" -size +1M)" ""
}

@test "a source's messages and bytes do not depend on which source came first" {
    export CUBUILD_RESUME=always
    printf '%s\n' '#include <map>' 'inline int careless() { int unused; return 0; }' '#include <set>' >>common.h
    echo 'static void unused_in_the_source() {}' >>b.cu
    resumes 3 like_nvcc -c a.cu "${ONE[@]}"
    assert_contains "$(<ours.err)" 'variable "unused"'
    held=$(holders | sort)
    resumes 5 like_nvcc -c b.cu "${ONE[@]}"
    assert_contains "$(<ours.err)" unused_in_the_source
    assert_lacks "$(<ours.err)" unused_in_a_header
    assert_equal "$(holders | sort)" "$held"
}

@test "line information, relocatable code, debugging and a base folder survive another source's holder" {
    export CUBUILD_RESUME=always
    mkdir deep
    write_sources a longer_name
    mv longer_name.{cu,h} deep
    # Line information holds the folder as the shell names it.
    ln -s work ../link
    cd ../link
    for mode in '-c -lineinfo' '-dc --extended-lambda' '-c -G'; do
        read -ra flags <<<"$mode ${ONE[*]} -I."
        "$CUBUILD" nvcc -std=c++14 "${flags[@]}" a.cu -o out.o
        resumes 5 like_nvcc "${flags[@]}" deep/longer_name.cu
    done
    # Without an external symbol, the module id holds the seed.
    for name in a b; do
        write "deep/$name.cu" <<<'#include "common.h"'$'\n'"static __device__ int in_$name;"
    done
    cd ../work
    export CUBUILD_BASE_DIR=$PWD
    mkdir build
    cd build
    flags=(-std=c++14 -dc "${ONE[@]}" -I"$CUBUILD_BASE_DIR")
    "$CUBUILD" nvcc "${flags[@]}" "$CUBUILD_BASE_DIR/deep/a.cu" -o a.o
    resumes 5 "$CUBUILD" nvcc "${flags[@]}" "$CUBUILD_BASE_DIR/deep/b.cu" -o b.o
    mv b.o resumed.o
    CUBUILD_NO_CACHE=1 "$CUBUILD" nvcc "${flags[@]}" "$CUBUILD_BASE_DIR/deep/b.cu" -o b.o
    cmp b.o resumed.o
}

@test "a header that needs the module id early still gives each source its own" {
    export CUBUILD_RESUME=always
    printf '%s\n' 'namespace { __device__ int in_header; __global__ void reset() { in_header = 0; } }' \
        '#include <map>' >>common.h
    resumes 3 like_nvcc -dc a.cu "${ONE[@]}"
    resumes 5 like_nvcc -dc b.cu "${ONE[@]}"
    sed -i 's/^int b(/int renamed(/' b.cu
    resumes 5 like_nvcc -dc b.cu "${ONE[@]}"
}

@test "an edit resumes below the headers, reports its errors, and an edit to the headers is seen" {
    echo '#include <regex>' >>common.h
    like_nvcc -c a.cu "${ONE[@]}"
    sed -i 's/calls++/calls--/' a.cu
    resumes 4 like_nvcc -c a.cu "${ONE[@]}"
    assert_contains "$(stats '.held[].label')" "cudafe++ for a.cu"
    sed -i 's/calls--/missing/' a.cu
    like_nvcc -c a.cu "${ONE[@]}"
    assert_contains "$(<ours.err)" '"missing" is undefined'
    assert_equal "$(stats '.afresh["a resumed tool failed"]')" null
    sed -i 's/missing/calls/' a.cu
    sed -i 's/x + x/x * x + 5/' common.h
    like_nvcc -c a.cu "${ONE[@]}"
}

@test "the host compiler's warnings are neither lost nor added by a precompiled header" {
    export CUBUILD_RESUME=always
    flags=(-c "${ONE[@]}" -Xcompiler "-Wall,-Wextra")
    resumes 3 like_nvcc "${flags[@]}" a.cu
    printf '%s\n' '#pragma GCC diagnostic error "-Wall"' 'int careless() { int unused; return 1; }' >>b.cu
    like_nvcc "${flags[@]}" b.cu
    assert_contains "$(<ours.err)" "error: unused variable"
    cat >>common.h <<'EOF'
template <class T> bool loud(T n) { return n < sizeof n; }
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
template <class T> bool quiet(T n) { return n < sizeof n; }
#pragma GCC diagnostic pop
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wfloat-equal"
template <class T> bool strict(T n) { return n == 2; }
#pragma GCC diagnostic pop
#include <map>
EOF
    sed -i '1a #include <set>' common.h
    for call in 'loud(n)' 'quiet(n)' 'strict(n * 1.f)'; do
        write b.cu <<<'#include "b.h"'$'\n'"bool test(int n) { return $call; }"
        like_nvcc "${flags[@]}" b.cu
        [[ $call == quiet* ]] || assert_contains "$(<ours.err)" warning
    done
}

@test "a damaged precompiled header is not used" {
    export CUBUILD_RESUME=always
    like_nvcc -c a.cu "${ONE[@]}"
    header=$(find "$CUBUILD_CACHE_DIR" -size +10M)
    printf damage | dd of="$header" bs=1 seek=5000000 conv=notrunc status=none
    resumes 4 like_nvcc -c b.cu "${ONE[@]}"
    assert_equal "$(stats '.afresh["a precompiled header was damaged or gone"]')" 1
}

@test "a program that was built from held front ends computes the right result" {
    need_gpu
    export CUBUILD_RESUME=always
    write_sources a bb ccc
    write main.cu <<'EOF'
#include "a.h"
#include "bb.h"
#include "ccc.h"
#include <cstdio>
int main() {
    int *out;
    cudaMallocManaged(&out, 3 * sizeof *out);
    int sum = a(out) + bb(out + 1) + ccc(out + 2);
    cudaDeviceSynchronize();
    printf("%d %d %d %d\n", out[0], out[1], out[2], sum);
}
EOF
    write cubuild.lua <<<'executable { name = "app", sources = "*.cu", arch = "native" }'
    "$CUBUILD"
    (($(stats .resumed) >= 8))
    assert_equal "$(build/bin/app)" "2 4 6 27"
    sed -i 's/^    \(bb_kernel<<<1, 1>>>(out);\)/    \1\n    \1/; s/twice(2)/twice(20)/' bb.cu
    resumes 5 "$CUBUILD"
    assert_equal "$(build/bin/app)" "2 41 6 28"
}
