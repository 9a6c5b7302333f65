#!/usr/bin/env bats
# The built-in runner: what it rebuilds, what it shows, and what it leaves when it is stopped.

load helpers
load spy

setup() {
    common_setup
    spy_on_tools
    write cubuild.lua <<'EOF'
project { name = "demo" }
defaults { std = "c++14", arch = "sm_80", includes = { "early", "late" } }
executable { name = "app", sources = "src/*" }
EOF
    mkdir early
    write late/value.h <<<'#define VALUE 1'
    write src/main.c <<<'#include "value.h"
int main(void) { return VALUE; }'
}

# exits STATUS: builds, and runs the program.
exits() {
    spied "$CUBUILD" --explain >log
    run "-$1" build/bin/app
}

@test "a second build starts nothing, and one architecture's header rebuilds just what includes it" {
    write late/hopper.h <<<'#define HOPPER 1'
    write late/host.h <<<'int host_only = 1;'
    write src/a.cu <<'EOF'
#if __CUDA_ARCH__ >= 900
#include "hopper.h"
__device__ int hopper = HOPPER;
#else
__device__ int hopper = 0;
#endif
#ifndef __CUDA_ARCH__
#include "host.h"
#endif
EOF
    write src/b.cu <<<'__global__ void b() {}'
    "$CUBUILD" --arch sm_80,sm_90
    run -0 spied "$CUBUILD"
    assert_equal "$output" "cubuild: nothing to do"
    assert_equal "$(cat "$SPY/log")" ""
    write late/hopper.h <<<'#define HOPPER 2'
    run -0 spied "$CUBUILD" --explain
    assert_contains "$output" "CUDA src/a.cu: late/hopper.h changed"
    assert_lacks "$output" "b.cu"
    assert_started "cicc=1 ptxas=1"
    write late/host.h <<<'int host_only = 2;'
    spied "$CUBUILD"
    assert_started "cicc=0 host=1"
}

@test "a touched header, and a second checkout, start no compiler and no linker" {
    exits 1
    touch late/value.h
    exits 1
    assert_contains "$(cat log)" "reused the output: source and headers unchanged (rung 1)"
    assert_contains "$(cat log)" "LINK bin/app: skipped: its inputs have the same bytes"
    assert_equal "$(cat "$SPY/log")" ""
    mkdir ../other
    cp -r cubuild.lua src early late ../other
    cd ../other
    exits 1
    assert_started "host=0"
}

@test "a shadowing header rebuilds, beside the source too, and so does its removal" {
    exits 1
    write early/value.h <<<'#define VALUE 2'
    exits 2
    assert_contains "$(cat log)" "early/value.h has appeared"
    sed -i 's|src/\*|src/*.c|' cubuild.lua
    write src/value.h <<<'#define VALUE 3'
    exits 3
    rm src/value.h early/value.h
    exits 1
}

@test "a header may be deleted with its #include" {
    exits 1
    rm late/value.h
    write src/main.c <<<'int main(void) { return 4; }'
    exits 4
}

@test "an older mtime, or the same size and mtime, still rebuilds" {
    exits 1
    cp -p late/value.h before
    write late/value.h <<<'#define VALUE 2'
    touch -r before late/value.h
    exits 2
    write late/value.h <<<'#define VALUE 3'
    touch -d 2001-01-01 late/value.h
    exits 3
}

@test "a header saved again while it compiles is compiled next time" {
    "$CUBUILD" -n
    write "$SPY/hook" <<EOF
if [ \$stage = host ]; then
    rm "\$SPY/hook"
    "$SPY/gcc" "\$@" && echo '#define VALUE 2' >late/value.h
    exit
fi
EOF
    exits 1
    exits 2
    write late/value.h <<<'#define VALUE 1'
    exits 1
}

@test "a compiler upgraded in place rebuilds, and so does a changed CPATH" {
    exits 1
    echo '# newer' >>"$SPY/gcc"
    exits 1
    assert_started "host=1"
    CPATH=$PWD exits 1
    assert_contains "$(cat log)" "command or environment changed"
}

@test "a torn or damaged journal, and an output changed by hand, are mended" {
    exits 1
    truncate -s -5 build/.cubuild/journal
    exits 1
    assert_contains "$(cat log)" "LINK bin/app: it has not been built"
    run -0 "$CUBUILD"
    assert_equal "$output" "cubuild: nothing to do"
    echo junk >build/bin/app
    exits 1
    echo junk | tee build/.cubuild/journal >build/.cubuild/graph
    exits 1
}

@test "each diagnostic is shown whole and once" {
    write src/a.cu <<'EOF'
#warning take care
__global__ void a() {
    int everywhere;
#if __CUDA_ARCH__ >= 900
    int hopper;
#endif
}
EOF
    run -0 "$CUBUILD" --arch sm_80,sm_90
    assert_equal "$(grep -c 'warning: #warning take care' <<<"$output")" 1
    assert_equal "$(grep -c 'variable "everywhere"' <<<"$output")" 1
    assert_equal "$(grep -c 'variable "hopper"' <<<"$output")" 1
    assert_contains "$output" "int everywhere;"
}

@test "a failure exits 1 and leaves no output; -k builds the rest" {
    exits 1
    write src/main.c <<<'syntax error'
    for name in a b c d e f; do
        write src/$name.c <<<"int $name;"
    done
    run -1 "$CUBUILD" -j1
    assert_contains "$output" "FAILED: CC src/main.c"
    assert_equal "$(find build -name 'main*.o')" ""
    run -1 "$CUBUILD" -k
    assert_equal "$(find build -name '*.o' | wc -l)" 6
}

@test "-n builds nothing, -v shows commands, a target can be named, and clean removes only outputs" {
    run -0 "$CUBUILD" -n -v
    assert_contains "$output" "-o $PWD/build/bin/app"
    [ ! -e build/bin/app ]
    run -2 "$CUBUILD" ap
    assert_contains "$output" "the targets are: app"
    "$CUBUILD" app
    touch build/bin/mine
    "$CUBUILD" clean
    assert_equal "$(find build/bin build/obj -type f)" build/bin/mine
    exits 1
}

@test "a terminal gets one line that is redrawn" {
    need_program script
    run -0 env TERM=xterm script -qec "'$CUBUILD'" /dev/null
    assert_contains "$output" $'\r[0/2, 1 running] CC src/main.c\e[K'
    assert_lacks "$output" "[1/2] CC"
}

@test "a source that two targets compile alike runs cicc once" {
    write k.cu <<<'__global__ void shared_kernel() {}'
    echo 'for _, name in ipairs { "x", "y" } do library { name = name, sources = "k.cu" } end' >>cubuild.lua
    spied "$CUBUILD" -j4 x y
    assert_started "cicc=1 ptxas=1"
}

# Starts a build, and returns once its $1 stage hangs in a grandchild.
start_hanging_build() {
    write "$SPY/hook" <<EOF
[ \$stage != $1 ] || sh -c 'echo \$\$ >"$PWD/hanging"; exec sleep 300'
EOF
    rm -f hanging
    env --default-signal=INT "$CUBUILD" --no-cache >log 2>&1 3>&- &
    build=$!
    wait_for test -s hanging
}

@test "SIGINT or SIGTERM in any stage leaves no child, temporary file or output" {
    write src/k.cu <<<'__global__ void k() {}'
    rm src/main.c
    for item in cpp:INT:130 cicc:TERM:143 ptxas:INT:130 host:TERM:143; do
        IFS=: read -r stage signal expected <<<"$item"
        start_hanging_build "$stage"
        kill "-$signal" "$build"
        status=0
        wait "$build" || status=$?
        assert_equal "$status" "$expected"
        assert_equal "$(ps -o stat= -p "$(cat hanging)" | grep -v Z)" ""
        assert_equal "$(ls -A "$TMPDIR")$(find build/obj -type f)" ""
    done
}

@test "a second build in one folder waits and says so; after SIGKILL it is right and cleans up" {
    start_hanging_build host
    rm "$SPY/hook"
    "$CUBUILD" >second 2>&1 3>&- &
    second=$!
    wait_for grep -q "waiting for another build" second
    kill -KILL "$build"
    wait "$second"
    kill "$(cat hanging)"
    run -1 build/bin/app
    assert_equal "$(ls -A "$TMPDIR")" ""
}

@test "a link that fails on Thrust's names or on 32-bit relocations gets a hint" {
    write src/main.c <<<'void use(void) __asm__("_Z3useN6thrust23THRUST_300001_SM_800_NS10device_ptrIfEE");
int main(void) { use(); }'
    run -1 "$CUBUILD"
    assert_contains "$output" "hint: Thrust and CUB put the list of architectures"
    write src/main.c <<<'char a[1u << 31], b[1u << 31]; int main(void) { return a[1] + b[1]; }'
    run -1 "$CUBUILD"
    assert_contains "$output" "32-bit relocations"
}
