#!/usr/bin/env bats
# The memory limit, in the runner and across launchers.

load helpers
load spy

# The stages are stand-ins that write next to nothing. Each cicc also fills $HOG megabytes, and logs
# "+full" and "-full" around the time for which it holds them all. No image can be put into what
# a stand-in compiles, so -g keeps the host compile in one piece. With -lineinfo no cicc starts early.
setup() {
    common_setup
    spy_on_tools
    export CUBUILD_JOBS=4 HOG=1 NVCC_APPEND_FLAGS='-g -lineinfo'
    write "$SPY/hook" <<'EOF'
for word; do
    case $previous:$word in -o:/* | --*_file_name:/*.stub.c | --gen_c_file_name:/*) echo "$$" >"$word" ;; esac
    case $word in --embedded-fatbin=*) : >"${word#*=}" ;; esac
    previous=$word
done
hold() { sleep 0.5; }
[ ! -f "$SPY/more" ] || . "$SPY/more"
[ "$stage" != cicc ] || dd if=/dev/zero bs="${HOG}MB" count=1 2>/dev/null | {
    head -c 1 >/dev/null
    echo +full >>"$SPY/log"
    hold
    echo -full >>"$SPY/log"
}
echo "-$stage" >>"$SPY/log"
exit 0
EOF
    write cubuild.lua <<'EOF'
project { name = "hungry" }
library { name = "hungry", sources = "*.cu", arch = "sm_80,sm_90" }
EOF
    touch a.cu b.cu
}

most_full_at_once() {
    awk '/^\+full/ && ++alive > most { most = alive } /^-full/ { alive-- } END { print most + 0 }' "$SPY/log"
}

# hold_until N: each cicc holds its memory until N have been full, or for a minute.
hold_until() {
    write "$SPY/more" <<EOF
hold() {
    for try in \$(seq 600); do
        [ "\$(grep -c +full "$SPY/log")" -lt $1 ] || break
        sleep 0.1
    done
    sleep 0.5
}
EOF
}

edit_sources() {
    echo "// again" | tee -a a.cu >>b.cu
}

launch_both() {
    local first
    "$CUBUILD" nvcc "${TWO[@]}" -c a.cu &
    first=$!
    "$CUBUILD" nvcc "${TWO[@]}" -c b.cu
    wait "$first"
}

@test "new stages get a careful guess, and known ones their record" {
    HOG=100 spied "$CUBUILD" --max-memory 290M
    assert_started cicc=4
    assert_equal "$(most_full_at_once)" 1
    edit_sources
    hold_until 2
    HOG=100 spied "$CUBUILD" --max-memory 290M
    assert_started cicc=4
    assert_equal "$(most_full_at_once)" 2
}

@test "launchers share the limit" {
    export HOG=100 CUBUILD_MAX_MEMORY=200M
    spied launch_both
    edit_sources
    spied launch_both
    assert_started cicc=4
    assert_equal "$(most_full_at_once)" 1
}

@test "a stage that outgrows its record starts over when the limit is passed" {
    rm b.cu
    "$CUBUILD"
    echo "// again" >>a.cu
    # Neither lets go while the other is there.
    write "$SPY/more" <<'EOF'
[ "$stage" != cicc ] || echo $$ >>"$SPY/ids"
hold() {
    for try in $(seq 600); do
        for id in $(cat "$SPY/ids"); do
            [ -d "/proc/$id" ] || return
        done
        sleep 0.1
    done
}
EOF
    HOG=150 run -0 spied "$CUBUILD" --max-memory 250M
    assert_started cicc=3
    assert_lacks "$output" signal
}

@test "a stage that is killed runs again alone, and only once" {
    write "$SPY/more" <<'EOF'
if [ "$stage" = ptxas ]; then
    if mkdir "$SPY/killed" 2>/dev/null; then
        echo "$*" >"$SPY/victim"
        echo -ptxas >>"$SPY/log"
        kill -KILL $$
    elif [ "$*" = "$(cat "$SPY/victim")" ]; then
        sleep 0.5
        awk '/^\+/ { alive++ } /^-/ { alive-- } END { print alive }' "$SPY/log" >"$SPY/alive"
    fi
fi
EOF
    spied launch_both
    assert_started ptxas=5
    assert_equal "$(cat "$SPY/alive")" 1

    rm b.cu
    write "$SPY/more" <<'EOF'
[ "$stage" != cudafe++ ] || kill -KILL $$
EOF
    run -1 spied "$CUBUILD" --no-cache
    assert_contains "$output" "cudafe++ died of signal 9"
    assert_started cudafe++=2
}

@test "a compiler whose child is killed runs again, and a generator does not" {
    write "$SPY/more" <<'EOF'
if [ "$stage" = host ] && mkdir "$SPY/killed" 2>/dev/null; then
    echo "gcc: fatal error: Killed signal terminated program cc1plus" >&2
    exit 1
fi
EOF
    run -0 spied "$CUBUILD"
    assert_started host=3
    assert_lacks "$output" Killed

    cat >>cubuild.lua <<'EOF'
executable { name = "app", sources = generate { run = { "sh", "-c", "echo >>runs; kill -KILL $$" }, outputs = "main.c" } }
EOF
    run -1 "$CUBUILD"
    assert_equal "$(find . -name runs -exec cat {} + | wc -l)" 1
}

@test "a wrong size is an error" {
    run -2 "$CUBUILD" --max-memory lots
    assert_contains "$output" "--max-memory needs a size such as 16G, not 'lots'"
    CUBUILD_MAX_MEMORY=-1 run -2 "$CUBUILD" nvcc -c a.cu
    assert_contains "$output" "CUBUILD_MAX_MEMORY is '-1'"
}
