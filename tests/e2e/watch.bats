#!/usr/bin/env bats
# cubuild watch.
# shellcheck disable=SC2016 # the dollars are for the scripts' own shells

load helpers
load configure

setup() {
    common_setup
    LOG=$BATS_TEST_TMPDIR/log WATCHER='' rounds=0
    write src/main.c <<'END'
#include <stdio.h>
#include "value.h"
int main(void) { return printf("value %d\n", VALUE) < 0; }
END
    write include/value.h <<<'#define VALUE 1'
    describe <<<'app = executable { name = "app", sources = "src/**/*.c", includes = "include" }'
}

teardown() {
    [[ -n $WATCHER ]] || return 0
    kill "$WATCHER" 2>/dev/null || true
    wait "$WATCHER" || true
    cat "$LOG"
}

eventually() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || fail "never came true: $*" || return
        sleep 0.02
    done
}

has_ended() {
    ! grep -qsP '^State:\t[^ZX]' "/proc/$1/status"
}

# said COUNT TEXT: at least so many lines of the log hold the text.
said() {
    (($(grep -cF -- "$2" "$LOG") >= $1))
}

start() {
    : >"$LOG"
    rounds=0
    "$CUBUILD" "$@" >>"$LOG" 2>&1 3>&- <"${INPUT:-/dev/null}" &
    WATCHER=$!
}

# Waits for the end of the next round.
round() {
    rounds=$((rounds + 1))
    eventually said "$rounds" 'cubuild: waiting for a change'
}

prints() {
    [[ $("${BUILD:-build}/bin/app" 2>/dev/null) == "value $1" ]]
}

# gives VALUE: waits for the rounds that lead to a program which prints it.
gives() {
    eventually prints "$1"
    eventually is_idle
    rounds=$(grep -c 'waiting for a change' "$LOG")
}

# complains TEXT: waits for the end of the round that says this.
complains() {
    eventually said 1 "$1"
    eventually is_idle
}

is_idle() {
    [[ $(tail -n 1 "$LOG") == 'cubuild: waiting for a change' ]]
}

# The causes of the rounds so far.
causes() {
    sed -n 's/^cubuild: \(.*\) changed$/\1/p' "$LOG" | paste -sd ' '
}

# Leaves a wrong round the time to start. A slow machine can only hide a fault by it.
linger() {
    sleep 0.3
}

# The watcher is asleep, and does not wake for a while.
sleeps() {
    local before
    before=$(grep -E '^State|ctxt_switches' "/proc/$WATCHER/status")
    linger
    [[ $before == *sleeping* && $(grep -E '^State|ctxt_switches' "/proc/$WATCHER/status") == "$before" ]]
}

# A compiler that holds each compile of main.c while there is a file "hold", and notes its process.
slow_compiler() {
    script "$BATS_TEST_TMPDIR/bin/cc" <<END
case "\$*" in *main.c*)
    gcc "\$@" || exit
    echo \$\$ >>"$PWD/held"
    while [ -e "$PWD/hold" ]; do sleep 0.02; done
    exit
esac
exec gcc "\$@"
END
    export CC=$BATS_TEST_TMPDIR/bin/cc
    touch hold held
}

has_lines() {
    [[ -e $2 ]] && (($(wc -l <"$2") >= $1))
}

# A program that ignores SIGTERM if it has an argument, and starts a process in another session.
lasting_program() {
    write src/main.c <<'END'
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include "value.h"
int main(int argc, char **argv) {
    if (argc > 1) signal(SIGTERM, SIG_IGN);
    if (!fork()) setsid();
    FILE *file = fopen("pids", "a");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    return sleep(120 + VALUE);
}
END
}

@test "it builds at the start, and after a save in place or by renaming" {
    start watch
    round
    prints 1
    write include/value.h <<<'#define VALUE 2'
    round
    prints 2
    for value in 3 4; do
        mv include/value.h include/value.h~
        write include/.new <<<"#define VALUE $value"
        mv include/.new include/value.h
        gives "$value"
    done
    sed -i 's/VALUE)/VALUE + 1)/' src/main.c
    gives 5
}

@test "it follows new files and folders, the description, and a folder that is made again" {
    start watch
    round
    mkdir -p src/a/b
    linger
    assert_equal "$(causes)" ""
    write src/a/b/new.c <<<'int added;'
    round
    assert_contains "$(nm build/bin/app)" added
    assert_equal "$(causes)" 'the matches of src/**/*.c'

    write src/value.h <<<'#define VALUE 2'
    gives 2
    rm -r include src/value.h src/a
    round
    said 1 value.h:
    write include/value.h <<<'#define VALUE 3'
    gives 3
    assert_lacks "$(nm build/bin/app)" added

    write other/value.h <<<'#define VALUE NUMBER'
    write number <<<4
    sed -i 's/"include"/"other", defines = { NUMBER = tonumber(read_file "number") }/' cubuild.lua
    gives 4
    write number <<<5
    gives 5
}

@test "it follows headers outside the root and behind links, and no folder of the system" {
    write ../one/value.h <<<'#define VALUE 2'
    write ../two/value.h <<<'#define VALUE 4'
    write ../real.h <<<'#define VALUE 5'
    rm -r include
    ln -s ../one include
    start watch
    gives 2
    write ../one/value.h <<<'#define VALUE 3'
    gives 3
    ln -sfn ../two include
    gives 4
    ln -sf ../real.h ../two/value.h
    gives 5
    write ../real.h <<<'#define VALUE 6'
    gives 6
    local watches
    watches=$(grep -h ^inotify /proc/"$WATCHER"/fdinfo/*)
    assert_contains "$watches" "$(printf ' ino:%x ' "$(stat -c %i src)")"
    assert_lacks "$watches" "$(printf ' ino:%x ' "$(stat -c %i /usr/include)")"
}

@test "it follows a git checkout" {
    need_program git
    commit() { git add src include cubuild.lua && git -c user.name=a -c user.email=a@b.c commit -qm "$1"; }
    git init -q -b first .
    commit first
    git checkout -qb second
    git mv include headers
    sed -i s/1/2/ headers/value.h
    sed -i 's/"include"/"headers"/' cubuild.lua
    for i in {1..5}; do write "src/more/$i.c" <<<"int more$i;"; done
    mkdir include
    git add headers
    commit second
    start watch
    gives 2
    git checkout -q first
    gives 1
    git checkout -q second
    gives 2
    assert_contains "$(nm build/bin/app)" more5
}

@test "it recovers from a failed compile, also when a header was missing or never compiled" {
    write include/value.h <<<'#include "deep/inner.h"'
    start watch
    round
    said 1 'deep/inner.h'
    write include/deep/inner.h <<<$'#define NAME "last.h"\n#include NAME'
    complains last.h
    write include/last.h <<<'#error wrong'
    complains '#error wrong'
    write include/last.h <<<'#define VALUE 2'
    gives 2
}

@test "it recovers from a broken description, a missing source and a description that loops" {
    export CUBUILD_DESCRIPTION_SECONDS=1
    describe <<<'subdir "sub"'
    write sub/cubuild.lua <<<'while true do end'
    start watch
    round
    said 1 'CPU time'
    write sub/cubuild.lua <<<'executable {'
    complains 'sub/cubuild.lua:2'
    write sub/cubuild.lua <<<'executable { name = "app", sources = { "../src/main.c", "x.c" }, includes = "../include" }'
    complains "'x.c' does not exist"
    write sub/x.c <<<'int x;'
    gives 1
}

@test "what no build of its targets reads starts nothing, and while idle it sleeps with no lock" {
    write other.c <<<'int main(void) { return 0; }'
    write data/a.txt </dev/null
    cat >>cubuild.lua <<'END'
executable { name = "other", sources = "other.c" }
assert(exists "data" and glob "data/*")
END
    start watch app
    round
    [ ! -e build/bin/other ]
    touch src/.main.c.swp src/main.c~ 'src/#main.c#' src/4913 data/a.txt~ include/unused.h notes.txt other.c
    flock -n build/.cubuild/lock true
    rm -r build
    eventually sleeps
    write include/value.h <<<'#define VALUE 2'
    gives 2
    assert_equal "$(causes)" include/value.h
}

@test "a burst of saves gives one build" {
    start watch
    round
    # Stopped, it cannot take a stall of this test for the end of the burst.
    kill -STOP "$WATCHER"
    for i in {2..30}; do
        echo "#define VALUE $i" >include/value.h
        echo "int more$i;" >src/more.c
    done
    kill -CONT "$WATCHER"
    gives 30
    linger
    assert_equal "$(grep -c ' changed$' "$LOG") $(grep -c LINK "$LOG")" "1 2"
}

@test "a save stops the build that it outdates, even the first, and another file does not" {
    slow_compiler
    write src/done.c <<<'int done;'
    start watch -j2
    eventually has_lines 1 held
    eventually said 1 src/done.c
    touch notes.txt include/unused.h src/.main.c.swp
    linger
    run ! has_ended "$(cat held)"
    write include/value.h <<<'#define VALUE 2'
    eventually has_lines 2 held
    has_ended "$(head -n 1 held)"
    rm hold
    gives 2
    assert_equal "$(causes)" include/value.h
    assert_equal "$(grep -c src/done.c "$LOG")" 1
}

@test "a save is not lost when only the finished compile shows that the file counts" {
    slow_compiler
    write src/main.c <<'END'
#include <stdio.h>
#define TEXT(name) #name
#include TEXT(value.h)
int main(void) { return printf("value %d\n", VALUE) < 0; }
END
    start watch
    eventually has_lines 1 held
    write include/value.h <<<'#define VALUE 2'
    rm hold
    gives 2
}

@test "--test runs the tests after each save, and what they write causes no loop" {
    script check.sh <<<'date >>result; mkdir "src/made$$"; "$1" | grep -x "value 1"'
    cat >>cubuild.lua <<'END'
executable { name = "extra", sources = "src/main.c", includes = "include", default = false }
test { name = "check", run = { "./check.sh", app } }
test { name = "unchosen", run = "false" }
END
    start watch --test che extra
    round
    said 1 '1 test in'
    said 1 'PASS check'
    [ -e build/bin/extra ]
    write include/value.h <<<'#define VALUE 2'
    round
    said 1 'FAIL check'
    sed -i 's/value 1/value 2/' check.sh
    round
    said 2 'PASS check'
    linger
    assert_equal "$(causes)" "include/value.h check.sh"
}

@test "--run gives the program its arguments and input, and says how it ended" {
    write src/main.c <<'END'
#include <stdio.h>
#include "value.h"
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    printf("%c\n", getchar());
    fclose(fopen("src/written", "w"));
    return VALUE;
}
END
    write ../input <<<x
    INPUT=../input start watch --run -- -v 'a b'
    round
    said 1 '[-v][a b]x'
    said 1 'cubuild: app ended with status 1'
    write include/value.h <<<'#error wrong'
    round
    linger
    assert_equal "$(grep -cF '[-v]' "$LOG")" 1
    assert_equal "$(causes)" include/value.h
}

@test "--run stops the program and what it started before the next build, also in the build's folder" {
    lasting_program
    start watch -B . --run app -- stubborn
    eventually has_lines 2 pids
    write include/value.h <<<'#define VALUE 2'
    eventually said 2 'LINK'
    has_ended "$(sed -n 1p pids)"
    has_ended "$(sed -n 2p pids)"
    eventually has_lines 4 pids
    linger
    assert_equal "$(causes)" include/value.h
    kill -KILL "$WATCHER"
    eventually has_ended "$(sed -n 3p pids)"
    eventually has_ended "$(sed -n 4p pids)"
}

# end_by SIGNAL FILE: ends the watcher, and with it the processes that the file lists.
end_by() {
    local status=0 pid
    kill "-$1" "$WATCHER"
    wait "$WATCHER" || status=$?
    assert_equal "$status" $((128 + $(kill -l "$1")))
    while read -r pid; do
        [[ $1 != KILL ]] || eventually has_ended "$pid"
        has_ended "$pid"
    done <"$2"
    rm "$2"
}

@test "--run restores the terminal after a program that it stops" {
    type -P script >/dev/null || skip "needs script" # not the function of that name
    write src/main.c <<'END'
#define _GNU_SOURCE
#include "value.h"
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>
int main(void) {
    struct termios modes;
    tcgetattr(0, &modes);
    int echoes = !!(modes.c_lflag & ECHO), is_in_front = tcgetpgrp(0) == getpgrp();
    signal(SIGTTOU, SIG_IGN);
    setpgid(0, 0);
    tcsetpgrp(0, getpgrp());
    cfmakeraw(&modes);
    tcsetattr(0, TCSANOW, &modes);
    printf("value %d, echo %d, front %d\n", VALUE, echoes, is_in_front);
    return pause();
}
END
    env script -qfc "exec '$CUBUILD' watch --run" /dev/null >"$LOG" 2>&1 3>&- </dev/null &
    WATCHER=$!
    eventually said 1 'value 1, echo 1, front 1'
    write include/value.h <<<'#define VALUE 2'
    eventually said 1 'value 2,'
    said 1 'value 2, echo 1, front 1'
}

@test "it follows a link that a glob matches, from before the link leads anywhere" {
    mkdir other
    ln -s ../other/more.c src/more.c
    start watch
    round
    write other/more.c <<<'#error now it is compiled'
    complains 'now it is compiled'
}

@test "SIGINT, SIGTERM and SIGKILL leave no build, generator, test or program behind" {
    lasting_program
    for signal in INT TERM KILL; do
        start watch --run
        eventually has_lines 2 pids
        end_by "$signal" pids
    done
    echo 'test { name = "lasts", run = app }' >>cubuild.lua
    start watch --test
    eventually has_lines 2 pids
    end_by KILL pids

    slow_compiler
    for signal in INT KILL; do
        start watch
        eventually has_lines 1 held
        end_by "$signal" held
    done
    echo 'generate { when = "configure", outputs = "a.h", run = { "sh", "-c", "echo $$ >pids; exec sleep 120" } }' >>cubuild.lua
    start watch
    eventually has_lines 1 pids
    end_by KILL pids
}

@test "in a project with a target called watch, the word builds that target" {
    echo 'executable { name = "wat" .. "ch", sources = "src/main.c", includes = "include", default = false }' >>cubuild.lua
    run -0 timeout 60 "$CUBUILD" watch
    assert_contains "$output" "use 'cubuild build --watch'"
    assert_equal "$(ls build/bin)" watch
    run -0 timeout 60 "$CUBUILD" -j1 watch app
    prints 1
    write include/value.h <<<'#error wrong'
    run -1 timeout 60 "$CUBUILD" watch

    start build --watch watch
    round
    write include/value.h <<<'#define VALUE 2'
    round
    assert_equal "$(build/bin/watch)" "value 2"

    echo 'broken(' >>cubuild.lua
    run -2 timeout 60 "$CUBUILD" watch
    describe <<<'executable { name = "watch", sources = "missing.c" }'
    run -2 timeout 60 "$CUBUILD" watch -B new
}

@test "it refuses options that do not go together, and a folder with no description" {
    run -2 timeout 60 "$CUBUILD" watch --test --run
    assert_contains "$output" "not both"
    run -2 timeout 60 "$CUBUILD" watch --under ncu
    assert_contains "$output" "only with --run"
    run -2 timeout 60 "$CUBUILD" watch --junit out.xml
    assert_contains "$output" "only with --test"
    run -2 timeout 60 "$CUBUILD" watch -C src
    assert_contains "$output" "there is no cubuild.lua"
}

# limited NAME NUMBER: watches in a user namespace of its own, which has that limit.
limited() {
    timeout 60 unshare -Ur sh -c 'echo "$2" >"/proc/sys/user/max_inotify_$1" && shift 2 && exec "$@"' - "$@"
}

@test "running out of inotify watches or instances is an error that names the limit" {
    limited watches 2 true || skip "needs a user namespace with limits of its own"
    run -1 limited watches 2 "$CUBUILD" watch
    assert_contains "$output" "fs.inotify.max_user_watches"
    run -1 limited instances 0 "$CUBUILD" watch
    assert_contains "$output" "fs.inotify.max_user_instances"
}

@test "it follows a CUDA source's missing header into a folder with an odd name" {
    write k.cu <<<$'#include <late.cuh>\n__global__ void kernel(int *p) { *p = VALUE; }'
    mkdir "it's,odd"
    describe <<<"device_code { name = 'k', sources = 'k.cu', format = 'ptx', arch = 'sm_80', includes = [[it's,odd]] }"
    start watch
    round
    said 1 late.cuh
    write "it's,odd/late.cuh" <<<'#define VALUE 4711'
    round
    grep -q 4711 build/device/k.ptx
}

@test "a source is watched and compiled alone" {
    start watch src/main.c
    round
    write include/value.h <<<'#error saved'
    complains '#error saved'
    [[ ! -e build/bin/app ]]
}

@test "--test asks a program for its tests after each build" {
    write src/main.c <<'END'
#include <stdio.h>
#include "value.h"
int main(int argc, char **argv) {
    printf("<testsuites ><testsuite name=\"S\"><testcase name=\"n%d\"/></testsuite></testsuites>\n", VALUE);
    return puts(argv[1]) < 0;
}
END
    echo 'test { name = "t", run = app, discover = "gtest", expect = "^word$" }' >>cubuild.lua
    start watch --test 'S.n' -- word
    complains 'PASS t/S.n1'
    write include/value.h <<<'#define VALUE 2'
    complains 'PASS t/S.n2'
}
