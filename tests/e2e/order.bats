#!/usr/bin/env bats
# Which source a build with no history starts first.

load helpers

@test "a template library or a bare instantiation goes before a longer source" {
    # Each fails at once for want of a.cuh, since only the order of the starts matters.
    printf '#include "a.cuh"\nvoid a() {}\n' >a_short.cu
    printf '#include "a.cuh"\nvoid b() {%2000s}\n' '' >b_long.cu
    printf '#include "a.cuh"\ntemplate void c<1>();\n' >c_instance.cu
    printf '#include "a.cuh"\n#include <cub/cub.cuh>\nvoid d() {}\n' >d_library.cu
    echo 'library { name = "all_four", sources = "*.cu", arch = "sm_80" }' >cubuild.lua
    run -1 "$CUBUILD" -j2 --explain
    assert_equal "$(sed -n 's/^explain: CUDA \(.\).*not been built$/\1/p' <<<"$output" | tr -d '\n')" dcba
}
