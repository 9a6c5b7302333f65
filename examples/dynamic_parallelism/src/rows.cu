#include "rows.h"
#include "square.cuh"

__global__ void sum_row(int *sum) {
    atomicAdd(sum, square(blockIdx.x + 1));
}

__global__ void launch_rows(int *sums) {
    int row = blockIdx.x;
    sums[row] = 0;
    sum_row<<<row + 1, 1>>>(&sums[row]);
}

bool have_gpu() {
    int gpus = 0;
    return cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0;
}

const char *sum_rows(int *sums, int rows) {
    int *device_sums = nullptr;
    cudaError_t status = cudaMalloc(&device_sums, rows * sizeof(int));
    if (status == cudaSuccess) {
        launch_rows<<<rows, 1>>>(device_sums);
        status = cudaGetLastError();
    }
    if (status == cudaSuccess)
        status = cudaMemcpy(sums, device_sums, rows * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(device_sums);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
