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

@test "a hit does not wait for the statistics, and is counted later" {
    launch
    flock "$CUBUILD_CACHE_DIR/stats-v1.lock" timeout 60 "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}"
    assert_equal "$(statistic rung1) $(statistic commands)" "1 2"
    assert_equal "$(statistic commands)" 2
}

@test "statistics lead with the time saved, and keep partial reuse apart from whole hits" {
    export CUBUILD_PROBE=never
    launch
    assert_contains "$("$CUBUILD" cache stats --zero | head -n 1)" "Compile time saved: 0% "
    # Starting holders could cost more than the edit below saves.
    export CUBUILD_RESUME=0
    launch
    "$CUBUILD" nvcc --version
    [[ $("$CUBUILD" cache stats --zero | head -n 1) == "Compile time saved: 100% "*"not counting 1 command "* ]]
    sed -i 's/return 100/return 200/' k.cu
    launch
    assert_equal "$(statistic whole_hits) $(statistic partial_hits) $(statistic rung4)" "0 1 1"
    (($(statistic spent_us) > 0 && $(statistic spent_us) < $(statistic plain_us)))
    run -0 "$CUBUILD" cache stats
    [[ $output =~ Whole\ hits\ +0\ .*Partial\ reuse\ +1\  ]]
}

@test "the counts of an earlier release are kept, and claim no share of time" {
    write "$CUBUILD_CACHE_DIR/stats-v1.json" <<<'{"hits": {"rung1": 7}, "misses": 2, "saved_ms": 9000, "size": 0}'
    assert_equal "$(statistic commands) $(statistic saved_ms)" "9 9000"
    assert_contains "$("$CUBUILD" cache stats)" "nothing has been timed yet"
}
