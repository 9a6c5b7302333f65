// A kernel-heavy source: one register-tiled matrix product, in many shapes and number types.
#include <cuda_fp16.h>

template <typename Number, int ROWS, int COLUMNS, int DEPTH>
__global__ void product(const Number *a, const Number *b, float *c, int size) {
    __shared__ float left[DEPTH][16 * ROWS], right[DEPTH][16 * COLUMNS];
    float sums[ROWS][COLUMNS] = {};
    int row = blockIdx.y * 16 * ROWS, column = blockIdx.x * 16 * COLUMNS;
    for (int start = 0; start < size; start += DEPTH) {
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (threadIdx.x < 16 * ROWS)
                left[k][threadIdx.x] = float(a[(row + threadIdx.x) * size + start + k]);
            if (threadIdx.x < 16 * COLUMNS)
                right[k][threadIdx.x] = float(b[(start + k) * size + column + threadIdx.x]);
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] += left[k][threadIdx.x / 16 * ROWS + i] *
                                  right[k][threadIdx.x % 16 * COLUMNS + j];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            c[(row + threadIdx.x / 16 * ROWS + i) * size + column + threadIdx.x % 16 * COLUMNS +
              j] = tanhf(sums[i][j]);
}

template <typename Number, int ROWS, int COLUMNS>
static void launch(const Number *a, const Number *b, float *c, int size) {
    dim3 grid(size / (16 * COLUMNS), size / (16 * ROWS));
    if (size % 32 == 0)
        product<Number, ROWS, COLUMNS, 32><<<grid, 256>>>(a, b, c, size);
    else
        product<Number, ROWS, COLUMNS, 16><<<grid, 256>>>(a, b, c, size);
}

template <typename Number> static void choose(const void *a, const void *b, float *c, int size) {
    auto run = size > 4096   ? launch<Number, 8, 8>
               : size > 2048 ? launch<Number, 8, 4>
               : size > 1024 ? launch<Number, 4, 8>
                             : launch<Number, 4, 4>;
    run(static_cast<const Number *>(a), static_cast<const Number *>(b), c, size);
}

void multiply(int type, const void *a, const void *b, float *c, int size) {
    if (size < 64)
        return;
    (type == 0 ? choose<float> : type == 1 ? choose<__half> : choose<signed char>)(a, b, c, size);
}
