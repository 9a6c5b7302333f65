#!/usr/bin/env bats
# compile_commands.json, as clangd reads it.

load helpers

need_current_clangd() {
    need_program clangd
    local major
    major=$(clangd --version | sed -nE 's/.*version ([0-9]+).*/\1/p')
    ((major >= 21)) || skip "needs clangd 21 or later"
}

assert_clangd_takes() {
    run clangd --check="$1" --check-locations=0 --enable-config=0 --log=error
    assert_equal "$1: $status $output" "$1: 0 "
}

@test "clangd takes CUDA sources and headers, with all that the build gives them" {
    need_current_clangd
    write cubuild.lua <<'END'
local values = config_header { output = "values.h", values = { FROM_HEADER = 1 } }
executable {
  name = "app", sources = { "*.cu", "*.cpp" }, deps = values, includes = "my inc", unity = 4, rdc = true,
  arch = { "sm_80", "sm_90a" }, std = "c++20", defines = { "PAIR=two<int, int>" },
  cuda_flags = { "--use_fast_math", "--extended-lambda", "-DONE=1,TWO=2", "-Xptxas", "-v", "-Xcompiler=-fno-gnu-unique" },
  host_flags = "-DFROM_HOST=1",
}
END
    write 'my inc/two.cuh' <<'END'
template <class X, class Y> struct two { X x; Y y; };
__device__ inline unsigned lane() { return threadIdx.x; }
END
    write kernel.cu <<'END'
#include "two.cuh"
#include "values.h"
#include <thrust/device_ptr.h>
static_assert(sizeof(PAIR) == 8 && ONE + TWO + FROM_HOST + FROM_HEADER == 5 && __cplusplus > 201703L);
__global__ void kernel(unsigned *out) { atomicAdd(out, lane()); }
void launch(thrust::device_ptr<unsigned> out) { kernel<<<1, 32>>>(out.get()); }
END
    write other.cu <<<'__global__ void other() {}'
    write main.cpp <<'END'
#include <cuda_runtime.h>
int main() { return cudaDeviceSynchronize() + FROM_HOST; }
END
    "$CUBUILD" gen ninja
    assert_clangd_takes kernel.cu
    assert_clangd_takes 'my inc/two.cuh'
    assert_clangd_takes main.cpp
    echo 'static_assert(TWO == 3);' >>kernel.cu
    run ! clangd --check=kernel.cu --check-locations=0 --enable-config=0 --log=error
    assert_contains "$output" "static assertion failed"
}

@test "the database follows the description, and keeps users' text" {
    write cubuild.lua <<<'executable { name = "app", sources = "*.c", defines = [[T="a\b"]] }'
    touch a.c
    "$CUBUILD" gen make
    assert_contains "$(cat build/compile_commands.json)" '"-DT=\"a\\b\""'
    touch b.c
    "$CUBUILD" gen make
    assert_equal "$(grep -c '"file"' build/compile_commands.json)" 2
}
