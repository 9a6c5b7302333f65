#!/usr/bin/env bats
# cubuild matrix
# shellcheck disable=SC2016 # the dollars must stay text

load helpers
load configure
load spy

cells() {
    "$CUBUILD" matrix "$@" | cut -d ' ' -f 1 | paste -sd ' '
}

# row CELL: the rest of its line in the table that $output ends with.
row() {
    sed -n "s/^$1  *//p" <<<"$output" | tr -s ' '
}

@test "axes, exclude and include make named cells, with no tool installed" {
    describe <<'EOF'
project { name = "p", cuda = ">=12" }
option { name = "fast", default = false }
local facts = { cuda.version >= version "12.8", cuda.root, host.compiler, config.arch[1] }
library { name = "a", kind = "interface", deps = { find { name = "x", header = "absent.h" }, cuda.cublas } }
matrix {
  name = "pr",
  profile = { "debug", "release" },
  arch = { fat = { "sm_80", "sm_90+ptx" }, ampere = "sm_80" },
  exclude = { { profile = "debug", arch = "fat" } },
  include = { { arch = "fat", profile = "device-debug" }, { arch = { "sm_75", "sm_86" }, toolkit = "12.9" } },
}
matrix { name = "all", options = { fast = { false, true } }, cxx = "g++", toolkit = { old = "/opt/x" } }
EOF
    run -0 env PATH=/nowhere CUDA_HOME=/nowhere "$CUBUILD" matrix pr
    assert_equal "$output" 'ampere-debug      --arch sm_80 --profile debug
ampere-release    --arch sm_80 --profile release
fat-release       --arch sm_80,sm_90+ptx --profile release
fat-device_debug  --arch sm_80,sm_90+ptx --profile device-debug
sm_75_sm_86-12.9  --arch sm_75,sm_86 --toolkit 12.9'
    assert_equal "$(cells all)" 'old-g__-false old-g__-true'
    [ ! -e build ]
    run -2 "$CUBUILD" matrix
    assert_contains "$output" 'name one of the matrices: all, pr'
    run -2 "$CUBUILD" matrix pr --cell fat-relase
    assert_contains "$output" "did you mean 'fat-release'"
}

@test "a wrong matrix or command is refused" {
    local case
    for case in 'arch = { "sm_80+ptx", "sm_80,ptx" }:two cells are named' 'arch = {}:empty list' ':has no cell' \
        'arch = "sm80x":is no architecture' 'profile = "relase":did you mean' 'arch = { false }:architectures' \
        'options = { fats = true }:no option' 'options = { fast = { 3 } }:on or off' 'toolkit = "..":cannot name' \
        'arch = "sm_80", exclude = { { arch = "sm_90" } }:has no' 'include = { {} }:names no axis' \
        'include = { { std = 17 } }:unknown field'; do
        describe <<<"option { name = 'fast', default = false } matrix { ${case%:*} }"
        run -2 "$CUBUILD" matrix
        assert_contains "$output" 'cubuild.lua:1'
        assert_contains "$output" "${case##*:}"
    done
    describe <<<'matrix { arch = "sm_80" }'
    for case in --format=yaml --shard=0/2 --shard=3/2 --shard=1 --junit=x; do
        run -2 "$CUBUILD" matrix $case
        assert_contains "$output" "${case%=*}"
    done
}

@test "the CI formats keep values as text" {
    need_program jq
    describe <<'EOF'
option { name = "say", default = "" }
matrix { name = "pr", cxx = { odd = '$a: "b"' }, options = { say = { q = "#\\" } } }
EOF
    assert_equal "$("$CUBUILD" matrix --format github)" \
        '{"include":[{"cell":"odd-q","cxx":"$a: \"b\"","options":{"say":"#\\"}}]}'
    assert_equal "$("$CUBUILD" matrix --format json | jq -r '.cells[0].build_dir')" "$PWD/build/cells/odd-q"
    run -0 "$CUBUILD" matrix --format gitlab
    assert_equal "$(jq -r '.["pr/odd-q"] | .extends, .variables.CELL, .variables.CELL_CXX' <<<"$output")" \
        $'.cubuild\nodd-q\n$$a: "b"'
    assert_equal "$(jq -r '.[".cubuild"].script[0]' <<<"$output")" 'cubuild matrix pr --cell "$CELL" --build'
    assert_equal "$(jq -c .workflow <<<"$output")" '{"rules":[{"when":"always"}]}'
}

@test "a matrix that GitHub would refuse is an error" {
    need_program jq
    describe <<EOF
option { name = "n", default = 0 }
matrix { name = "full", options = { n = { $(seq -s , 256) } } }
matrix { name = "over", options = { n = { $(seq -s , 257) } } }
EOF
    assert_equal "$("$CUBUILD" matrix full --format github | jq '.include | length')" 256
    run -2 "$CUBUILD" matrix over --format github
    assert_contains "$output" "'over' would make 257 jobs, and GitHub allows 256"
    assert_equal "$("$CUBUILD" matrix over --format github --shard 1/2 | jq '.include | length')" 129
    assert_equal "$("$CUBUILD" matrix over --format json | jq '.cells | length')" 257
}

@test "the example workflow passes actionlint, and its matrix is the example's" {
    need_program actionlint
    copy_example vector_add
    actionlint .github/workflows/ci.yml
    grep -qF 'cubuild matrix ci --format github' .github/workflows/ci.yml
    "$CUBUILD" matrix ci --format github | grep -F '"toolkit"'
}

@test "shards cover every cell once, and keep those that share stages together" {
    describe <<'EOF'
option { name = "x", default = 1 }
matrix { name = "a", arch = { "sm_80", "sm_90", "sm_75", both = { "8.0", "90-real" } }, profile = { "debug", "release" } }
matrix { name = "b", options = { x = { 1, 2 } }, profile = { "debug", "release" } }
EOF
    assert_equal "$(cells a --shard 1/3)" 'sm_80-debug sm_90-debug both-debug'
    assert_equal "$(cells a --shard 2/3)" 'sm_80-release sm_90-release both-release'
    assert_equal "$(cells a --shard 3/3)" 'sm_75-debug sm_75-release'
    assert_equal "$(cells b --shard 2/2)" 'release-1 release-2'
    assert_equal "$(cells b --shard 2/4)" 'debug-2'
    run -0 "$CUBUILD" matrix b --shard 5/5 --build
    assert_contains "$output" 'this shard has no cell'
}

@test "a failing cell stops no other, and each cell's folder is an ordinary one" {
    need_program xmllint
    write a.c <<<'int main(void) { return CODE + MORE; }'
    describe <<'EOF'
local defines = { CODE = option { name = "code", default = "0" }, MORE = option { name = "more", default = 0 } }
test { name = "t", run = executable { name = "a", sources = "a.c", defines = defines } }
matrix { options = { code = { "wrong", "0", "3" } } }
EOF
    run -1 "$CUBUILD" matrix --test -j1 --junit junit.xml
    assert_equal "$(row wrong);$(row 0);$(row 3)" 'FAILED CC a.c failed;ok 1 passed;FAILED 0 passed, 1 failed'
    assert_equal "$(xmllint --xpath 'concat(count(//testsuite), /*/@errors, /*/@failures)' junit.xml)" 311
    run -0 "$CUBUILD" -B build/cells/3
    assert_equal "$output" 'cubuild: nothing to do'
    run -1 "$CUBUILD" matrix --test --cell 0 -D more=1 -D code=-1
    assert_contains "$output" 'exit status 1'
    run -0 "$CUBUILD" matrix --test --cell 0
    local graph
    graph=$(stat -c %y build/cells/0/.cubuild/graph)
    run -0 "$CUBUILD" matrix --build --cell 0 --cell 3
    assert_equal "${lines[0]}" 'cubuild: nothing to do'
    assert_equal "$(stat -c %y build/cells/0/.cubuild/graph)" "$graph"
}

@test "cells share a config header only when it must be the same" {
    write a.c <<'EOF'
#include "early.h"
#include "late.h"
#include <stdio.h>
int main(void) { printf("%d %d;", EARLY, LATE); }
EOF
    describe <<'EOF'
local early = config_header { output = "early.h", values = { EARLY = option { name = "x", default = 0 } } }
local late = config_header { output = "late.h", values = { LATE = config.arch[1]:sub(4) } }
executable { name = "a", sources = "a.c", deps = { early, late } }
matrix { arch = { "sm_80", "sm_90" }, options = { x = { 1, 2 } } }
EOF
    "$CUBUILD" matrix --build
    assert_equal "$(for cell in build/cells/sm_*; do "$cell/bin/a"; done)" '1 80;2 80;1 90;2 90;'
    assert_equal "$(find build -name early.h | wc -l) $(find build -name late.h | wc -l)" '2 4'
    run -0 "$CUBUILD" matrix --build --explain
    assert_equal "${lines[0]}" 'cubuild: nothing to do'
}

@test "cells that cannot be built are reported with the reason" {
    script future <<<'exec g++ -U__GNUC__ -D__GNUC__=99 "$@"'
    describe a.cu <<'EOF'
library { name = "a", sources = "a.cu" }
matrix { arch = { "sm_80", "sm_30" }, include = { { toolkit = "11.1" }, { arch = "sm_80", cxx = "./future" } } }
EOF
    run -1 "$CUBUILD" matrix --build -n
    assert_equal "$(row sm_80)" 'ok configured'
    assert_contains "$(row sm_30)" 'cannot compile for sm_30'
    assert_contains "$(row 11.1)" 'CANNOT BUILD CUDA 11.1 is not installed (found: '
    assert_contains "$(row sm_80-._future)" 'refuses gcc 99'
}

@test "sm_80, sm_90 and both run cicc and ptxas once for each source and architecture" {
    spy_on_tools
    write_kernel
    write other.cu <<'EOF'
#include "config.h"
static __global__ void other(int *out) { *out = TILE; }
static void *used __attribute__((used)) = (void *)other;
EOF
    describe <<'EOF'
library { name = "k", sources = "*.cu", std = "c++14", deps = config_header { output = "config.h", values = { TILE = 2 } } }
matrix { arch = { "sm_80", "sm_90", both = { "sm_80", "sm_90" } } }
EOF
    spied "$CUBUILD" matrix --build -j4
    assert_started 'cicc=4 ptxas=4 probe=0'
    assert_images build/cells/sm_90/lib/libk.a sm_90
    assert_images build/cells/both/lib/libk.a 'sm_80 sm_90'
}

@test "two toolkits and two host compilers" {
    need_program clang++
    [[ -n ${LTO_TOOLKIT:-} ]] || skip "needs a second toolkit, in LTO_TOOLKIT"
    local ours other cell
    ours=$(nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
    other=$("$LTO_TOOLKIT/bin/nvcc" --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p')
    [[ $ours != "$other" ]] || skip "needs two versions of the toolkit"
    write a.cu <<'EOF'
__global__ void kernel() {}
#ifdef __clang__
#define HOST "clang"
#else
#define HOST "gcc"
#endif
#include <stdio.h>
int main() { printf("%d.%d-%s", __CUDACC_VER_MAJOR__, __CUDACC_VER_MINOR__, HOST); }
EOF
    describe <<EOF
executable { name = "a", sources = "a.cu", std = "c++14", arch = "sm_80" }
matrix { toolkit = { "$ours", "$other" }, cxx = { gcc = "g++", clang = "clang++" } }
EOF
    CUBUILD_TOOLKITS=$LTO_TOOLKIT "$CUBUILD" matrix --build
    for cell in {"$ours","$other"}-{gcc,clang}; do
        assert_equal "$("build/cells/$cell/bin/a")" "$cell"
    done
}
