#!/usr/bin/env bats
# init, the types for editors, and doctor.

load helpers
load configure

@test "a folder of sources builds straight after init" {
    write include/demo/twice.cuh <<<'__device__ int twice(int x);'
    write src/twice.cu <<<$'#include <demo/twice.cuh>\n#include "body.cu"'
    write src/body.cu <<<'__device__ int twice(int x) { return 2 * x; } // int main() {'
    write src/main.cpp <<'EOF'
#include "demo/twice.cuh"
#ifdef WITH_MPI
#include <mpi.h>
#endif
__global__ void kernel(int *p) { *p = twice(*p); }
int main() { const char *text = "cuInit(0) \" //"; return text[0] != 'c'; }
EOF
    "$CUBUILD" init
    assert_lacks "$(cat cubuild.lua)" deps
    "$CUBUILD" --arch sm_80
    build/bin/work
    run -2 "$CUBUILD" init
    assert_contains "$output" 'exists already'
}

@test "each main becomes a program over one library, with what they include" {
    need_library driver
    write one/main.cu <<<$'#include <omp.h>\nint main() { auto f = [] __device__ () {}; }'
    write 'two words.cpp' <<<$'#include <cuda.h>\nint main(int, char **) { return cuInit(0); }'
    write util.c <<<'int util;'
    "$CUBUILD" init
    plan --arch sm_80 --cxx g++
    assert_contains "$(command_for obj/one/one/main.cu.o)" '--extended-lambda -Xcompiler=-fopenmp'
    assert_contains "$(command_for bin/two_words)" 'build/lib/libcommon.a -fopenmp /'
    assert_contains "$(command_for bin/two_words)" libcuda.so
}

@test "an empty folder gets a first source, and one without a main a library" {
    "$CUBUILD" init
    "$CUBUILD" --arch sm_80
    [[ -x build/bin/work ]]
    rm cubuild.lua
    echo '__global__ void k() {}' >main.cu
    "$CUBUILD" init
    plan
    command_for lib/libwork.a
}

@test "an editor accepts the examples with the types, and finds a mistake" {
    need_program lua-language-server
    "$CUBUILD" init --types | write types/cubuild.lua
    for example in "$SOURCE_DIR"/examples/*/; do
        cp "$example/cubuild.lua" "$(basename "$example").lua"
    done
    echo 'library { name = "x", rdc = "yes", deps = cuda.cublass }' >wrong.lua
    run lua-language-server --check=. --checklevel=Warning --logpath="$TMPDIR/log" --metapath="$TMPDIR/meta"
    assert_equal "$(grep -oE '\w+\.lua:[0-9]+:' <<<"$output" | sed 's/^[0-9]*m//' | paste -sd ' ')" 'wrong.lua:1: wrong.lua:1:'
}

@test "doctor builds a program, and names what is wrong" {
    run -0 "$CUBUILD" doctor
    assert_contains "$output" 'compiles and links'
    if has_gpu; then
        assert_contains "$output" 'runs a kernel'
    fi
    assert_equal "$(ls -A "$TMPDIR" .)" $'.:\n\n'"$TMPDIR:"
    run -1 "$CUBUILD" doctor --toolkit /nowhere
    assert_contains "$output" 'FAIL  toolkit'
    assert_contains "$output" 'there is no bin/nvcc'
}
