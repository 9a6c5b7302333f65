#!/usr/bin/env bats
# A toolkit that cubuild has not been tested with. tests/toolkits/run runs the real ones.

load helpers
load spy

@test "on an untested toolkit a host-only edit is never probed, and gives nvcc's bytes" {
    spy_on_tools
    write_kernel
    # A toolkit that has rung 3 reports a later version in its plans.
    if nvcc --version | grep -qE 'release (12\.9|13\.0|13\.2)'; then
        echo 's/-D__CUDACC_VER_MINOR__=[0-9]*/-D__CUDACC_VER_MINOR__=99/' >"$SPY/plan.sed"
    fi
    export CUBUILD_PROBE=always
    "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}" -o out.o
    sed -i 's/return 100/return 200/' k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "probe=0 cicc=1 ptxas=0"
    assert_equal "$(statistic rung3)" 0
}
