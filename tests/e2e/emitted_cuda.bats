#!/usr/bin/env bats
# Emitted Ninja and Make files with CUDA sources, through the launcher and standalone.

load helpers
load backends

setup() {
    common_setup
    share_cache
}

# A project whose folders and defines need every kind of escape. It prints what it was given.
odd_project() {
    mkdir 'my #1 (é)'
    cd 'my #1 (é)' || return
    write cubuild.lua <<'END'
executable {
  name = "app", sources = "the src/k #2.cu", includes = "the #inc", arch = "sm_80",
  defines = { "PAIR=pair<int, int>", [[TEXT="a b\n$HOME # `id` 'x' )"]] },
}
END
    write 'the src/k #2.cu' <<'END'
#ifdef __CUDA_ARCH__
#include "device.h"
#else
#include "host.h"
#endif
extern "C" int printf(const char *, ...);
template <class A, class B> struct pair { A a; B b; };
static_assert(sizeof(PAIR) == 8 && sizeof(TEXT) == 23, "both passes see the defines");
__global__ void kernel(int *out) { *out = SIDE; }
int main() { printf("%d %s", SIDE, TEXT); }
END
    write 'the #inc/host.h' <<<'#define SIDE 1'
    write 'the #inc/device.h' <<<'#define SIDE 2'
}

# tracks_both_passes BACKEND [--standalone]
tracks_both_passes() {
    local out='out #3 ü'
    odd_project
    cp "$CUBUILD" "$BATS_TEST_TMPDIR/cubuild"
    "$BATS_TEST_TMPDIR/cubuild" gen "$@" -B "$out"
    if [ $# = 2 ]; then rm "$BATS_TEST_TMPDIR/cubuild"; fi

    rebuild "$1" "$out"
    assert_equal "$("$out/bin/app")" $'1 a b\n$HOME # `id` \'x\' )'
    assert_nothing_to_do "$1" "$out"
    edit 'the #inc/host.h' s/1/3/
    rebuild "$1" "$out"
    assert_contains "$("$out/bin/app")" '3 a b'
    edit 'the #inc/device.h' 's/.*/#error the device pass saw this/'
    run ! rebuild "$1" "$out"
    assert_contains "$output" 'the device pass saw this'
}
@test "ninja keeps odd names and values, and tracks each pass's headers" { tracks_both_passes ninja; }
@test "make keeps odd names and values, and tracks each pass's headers" { tracks_both_passes make; }
@test "standalone ninja does the same with cubuild gone" { tracks_both_passes ninja --standalone; }
@test "standalone make does the same with cubuild gone" { tracks_both_passes make --standalone; }

stage_ids() {
    pgrep -f "(cicc|ptxas|cc1plus|cudafe\+\+) .*$BATS_TEST_TMPDIR" | xargs -r ps -o pid=,comm= -p |
        awk '$2 != "sh" { print $1 }' | sort
}

# Stages that two looks in a row both see were alive at one moment.
most_stages_at_once() {
    local most=0 first count
    while kill -0 "$1" 2>/dev/null; do
        first=$(stage_ids)
        count=$(stage_ids | comm -12 - <(echo "$first") | grep -c . || true)
        most=$((count > most ? count : most))
        sleep 0.1
    done
    echo "$most"
}

# holds_two_jobs COMMAND...
holds_two_jobs() {
    export CUBUILD_NO_CACHE=1
    "$@" >log 2>&1 3>&- &
    local build=$! most
    most=$(most_stages_at_once $build)
    wait $build
    ((most >= 1 && most <= 2)) || fail "saw $most stages at once"
}

threaded_project() {
    write cubuild.lua <<'END'
library { name = "k", sources = "*.cu", arch = "sm_80,sm_86,sm_90", std = "c++14", cuda_flags = { "--threads", "4" } }
END
    for i in 1 2; do write k$i.cu <<<"__global__ void k$i() {}"; done
}

@test "launchers under ninja share CUBUILD_JOBS" {
    threaded_project
    generate_for ninja build
    holds_two_jobs env CUBUILD_JOBS=2 ninja -j4 -C build
}

@test "launchers under make share its -j" {
    threaded_project
    generate_for make build
    holds_two_jobs make -j2 -C build
}
