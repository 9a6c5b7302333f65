# The real toolkit behind wrappers that log each stage, and run a hook to inject a fault.
# shellcheck shell=bash

# Puts the wrappers into PATH. $SPY/log gets "+NAME" and "-NAME" around each stage, where NAME is a
# tool, "cpp" for a preprocessor run or "host" for a host compile. The stages around a host compile
# without images are "empty" (fatbinary), "directives" and "assemble". $SPY/hook, if there is one, is
# sourced before each stage with $stage set. $SPY/plan.sed edits the plans that nvcc prints.
spy_on_tools() {
    export SPY=$BATS_TEST_TMPDIR/spy
    local nvcc plan tool real
    nvcc=$(command -v nvcc)
    plan=$("$nvcc" --dryrun -c -x cu /dev/null 2>&1)
    mkdir -p "$SPY"
    for tool in cudafe++ cicc ptxas nvlink fatbinary gcc g++; do
        real=$(PATH=$(sed -n 's/^#\$ CICC_PATH=//p' <<<"$plan"):$(sed -n 's/^#\$ PATH=//p' <<<"$plan") \
            command -v "$tool")
        cat >"$SPY/$tool" <<EOF
#!/bin/sh
stage=$tool
case "$tool: \$* " in
g*" /dev/null "* | g*" -print-"* | g*" -dump"* | g*"/tmpxft_"* | *" --version "*) exec "$real" "\$@" ;;
g*".directives "*) stage=directives ;;
g*" -x assembler "*) stage=assemble ;;
g*" -E "*) stage=cpp ;;
g*" -c "*) stage=host ;;
cicc*" -lto ") stage=probe ;;
fatbinary*" --image"*) ;;
fatbinary*) stage=empty ;;
esac
echo "+\$stage" >>"$SPY/log"
[ ! -f "$SPY/hook" ] || . "$SPY/hook"
"$real" "\$@"
status=\$?
echo "-\$stage" >>"$SPY/log"
exit \$status
EOF
    done
    cat >"$SPY/nvcc" <<EOF
#!/bin/bash
case " \$* " in *" --dryrun --keep "*) ;; *) exec "$nvcc" "\$@" ;; esac
set -o pipefail
"$nvcc" "\$@" 2>&1 | sed -e 's|^#\$ PATH=|&$SPY:|' -e 's|^\(#\$ CICC_PATH=\).*|\1$SPY|' -f "$SPY/plan.sed" >&2
EOF
    chmod +x "$SPY"/*
    touch "$SPY/log" "$SPY/plan.sed"
    export REAL_NVCC=$nvcc PATH=$SPY:$PATH CUDACXX=$SPY/nvcc CXX=$SPY/g++ CC=$SPY/gcc
}

# stand_in_stages COMMAND: each stage writes its outputs empty and runs that, in place of its tool.
stand_in_stages() {
    spy_on_tools
    export CUBUILD_NO_CACHE=1
    write "$SPY/hook" <<EOF
for word; do
    case \$previous in -o) : >"\$word" ;; esac
    previous=\$word
done
$1
echo "-\$stage" >>"\$SPY/log"
exit 0
EOF
}

# Forgets the log, and runs a command that must succeed.
spied() {
    : >"$SPY/log"
    "$@"
}

# launch ARGS...: the launcher, spied on.
launch() {
    spied "$CUBUILD" nvcc -std=c++14 "$@"
}

# started STAGE: how often since `spied`.
started() {
    grep -cxF "+$1" "$SPY/log" || true
}

# assert_started "cicc=1 ptxas=0"
assert_started() {
    local item counts=()
    for item in $1; do
        counts+=("${item%=*}=$(started "${item%=*}")")
    done
    assert_equal "${counts[*]}" "$1"
}

most_at_once() {
    awk '/^\+/ && ++alive > most { most = alive } /^-/ { alive-- } END { print most + 0 }' "$SPY/log"
}

# wait_for COMMAND...: until it succeeds, for at most two minutes.
wait_for() {
    local try
    for ((try = 0; try < 2400; try++)); do
        ! "$@" || return 0
        sleep 0.05
    done
    fail "waited in vain for: $*"
}

# statistic NAME: a count from the cache's JSON.
statistic() {
    "$CUBUILD" cache stats --json | sed -n "s/^ *\"$1\": \([0-9]*\).*/\1/p" | sed -n 1p
}

# like_nvcc ARGS...: the launcher gives plain nvcc's out.o, messages and exit status. Under C++14
# the toolkit's headers parse in half the time.
like_nvcc() {
    local ours=0 plain=0
    rm -f out.o ours.o
    [[ -z ${SPY:-} ]] || : >"$SPY/log"
    "$CUBUILD" nvcc -std=c++14 "$@" -o out.o >ours.out 2>ours.err || ours=$?
    [[ -z ${SPY:-} ]] || cp "$SPY/log" "$SPY/log.ours"
    [[ ! -f out.o ]] || mv out.o ours.o
    TMPDIR=$PWD "${REAL_NVCC:-nvcc}" --keep -std=c++14 "$@" -o out.o >plain.out 2>plain.err || plain=$?
    [[ -z ${SPY:-} ]] || cp "$SPY/log.ours" "$SPY/log"
    assert_equal "$ours" "$plain"
    sed -i '/Compile time = /d' ours.out ours.err plain.out plain.err
    diff ours.out plain.out
    diff ours.err plain.err
    ((plain != 0)) || cmp ours.o out.o
}

# shellcheck disable=SC2034 # for the files that load this one
ONE=("-gencode=arch=compute_80,code=sm_80")
# shellcheck disable=SC2034
TWO=("${ONE[@]}" "-gencode=arch=compute_90,code=sm_90")

write_kernel() {
    write k.h <<<'#define VALUE 1'
    write k.cu <<'EOF'
#include "k.h"
__global__ void kernel(int *out) {
    *out = VALUE;
#if __CUDA_ARCH__ >= 900
    *out += 90;
#endif
}
int host_value() { return 100; }
EOF
}
