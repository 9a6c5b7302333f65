#pragma once

#include "count.h"

template <int BlockSize> __global__ void count(int *total) {
    __shared__ int sums[BlockSize];
    sums[threadIdx.x] = 1;
    for (int step = BlockSize / 2; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step)
            sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (threadIdx.x == 0)
        *total = sums[0];
}

template <int BlockSize> int count_threads() {
    int gpus = 0, *total;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0)
        return NO_GPU;
    if (cudaMallocManaged(&total, sizeof *total) != cudaSuccess)
        return FAILED;
    count<BlockSize><<<1, BlockSize>>>(total);
    bool ran = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
    int result = ran ? *total : FAILED;
    cudaFree(total);
    return result;
}
