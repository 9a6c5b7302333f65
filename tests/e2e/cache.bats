#!/usr/bin/env bats
# The store: damage, limits, sharing, and the cache command.

load helpers
load spy

setup() {
    common_setup
    write_kernel
}

launch() {
    "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}" "$@"
}

@test "any one entry may be evicted, truncated or have a flipped bit" {
    launch -o right.o
    cp -a "$CUBUILD_CACHE_DIR" sound
    count=0
    for entry in "$CUBUILD_CACHE_DIR"/entries-*/*/*; do
        case $((count++ % 3)) in
        0) rm "$entry" ;;
        1) truncate -s -9 "$entry" ;;
        2) printf '\125' | dd of="$entry" bs=1 seek=60 conv=notrunc status=none ;;
        esac
        launch -o k.o
        cmp k.o right.o
        rm -r "$CUBUILD_CACHE_DIR"
        cp -a sound "$CUBUILD_CACHE_DIR"
    done
    ((count >= 5))
}

@test "a hit for another output name writes that name into the depfile" {
    launch -o a.o -MD
    launch -o b.o -MD
    assert_equal "$(statistic rung1)" 1
    assert_equal "$(head -n 1 b.d)" "b.o : k.cu \\"
}

@test "a cache that cannot be written costs only time" {
    touch file
    run -0 env CUBUILD_CACHE_DIR="$PWD/file/cache" "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}"
    assert_equal "$output" ""
    assert_images k.o sm_80
}

@test "many launchers share one cache, and all are right and counted" {
    for name in a b c; do
        launch -o $name.o &
    done
    wait
    launch -o d.o
    for name in b c d; do
        cmp a.o $name.o
    done
    assert_equal "$(statistic commands)" 4
}

@test "the size limit holds, and clear removes only entries" {
    CUBUILD_CACHE_SIZE=20K launch
    (($(statistic size) <= 20000))
    write "$CUBUILD_CACHE_DIR/entries-v1/ab/notes.txt" <<<mine
    run -0 "$CUBUILD" cache clear
    assert_equal "$(statistic entries) $(statistic commands)" "0 0"
    [ -f "$CUBUILD_CACHE_DIR/entries-v1/ab/notes.txt" ]
}

@test "a wrong variable or action is named" {
    CUBUILD_CACHE_SIZE=lots run -2 launch
    assert_contains "$output" "CUBUILD_CACHE_SIZE is 'lots'"
    CUBUILD_JOBS=-1 run -2 launch
    assert_contains "$output" "CUBUILD_JOBS is '-1'"
    run -2 "$CUBUILD" cache purge
    assert_contains "$output" "stats, trim and clear"
}
