#!/usr/bin/env bats
# The benchmark's harness, on a tiny workload. No time is asserted.

load helpers

bench() {
    "$SOURCE_DIR/tests/bench/run" "$CUBUILD" --peers path --rounds 1 --out out "$@"
}

# write_workload HOST_EDIT KERNEL_EDIT
write_workload() {
    write tiny/main.cu <<'EOF'
__global__ void store(int *out, int value) {
    if (value > 0)
        *out = value;
}
int main(int count, char **words) {
    if (count > 1)
        store<<<1, 1>>>(nullptr, words[1][0]);
    return 77;
}
EOF
    write tiny/cubuild.lua <<<'executable { name = "tiny", sources = "main.cu", arch = "sm_80" }'
    write tiny/CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES 80-real)
project(tiny CUDA)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY bin)
add_executable(tiny main.cu)
EOF
    write tiny/bench.lua <<EOF
return {
  output = "bin/tiny", program = true, header = "main.cu", arch = "sm_80",
  edits = {
    host = { files = { "main.cu" }, after = "count > 1", add = "$1", reaches = "host" },
    kernel = { files = { "main.cu" }, after = "value > 0", add = "$2", reaches = "device" },
  },
}
EOF
}

@test "the benchmark times a peer and the runner, and finds an edit in their results" {
    need_program cmake
    need_program ninja
    need_program jq
    need_program "$CUOBJDUMP"
    write_workload '' ' && value != @'
    run -0 --separate-stderr bench --workload tiny --contenders ninja,runner \
        --cases cold,touch,kernel,generate,noop,tenfold --sources 3
    for row in 'Cold build, runner | floor' 'Kernel edit, runner | best peer (ninja)' \
        'Generating | CMake' 'No-op | Ninja' 'No-op, ten times the sources | 3 sources'; do
        assert_contains "$output" "| $row"
    done
    assert_contains "$(grep $'\ttouch\tninja\t' out/samples.tsv)" "as cold"
    assert_equal "$(<out/tables.md)" "$output"
    run -0 "$CUBUILD" report out/cold-1/record
    assert_contains "$output" main.cu
}

@test "the benchmark fails when an edit does not reach the result" {
    need_program cmake
    need_program ninja
    need_program "$CUOBJDUMP"
    write_workload ' /* @ */' ''
    run -1 --separate-stderr bench --workload tiny --contenders runner --cases host
    assert_contains "$output" "host, runner: stale result: the host code lacks the edit"
    assert_lacks "$output" "| Host-only edit"
}

@test "the tables hold medians, the best peer, the floor and each verdict" {
    tr , '\t' >samples.tsv <<'EOF'
cubuild bench samples 1
round,case,contender,wall,cpu,own,memory,note
#,cores,2
#,sources,10
1,cold,ninja,50,80,,,
1,cold,ccache,48,81,,,
1,cold,chain,30,,,,
1,cold,runner,99,80,,,
2,cold,runner,45,80,,,
3,cold,runner,41,80,,,
1,enumerator,sccache,40,80,,,
1,enumerator,launcher,20,40,,,
1,miss,nvcc,4,4,,,
1,miss,launcher,4,4.1,0.04,,
EOF
    run -0 "$SOURCE_DIR/tests/bench/run" --tables samples.tsv
    assert_contains "$output" "| Cold build, runner | best peer (ccache) | 0.938 | 1 | met |"
    assert_contains "$output" "| Cold build, runner | floor (40.0 s) | 1.125 | 1.1 | **missed** |"
    assert_contains "$output" "header, launcher | best peer (sccache) | 0.500 | 0.55 | met |"
    assert_contains "$output" "| Launcher miss, CPU | plain nvcc | 1.025 | 1.03 | met |"
}

@test "the benchmark names a wrong option, and its workload configures" {
    run -2 bench --cases cold,warm
    assert_contains "$output" "'warm' is not one of single,small,"
    run -2 bench --once matrix:make
    assert_contains "$output" "'make' is not one of ninja,"
    run -2 bench --arch 90
    assert_contains "$output" "--arch takes a list"
    run -2 bench --rounds 0
    assert_contains "$output" "--rounds takes a whole number"
    run -0 "$CUBUILD" -C "$SOURCE_DIR/tests/bench/workload" -B "$PWD/build" -n
    assert_contains "$output" "src/heavy/product.cu"
}
