#include <cstdio>

#if __CUDA_ARCH__ >= 800
#include "warp_sum_ampere.cuh"
#else
__device__ inline int warp_sum(int value) {
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xffffffff, value, distance);
    return value;
}
#endif

__managed__ int total, compiled_for;

__global__ void sum_lanes() {
    int sum = warp_sum(threadIdx.x + 1);
    if (threadIdx.x == 0) {
        total = sum;
#ifdef __CUDA_ARCH__
        compiled_for = __CUDA_ARCH__;
#endif
    }
}

int main() {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        std::puts("arch_branches: built, but there is no GPU to run on");
        return 77;
    }

    sum_lanes<<<1, 32>>>();
    cudaFuncAttributes loaded;
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess)
        status = cudaDeviceSynchronize();
    if (status == cudaSuccess)
        status = cudaFuncGetAttributes(&loaded, sum_lanes);
    if (status != cudaSuccess) {
        std::fprintf(stderr, "arch_branches: %s\n", cudaGetErrorString(status));
        return 1;
    }
    if (total != 32 * 33 / 2 || compiled_for != loaded.ptxVersion * 10) {
        std::fprintf(stderr, "arch_branches: sum %d from branch %d of image compute_%d\n", total,
                     compiled_for, loaded.ptxVersion);
        return 1;
    }
    std::printf("arch_branches: the sum is right, from the branch for %d\n", compiled_for);
}
