#include <stats/stats.h>

namespace stats {

extern __device__ int distance(int a, int b);

__global__ void add_distances(const int *values, int centre, int *total) {
    atomicAdd(total, distance(values[blockIdx.x], centre));
}

bool have_gpu() {
    int gpus = 0;
    return cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0;
}

int total_distance(const int *values, int count, int centre) {
    int *memory;
    if (cudaMallocManaged(&memory, (count + 1) * sizeof(int)) != cudaSuccess)
        return -1;
    memcpy(memory, values, count * sizeof(int));
    memory[count] = 0;
    add_distances<<<count, 1>>>(memory, centre, &memory[count]);
    bool ran = cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess;
    int total = ran ? memory[count] : -1;
    cudaFree(memory);
    return total;
}

} // namespace stats
