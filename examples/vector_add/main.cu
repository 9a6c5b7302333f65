#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "vector_add: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

__global__ void add(const float *a, const float *b, float *sum, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        sum[i] = a[i] + b[i];
}

int main() {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        std::puts("vector_add: built, but there is no GPU to run on");
        return 77;
    }

    const int count = 100000, block = 256;
    float *a, *b, *sum;
    check(cudaMallocManaged(&a, count * sizeof(float)));
    check(cudaMallocManaged(&b, count * sizeof(float)));
    check(cudaMallocManaged(&sum, count * sizeof(float)));
    for (int i = 0; i < count; i++) {
        a[i] = i;
        b[i] = 2 * i + 1;
    }

    add<<<(count + block - 1) / block, block>>>(a, b, sum, count);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());

    for (int i = 0; i < count; i++) {
        if (sum[i] != 3 * i + 1) {
            std::fprintf(stderr, "vector_add: sum %d is %g, not %d\n", i, sum[i], 3 * i + 1);
            return 1;
        }
    }
    std::printf("vector_add: all %d sums are right\n", count);
}
