// What every CUDA source of the library needs.
#pragma once

#include "work/ops.h"

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define REQUIRE(condition) ((condition) ? void() : work::fail(#condition, __FILE__, __LINE__))
#define CHECK_LAUNCH() REQUIRE(cudaGetLastError() == cudaSuccess)

namespace work {

constexpr int WARP = 32, BLOCK = 256;

[[noreturn]] inline void fail(const char *condition, const char *file, int line) {
    std::fprintf(stderr, "%s:%d: expected %s\n", file, line, condition);
    std::abort();
}

constexpr int blocks_for(int count, int block = BLOCK) {
    return (count + block - 1) / block;
}

__device__ inline int thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

template <typename Combine> __device__ float warp_reduce(float value, Combine combine) {
#pragma unroll
    for (int distance = WARP / 2; distance; distance /= 2)
        value = combine(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

__device__ inline float warp_sum(float value) {
    return warp_reduce(value, [](float a, float b) { return a + b; });
}

__device__ inline float warp_max(float value) {
    return warp_reduce(value, [](float a, float b) { return fmaxf(a, b); });
}

} // namespace work
