#!/usr/bin/env bats
# Held compilers are good guests, and their loss costs only time.

load helpers
load spy
load resume

setup() {
    resume_setup
    export CUBUILD_RESUME=always
}

compile() {
    "$CUBUILD" nvcc -std=c++14 -c "${ONE[@]}" "$1.cu" -o "$1.o"
}

# A source whose own part keeps the front ends busy for some seconds.
write_slow_source() {
    write slow.cu <<<'#include "common.h"'
    seq 40000 | sed 's/.*/inline int size&(const std::vector<int> \&list) { return size_of(list) + &; }/' >>slow.cu
    echo 'int slow() { return 1; }' >>slow.cu
}

@test "a holder keeps nothing of the build, and cache stop ends it" {
    mkfifo tokens
    for name in a b; do
        SECRET=hidden bash -c '"$@" 7<>tokens | cat' - "$CUBUILD" nvcc -c "${ONE[@]}" $name.cu -o $name.o
    done
    held=$(stats '.held[].pid')
    assert_equal "$(wc -l <<<"$held")" 4
    for pid in $held; do
        assert_equal "$(readlink "/proc/$pid/cwd")" /
        assert_equal "$(readlink "/proc/$pid/fd/"* | grep -vE '^(/dev/null|/memfd:|socket:|anon_inode:|.*\.info$)')" ""
        assert_lacks "$(tr '\0' ' ' <"/proc/$pid/environ")" hidden
    done
    assert_equal "$(stat -c %a "$XDG_RUNTIME_DIR"/cubuild-*)" 700
    assert_equal "$(ls -A "$TMPDIR")" ""
    run -0 "$CUBUILD" cache stop
    assert_contains "$output" "stopped 4 held compilers"
    assert_equal "$(own_processes)" ""
}

@test "a holder leaves after ten idle minutes, when its tool changes, and when its folder goes" {
    compile a
    mapfile -t infos < <(ls "$XDG_RUNTIME_DIR"/cubuild-*/held-v1/*.info)
    touch -d '9 minutes ago' "${infos[0]}"
    touch -d '11 minutes ago' "${infos[1]}"
    wait_for test ! -e "${infos[1]}"
    assert_equal "$(holders | wc -l)" 1
    pid=$(holders)
    rm -r "$XDG_RUNTIME_DIR"/cubuild-*
    wait_for is_gone "$pid"

    # nvcc finds its tools beside itself.
    top=$(nvcc --dryrun -c -x cu /dev/null 2>&1 | sed -n 's/^#\$ _HERE_=//p')/..
    mkdir -p toolkit/bin
    find "$top/" -mindepth 1 -maxdepth 1 ! -name bin -exec ln -s {} toolkit/ \;
    find "$top/bin/" -mindepth 1 -maxdepth 1 ! -name nvcc ! -name cudafe++ -exec ln -s {} toolkit/bin/ \;
    cp "$top"/bin/{nvcc,cudafe++} toolkit/bin
    "$CUBUILD" toolkit/bin/nvcc -std=c++14 -c "${ONE[@]}" b.cu -o b.o
    pid=$(stats '.held[] | select(.label | startswith("cudafe")).pid')
    assert_equal "$(readlink "/proc/$pid/exe")" "$PWD/toolkit/bin/cudafe++"
    touch toolkit/bin/cudafe++
    wait_for is_gone "$pid"
}

@test "CUBUILD_RESUME=0, a script in a tool's place and a preloaded library each mean a fresh run" {
    CUBUILD_RESUME=0 resumes 0 compile a
    assert_equal "$(stats '.afresh | length')" 0
    LD_PRELOAD=libm.so.6 compile b
    assert_equal "$(stats '.afresh["LD_PRELOAD is set"]')" 4
    spy_on_tools
    "$CUBUILD" nvcc -c "${ONE[@]}" a.cu -o a.o
    assert_equal "$(stats '.afresh["the tool is a script or a static program"]')" 4
    has_no_holders
    CUBUILD_RESUME=maybe run -2 compile a
    assert_contains "$output" "CUBUILD_RESUME is 'maybe'"
}

@test "a program that cubuild runs has no holder for a child, and the holders live on" {
    write app.cu <<'EOF'
#include <sys/wait.h>
int main() { return waitpid(-1, nullptr, WNOHANG) != -1; }
EOF
    write cubuild.lua <<<'executable { name = "app", sources = "app.cu", arch = "sm_80", std = "c++14" }'
    "$CUBUILD" run app
    held=$(holders | sort)
    assert_equal "$(wc -l <<<"$held")" 2
    echo 'int more;' >>app.cu
    resumes 5 "$CUBUILD" run app
    assert_equal "$(holders | sort)" "$held"
}

@test "a build does not wait for a holder that has been stopped" {
    compile a
    kill -STOP "$(holders | head -n 1)"
    resumes 4 like_nvcc -c b.cu "${ONE[@]}"
}

@test "holders give way when memory is short" {
    compile a
    held=$(holders)
    CUBUILD_MAX_MEMORY=300M like_nvcc -c b.cu "${ONE[@]}"
    for pid in $held; do
        wait_for is_gone "$pid"
    done
    assert_equal "$(own_processes)" ""
}

@test "an interrupted or killed build ends its forked compiles" {
    write_slow_source
    compile a
    for signal in INT KILL; do
        set -m
        "$CUBUILD" nvcc -std=c++14 -c "${ONE[@]}" slow.cu -o slow.o 3>&- &
        set +m
        wait_for has_forked_compile
        compiles=$(forked_compiles)
        # Stopped, they cannot end by themselves.
        # shellcheck disable=SC2086
        kill -STOP $compiles
        kill "-$signal" $!
        wait $! || true
        for pid in $compiles; do
            wait_for is_gone "$pid"
        done
        assert_equal "$(holders | wc -l)" 2
    done
}

@test "killing holders and their compiles at random moments gives a right build" {
    export CUBUILD_JOBS=2
    names=(s{1..6})
    write_sources "${names[@]}"
    write cubuild.lua <<<'library { name = "many", sources = "s*.cu", arch = "sm_80", std = "c++14" }'
    CUBUILD_RESUME=0 CUBUILD_CACHE_DIR=$PWD/plain-cache "$CUBUILD"
    mv build plain
    "$CUBUILD" 3>&- &
    build=$! kills=0
    until is_gone $build; do
        victim=$(own_processes | shuf -n 1)
        [[ -z $victim ]] || ! kill -KILL "$victim" 2>/dev/null || kills=$((kills + 1))
        sleep "0.$((RANDOM % 9 + 1))"
    done
    wait $build
    ((kills > 0))
    diff -r {plain,build}/obj
    "$CUBUILD" cache stop
    assert_equal "$(own_processes)" ""
}

@test "a full disk under the cache and the holders' folder, and a nearly full TMPDIR, give a right build" {
    unshare -rm true 2>/dev/null || skip "needs a mount namespace"
    mkdir small tight
    for size in 64k 4m; do
        # shellcheck disable=SC2016
        unshare -rm bash -ec 'mount -t tmpfs -o size=$1 none small
            [ $1 = 64k ] || mount -t tmpfs -o size=7m none tight
            export TMPDIR=$PWD/tight
            export CUBUILD_CACHE_DIR=$PWD/small/cache XDG_RUNTIME_DIR=$PWD/small
            for name in a b; do "$CUBUILD" nvcc -std=c++14 -c -arch=sm_80 $name.cu -o $name.$1.o; done
            "$CUBUILD" cache stop' - $size
    done
    nvcc --keep -std=c++14 -c -arch=sm_80 b.cu -o b.o
    cmp b.o b.64k.o
    cmp b.o b.4m.o
    assert_equal "$(grep -lsF "$PWD/small/cubuild-" /proc/[0-9]*/environ)" ""
}
