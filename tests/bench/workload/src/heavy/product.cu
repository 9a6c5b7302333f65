// One register-tiled matrix product, in several shapes and number types.
#include "tiles.cuh"

namespace work {

template <typename Number, int ROWS, int COLUMNS, int DEPTH>
__global__ void product_kernel(const Number *a, const Number *b, float *c, int size) {
    __shared__ float left[DEPTH][SIDE * ROWS], right[DEPTH][SIDE * COLUMNS];
    float sums[ROWS][COLUMNS] = {};
    int top = blockIdx.y * SIDE * ROWS, first = blockIdx.x * SIDE * COLUMNS;
    int row = threadIdx.x / SIDE * ROWS, column = threadIdx.x % SIDE * COLUMNS;
    for (int start = 0; start < size; start += DEPTH) {
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (threadIdx.x < SIDE * ROWS)
                left[k][threadIdx.x] = float(a[(top + threadIdx.x) * size + start + k]);
            if (threadIdx.x < SIDE * COLUMNS)
                right[k][threadIdx.x] = float(b[(start + k) * size + first + threadIdx.x]);
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
#pragma unroll
            for (int i = 0; i < ROWS; i++)
#pragma unroll
                for (int j = 0; j < COLUMNS; j++)
                    sums[i][j] += left[k][row + i] * right[k][column + j];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < ROWS; i++)
#pragma unroll
        for (int j = 0; j < COLUMNS; j++)
            c[(top + row + i) * size + first + column + j] = tanhf(sums[i][j]);
}

template <int ROWS, int COLUMNS, int DEPTH, typename Number>
static void launch(const Number *a, const void *b, float *c, int size) {
    dim3 grid(size / (SIDE * COLUMNS), size / (SIDE * ROWS));
    product_kernel<Number, ROWS, COLUMNS, DEPTH>
        <<<grid, SIDE * SIDE>>>(a, static_cast<const Number *>(b), c, size);
    CHECK_LAUNCH();
}

void product(Type type, const void *a, const void *b, float *c, int size) {
    REQUIRE(size > 0 && size % 128 == 0);
    with_type(type, a, [=](auto *typed) {
        if (size > 2048)
            launch<8, 8, 16>(typed, b, c, size);
        else if (size > 512)
            launch<8, 4, 16>(typed, b, c, size);
        else
            launch<4, 4, 32>(typed, b, c, size);
    });
}

} // namespace work
