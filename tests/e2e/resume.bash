# For the tests of held compilers and precompiled headers. They use the real tools, since a script
# in a tool's place cannot be held.
# shellcheck shell=bash

resume_setup() {
    common_setup
    [[ $(nvcc --version) =~ release\ (12\.9|13\.0|13\.5), ]] || skip "needs a toolkit that is resumed"
    need_program jq
    # With one slot, no stage starts on a guess and then runs again.
    export CUBUILD_JOBS=1 CUBUILD_MAX_MEMORY=1T
    write_sources a b
}

teardown() {
    "$CUBUILD" cache stop >/dev/null
}

# write_sources NAME...: each reaches common.h through a header of its own.
write_sources() {
    local name
    write common.h <<'EOF'
#pragma once
#include <vector>
static int unused_in_a_header;
template <class T> __device__ T twice(T x) { return x + x; }
template <class T> int size_of(const std::vector<T> &list) { return int(list.size()); }
EOF
    for name; do
        write "$name.h" <<<"#include \"common.h\""$'\n'"int $name(int *out);"
        write "$name.cu" <<EOF
#include "$name.h"
namespace { __device__ int calls; }
static __global__ void ${name}_kernel(int *out) { *out = twice(${#name}) + calls++; }
int $name(int *out) {
    ${name}_kernel<<<1, 1>>>(out);
    return size_of(std::vector<int>(3)) + __LINE__;
}
EOF
    done
}

stats() {
    "$CUBUILD" cache stats --json | jq -r "$1"
}

# resumes COUNT COMMAND...: it resumes that many stages. A compile for one architecture has five
# that can be: two preprocessors, which are never resumed at their first run, two front ends and the
# host compile.
resumes() {
    local count=$1
    shift
    "$CUBUILD" cache stats --zero >/dev/null
    "$@"
    assert_equal "$(stats .resumed)" "$count" || { stats .afresh >&2 && false; }
}

# The held front ends.
holders() {
    stats '.held[] | select(.label | startswith("cc1plus") | not).pid'
}

has_no_holders() {
    [[ $(stats '.held | length') == 0 ]]
}

is_gone() {
    [[ ! -e /proc/$1 || $(cut -d ' ' -f 3 "/proc/$1/stat") == Z ]] 2>/dev/null
}

# This test's holders and their compiles, listed or not. Each has its socket in its environment.
own_processes() {
    grep -lsF "$BATS_TEST_TMPDIR/run/cubuild-" /proc/[0-9]*/environ | cut -d / -f 3 || true
}

forked_compiles() {
    local holder
    for holder in $(holders); do
        cat "/proc/$holder/task/$holder/children" 2>/dev/null || true
    done
}

has_forked_compile() {
    [[ -n $(forked_compiles) ]]
}

need_gcc_host() {
    [[ $(gcc --version) != *clang* && -z ${NVCC_CCBIN:-} ]] || skip "needs gcc as the host compiler"
}
