#!/usr/bin/env bats
# The nvcc commands that do more, or less, than compile one CUDA source.

load helpers
load spy

setup() {
    common_setup
    write_kernel
    write main.cpp <<'EOF'
#include "k.h"
int host_value();
extern "C" int from_c(void);
int main() { return host_value() + from_c() + VALUE - 103; }
EOF
    write part.c <<<'int from_c(void) { return 2; }'
    NVCC=(nvcc -std=c++14 "${ONE[@]}")
}

counts() {
    echo "$(statistic misses) misses, $(statistic rung1) hits"
}

@test "a command that compiles and links reuses each source, and links what nvcc would" {
    "$CUBUILD" "${NVCC[@]}" k.cu main.cpp part.c -lm -o app
    ./app
    "$CUBUILD" "${NVCC[@]}" k.cu main.cpp part.c -lm -o app
    assert_equal "$(counts)" "3 misses, 3 hits"
    assert_equal "$(ls "$TMPDIR")" ""
    "${NVCC[@]}" --keep k.cu main.cpp part.c -lm -o plain
    # The device link's own object is named after the output.
    strip app plain
    for section in .text .data .nv_fatbin; do
        assert_equal "$(readelf -x "$section" app)" "$(readelf -x "$section" plain)"
    done
    sed -i 's/100/101/' k.cu
    "$CUBUILD" "${NVCC[@]}" k.cu main.cpp part.c -lm -o app
    run -1 ./app
}

@test "-shared, -lib and -x cu work with sources, objects and relocatable code" {
    write twice.cpp <<<'__device__ int twice(int n) { return 2 * n; }'
    write user.cpp <<<'extern __device__ int twice(int); __global__ void use(int *n) { *n = twice(*n); }'
    gcc -fPIC -c part.c
    for _ in 1 2; do
        "$CUBUILD" "${NVCC[@]}" -shared -rdc=true -Xcompiler -fPIC -x cu twice.cpp user.cpp -o libboth.so
        "$CUBUILD" "${NVCC[@]}" -lib k.cu part.o -o libk.a
    done
    assert_equal "$(counts)" "3 misses, 3 hits"
    assert_equal "$(ar t libk.a | paste -sd ' ')" "k.o part.o"
    "$CUBUILD" "${NVCC[@]}" main.cpp -L. -lk -o app
    ./app
    assert_images libboth.so sm_80
}

@test "several inputs give nvcc's files, and its messages up to the first failure" {
    echo '#warning first' >>part.c
    for mode in -MD -MMD; do
        "$CUBUILD" "${NVCC[@]}" -c "$mode" part.c k.cu main.cpp 2>ours.err
        mkdir "ours$mode"
        mv ./*.[od] "ours$mode"
    done
    "${NVCC[@]}" --keep -c -MMD part.c k.cu main.cpp 2>plain.err
    for file in {part,k,main}.{o,d}; do
        cmp "$file" "ours-MMD/$file"
    done
    diff ours.err plain.err
    assert_equal "$(counts)" "3 misses, 3 hits"
    write bad.cpp <<<'int first = ;'
    write worse.cpp <<<'int second = ;'
    run -1 "${NVCC[@]}" part.c bad.cpp worse.cpp -o app
    local plain=$output
    run -1 "$CUBUILD" "${NVCC[@]}" part.c bad.cpp worse.cpp -o app
    assert_equal "$output" "$plain"
    [[ ! -e app ]]
}

@test "a link's depfile and its errors are nvcc's" {
    "${NVCC[@]}" -MMD part.c k.cu main.cpp -o app
    mv app.d plain.d
    "$CUBUILD" "${NVCC[@]}" -MMD part.c k.cu main.cpp -o app
    diff app.d plain.d
    run -1 "$CUBUILD" "${NVCC[@]}" main.cpp -o other
    assert_contains "$output" "undefined reference to \`from_c'"
}

@test "-M and -MM alone are cached, and follow an edit" {
    for options in '-M k.cu' '-MM -dc k.cu main.cpp -MP' '-MM main.cpp -odir out' '-MM k.cu -MT t'; do
        read -ra words <<<"$options"
        for _ in 1 2; do
            assert_equal "$("$CUBUILD" "${NVCC[@]}" "${words[@]}")" "$("${NVCC[@]}" "${words[@]}")"
        done
    done
    assert_equal "$(statistic commands) $(statistic rung1)" "10 5"
    write more.h <<<''
    echo '#include "more.h"' >>k.h
    "$CUBUILD" "${NVCC[@]}" -MM k.cu -o k.deps
    CUBUILD_VERIFY=1 "$CUBUILD" "${NVCC[@]}" -MM k.cu -o k.deps
    assert_equal "$(cat k.deps)" "$("${NVCC[@]}" -MM k.cu)"
    assert_equal "$(statistic verified)" 1
}

@test "a C++ source given to nvcc has rungs 1 and 2" {
    like_nvcc -c main.cpp -O2 -Xcompiler -Wall
    like_nvcc -c main.cpp -O2 -Xcompiler -Wall
    echo '// A comment.' >>k.h
    like_nvcc -c main.cpp -O2 -Xcompiler -Wall
    write k.h <<<'#define VALUE 2'
    like_nvcc -c main.cpp -O2 -Xcompiler -Wall
    assert_equal "$(counts), $(statistic rung2)" "2 misses, 1 hits, 1"
}

@test "--objdir-as-tempdir is staged, and leaves nothing beside the object" {
    mkdir out
    "$CUBUILD" "${NVCC[@]}" --objdir-as-tempdir -c k.cu -o out/k.o
    "$CUBUILD" "${NVCC[@]}" -objtemp -c k.cu -o out/k.o
    assert_equal "$(counts), $(ls out)" "1 misses, 1 hits, k.o"
}

@test "a compile that cannot be cached still waits for a job slot" {
    spy_on_tools
    write "$SPY/hook" <<<'sleep 0.2'
    export CUBUILD_JOBS=1
    for name in a b c; do
        "$CUBUILD" nvcc -ccbin "$SPY/gcc" --keep -c part.c -o "$name.o" &
    done
    wait
    assert_started host=3
    assert_equal "$(most_at_once)" 1
}
