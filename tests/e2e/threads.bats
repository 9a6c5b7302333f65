#!/usr/bin/env bats
# Threads that ptxas is given, and threads that the user asks for.

load helpers
load spy

setup() {
    common_setup
    spy_on_tools
    export CUBUILD_NO_CACHE=1 CUBUILD_MAX_MEMORY=1T CUBUILD_JOBS=4 XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR
    write "$SPY/hook" <<'EOF'
case "$stage $*" in ptxas*-split-compile=*) echo +split >>"$SPY/log" ;; esac
EOF
}

# write_kernels STATEMENT: four kernels that each have it, in a PTX file that counts as large.
write_kernels() {
    [[ $("$REAL_NVCC" --version) =~ release\ (12\.[89]|13\.[0-5]), ]] ||
        skip "this toolkit's ptxas gets no threads"
    write k.cu <<EOF
#include <stdio.h>
template <int N> __global__ void kernel(float *p) {
    __shared__ float s[64];
    asm volatile("// $(printf '%020000d' 0)");
    p[0] /= p[N];
    $1
}
void *kernels[] = {(void *)kernel<1>, (void *)kernel<2>, (void *)kernel<3>, (void *)kernel<4>};
EOF
}

SHARE='s[threadIdx.x] = p[1]; __syncthreads(); p[2] = s[N];'

@test "ptxas gets idle slots, and the object is the same with one slot and with four" {
    write_kernels "$SHARE"
    for arch in 90 120; do
        like_nvcc -c k.cu -gencode=arch=compute_$arch,code=sm_$arch
        assert_started "ptxas=1 split=1"
    done
    CUBUILD_JOBS=1 spied "$CUBUILD" nvcc -std=c++14 -c k.cu -o out.o -gencode=arch=compute_120,code=sm_120
    assert_started "ptxas=1 split=0"
    cmp out.o ours.o
}

@test "ptxas gets threads under -v, and where the kernel that it begins with uses shared memory" {
    write_kernels "extern __shared__ float d[]; if (N == 4) { d[threadIdx.x] = p[1]; __syncthreads(); p[2] = d[N]; }"
    like_nvcc -c k.cu -gencode=arch=compute_90,code=sm_90 -Xptxas -v
    assert_started "ptxas=1 split=1"
}

@test "ptxas gets no threads where they would change the order of symbols" {
    write_kernels "if (N == 2) { $SHARE }"
    like_nvcc -c k.cu -gencode=arch=compute_90,code=sm_90
    assert_started "ptxas=1 split=0"
    local by_address='asm volatile("ld.shared.f32 %0, [%1];" : "=f"(p[3]) : "r"((int)p[4]));'
    write_kernels "extern __shared__ float d[]; if (N == 2) p[2] = d[N]; else $by_address"
    like_nvcc -c k.cu -gencode=arch=compute_90,code=sm_90
    assert_started "ptxas=1 split=0"
    write_kernels 'if (N == 2) printf("two");'
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "ptxas=1 split=0"
}

@test "ptxas runs again alone after it printed, failed or wrote a damaged cubin with threads" {
    write_kernels "$SHARE"
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "ptxas=1 split=1"
    # shellcheck disable=SC2016 # the hook expands these
    for fault in 'echo noise >&2' 'exit 1' 'for w; do [ "$o" != -o ] || echo bad >"$w"; o=$w; done; exit 0'; do
        write "$SPY/hook" <<<"case \"\$stage \$*\" in ptxas*-split-compile=*) $fault ;; esac"
        run -0 spied "$CUBUILD" nvcc -std=c++14 -c k.cu -o out.o "${ONE[@]}"
        assert_equal "$output" ""
        assert_started "ptxas=2"
        cmp out.o ours.o
    done
}

# Each of two sources has two cicc and two ptxas stand-ins, and the log keeps only those.
setup_own_threads() {
    "$REAL_NVCC" --dryrun --split-compile 3 -c -x cu /dev/null 2>/dev/null ||
        skip "this nvcc has no --split-compile"
    PATH=${PATH#"$SPY:"}
    # shellcheck disable=SC2016 # the hook expands it
    stand_in_stages 'case $stage in cicc | ptxas) sleep 0.1 ;; esac'
    touch a.cu b.cu
    write Makefile <<EOF
all: a.o b.o
%.o: %.cu
	\$(PLUS)$CUBUILD nvcc --split-compile \$(N) ${TWO[*]} -c \$<
EOF
}

assert_one_cicc_at_once() {
    assert_started "cicc=4"
    sed -i '/cicc/!d' "$SPY/log"
    assert_equal "$(most_at_once)" 1
}

@test "a user's threads count against the runner's limit" {
    setup_own_threads
    write cubuild.lua <<'EOF'
project { name = "own" }
library { name = "own", sources = "*.cu", arch = "sm_80,sm_90", cuda_flags = { "--split-compile", "3" } }
EOF
    spied "$CUBUILD" -j4
    assert_one_cicc_at_once
}

@test "a user's threads count against the slots that launchers share, even when they are too many" {
    setup_own_threads
    for count in 3 9; do
        spied make -B -j N=$count
        assert_one_cicc_at_once
    done
}

@test "launchers whose threads want all of a jobserver's tokens finish, and give them back" {
    setup_own_threads
    run -0 spied make -j4 N=4 PLUS=+
    assert_lacks "$output" "jobserver"
    assert_started "cicc=4"
    sed -i '/cicc/!d' "$SPY/log"
    (($(most_at_once) <= 2))
}
