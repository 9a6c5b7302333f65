#!/usr/bin/env bats
# A slow, dead, full or lying server: each costs one warning, and never the right result.
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load helpers
load spy
load remote

setup() {
    common_setup
    start_nginx
    write_c_project 3
}

# Launchers that ask the server and then end at once, since nvcc refuses them.
launch_many() {
    local i
    write k.cu <<<''
    for ((i = 0; i < $1; i++)); do
        "$CUBUILD" nvcc -c k.cu -gencode=arch=compute_1,code=sm_1 2>&1 || true
    done
}

@test "a 401, a 500, a truncated reply and a dead server each give a right build" {
    builds_afresh 3
    CUBUILD_REMOTE_TOKEN=old builds_afresh 3 "is not being used: HTTP status 401"
    CUBUILD_REMOTE_CACHE=$PLAIN/500 builds_afresh 3 "is not being used: HTTP status 500"
    assert_equal "$(remote_statistic hits errors) $(requests PUT)" "0 1 0"
    CUBUILD_REMOTE_CACHE=$PLAIN/truncated builds_afresh 3 "is not being used: Transferred a partial file"
    assert_equal "$(remote_statistic hits errors)" "0 1"
    stop_nginx
    builds_afresh 3 "connect to server"
}

@test "a 204 is a miss" {
    CUBUILD_REMOTE_CACHE=$PLAIN/204 builds_afresh 3
    assert_equal "$(remote_statistic misses uploads errors)" "4 8 0"
    (($(requests 'GET .* 204') >= 4))
}

@test "a busy server is asked again when it says, and a long wait is not made" {
    rm part*.c
    builds_afresh 0
    started=${EPOCHREALTIME/[.,]/}
    CUBUILD_REMOTE_CACHE=$PLAIN/busy builds_afresh 0
    assert_equal "$(remote_statistic hits errors) $(requests ' 429 ')" "1 0 1"
    ((${EPOCHREALTIME/[.,]/} - started >= 1000000))
    CUBUILD_REMOTE_CACHE=$PLAIN/away builds_afresh 0 "is not being used: HTTP status 503"
    assert_equal "$(requests ' 503 ')" 1
}

@test "one refused upload does not stop the others" {
    echo "const char noise[] = \"$(head -c 30000 /dev/urandom | base64 -w 0)\";" >a_large.c
    export CUBUILD_REMOTE_CACHE=$PLAIN/small CUBUILD_JOBS=1
    builds_afresh 3 "failed on one entry: HTTP status 400"
    assert_equal "$(remote_statistic uploads errors waiting)" "9 1 0"
    assert_lacks "$("$CUBUILD" cache stats)" "Launchers do not"
}

@test "a full server is still read" {
    builds_afresh 3
    write value.h <<<'#define VALUE 2'
    export CUBUILD_REMOTE_CACHE=$PLAIN/full
    builds_afresh 6 "is not being written to: HTTP status 507"
    assert_equal "$(remote_statistic hits uploads)" "1 0"
    assert_contains "$("$CUBUILD" cache stats)" "Launchers do not write to it"
}

@test "what is compiled while the server is away is uploaded later" {
    export CUBUILD_REMOTE_TOKEN=old
    builds_afresh 3 401
    assert_equal "$(remote_statistic waiting)" 8
    cp -a "$CUBUILD_CACHE_DIR" ../kept
    run -1 "$CUBUILD" cache push
    assert_contains "$output" "HTTP status 401"

    export CUBUILD_REMOTE_TOKEN=WRITE_TOKEN
    CUBUILD_CACHE_DIR=../kept run -0 "$CUBUILD" cache push
    assert_equal "$output" "cubuild: uploaded 8 entries; 0 are waiting"
    builds_afresh 3
    assert_equal "$(remote_statistic hits)" 4
}

@test "a later build makes those uploads beside its own compiles" {
    spy_on_tools
    CUBUILD_REMOTE_TOKEN=old builds_afresh 3 401
    # The last of two new compiles lasts until the first one's uploads and the eight old ones are in.
    echo 'int one;' >one.c
    echo 'int two;' >two.c
    write "$SPY/hook" <<<"for try in \$(seq 1200); do
        [ \$(grep -c +host $SPY/log) = 2 ] && [ \$(grep -c 'PUT .* 201' $SERVER/log) -lt 10 ] || break
        sleep 0.05
    done"
    CUBUILD_JOBS=1 spied "$CUBUILD"
    assert_equal "$(remote_statistic uploads waiting)" "12 0"
}

@test "nginx may be killed in mid-build" {
    write_c_project 12
    spy_on_tools
    echo "[ \$(grep -c +host $SPY/log) != 8 ] || kill -KILL $NGINX" >"$SPY/hook"
    CUBUILD_JOBS=1 builds_afresh 12 "the remote cache $CUBUILD_REMOTE_CACHE is not being"
    (($(remote_statistic errors) > 0 && $(remote_statistic uploads) < 26))
}

@test "garbage is a miss" {
    CUBUILD_REMOTE_CACHE=$PLAIN/garbage builds_afresh 3 "a reply is not a cache entry"
}

@test "a damaged or misplaced entry is a miss, and is replaced" {
    builds_afresh 3
    cp build/bin/app right
    count=0
    entries=("$STORE"/v1/*/*)
    for entry in "${entries[@]}"; do
        case $((count++ % 4)) in
        0) truncate -s -9 "$entry" ;;
        1) printf 'flip' | dd of="$entry" bs=1 seek=70 conv=notrunc status=none ;;
        2) cp "${entries[count - 3]}" "$entry" ;;
        3) truncate -s 0 "$entry" ;;
        esac
        builds_afresh 3 "failed on one entry"
        cmp build/bin/app right
    done
    builds_afresh 3
    assert_equal "$count $(remote_statistic hits)" "8 4"
}

@test "a server that stalls or trickles is given up" {
    builds_afresh 3
    export CUBUILD_REMOTE_TIMEOUT=1
    CUBUILD_REMOTE_CACHE=$PLAIN/trickle builds_afresh 3 "too slow"
    kill -STOP "$NGINX"
    builds_afresh 3 "too slow"
    assert_equal "$(remote_statistic errors)" 1
}

@test "a signal does not wait for a server that trickles" {
    export CUBUILD_REMOTE_CACHE=$PLAIN/trickle CUBUILD_REMOTE_TIMEOUT=3600
    "$CUBUILD" >build.log 2>&1 3>&- &
    build=$!
    wait_for grep -q libcurl "/proc/$build/maps"
    kill -TERM "$build"
    status=0
    wait "$build" || status=$?
    assert_equal "$status $(<build.log)" "143 cubuild: interrupted"
    assert_equal "$(ls -A "$TMPDIR")" ""
}

@test "a stalled server costs many launchers one wait and one warning" {
    export CUBUILD_REMOTE_TIMEOUT=1
    kill -STOP "$NGINX"
    launch_many 20 >said
    assert_equal "$(grep -c 'cubuild: warning' said) $(remote_statistic misses skipped errors)" "1 1 19 1"
    assert_contains "$("$CUBUILD" cache stats)" "Launchers do not use it for another"

    kill -CONT "$NGINX"
    CUBUILD_REMOTE_TIMEOUT=120 "$CUBUILD"
    assert_lacks "$("$CUBUILD" cache stats)" "Launchers do not"
}

@test "a server that is a little late for each launcher is given up by them all" {
    stop_nginx
    LATENCY=600ms start_nginx
    CUBUILD_REMOTE_CACHE=$PLAIN/slow CUBUILD_REMOTE_TIMEOUT=1 launch_many 20 >said
    assert_equal "$(grep -c 'too slow' said) $(remote_statistic errors)" "1 1"
    (($(remote_statistic skipped) >= 10))
}

@test "stalled uploads hold up neither the runner nor a launcher, and are made later" {
    export CUBUILD_REMOTE_CACHE=$PLAIN/slow-put
    CUBUILD_REMOTE_TIMEOUT=2 builds_afresh 3 "too slow"
    forget
    write_kernel
    CUBUILD_REMOTE_TIMEOUT=6 "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}"
    (($(remote_statistic waiting) >= 4))

    touch "$SERVER/mended"
    "$CUBUILD" cache push
    forget
    "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}" -o again.o
    assert_equal "$(statistic rung1) $(remote_statistic hits)" "1 1"
    cmp k.o again.o
}
