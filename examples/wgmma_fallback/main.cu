#include "product.cuh"

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "wgmma_fallback: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

__host__ __device__ static float element(const Product *p, int row, int column) {
    float sum = 0;
    for (int k = 0; k < K; k++)
        sum += __half2float(p->a[row][k]) * __half2float(p->b[k][column]);
    return sum;
}

__global__ static void multiply_anywhere(Product *p) {
    p->c[blockIdx.x][threadIdx.x] = element(p, blockIdx.x, threadIdx.x);
}

// Returns the name of the kernel that it chose.
static const char *multiply(Product *product) {
#ifdef HAVE_WGMMA
    cudaDeviceProp gpu;
    check(cudaGetDeviceProperties(&gpu, 0));
    for (int arch : {HAVE_WGMMA_ARCHS}) {
        if (arch == gpu.major * 100 + gpu.minor * 10) {
            multiply_with_wgmma(product);
            return "wgmma";
        }
    }
#endif
    multiply_anywhere<<<M, N>>>(product);
    return "portable";
}

int main() {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        std::puts("wgmma_fallback: built, but there is no GPU to run on");
        return 77;
    }

    Product *product;
    check(cudaMallocManaged(&product, sizeof *product));
    for (int k = 0; k < K; k++) {
        for (int row = 0; row < M; row++)
            product->a[row][k] = __float2half((row + 3 * k) % 7);
        for (int column = 0; column < N; column++)
            product->b[k][column] = __float2half((2 * k + column) % 11);
    }
    const char *kernel = multiply(product);
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());

    for (int i = 0; i < M * N; i++) {
        if (product->c[i / N][i % N] != element(product, i / N, i % N)) {
            std::fprintf(stderr, "wgmma_fallback: the %s kernel got element %d wrong\n", kernel, i);
            return 1;
        }
    }
    std::printf("wgmma_fallback: the %s kernel's product is right\n", kernel);
}
