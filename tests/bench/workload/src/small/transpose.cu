#include "work/common.cuh"

namespace work {

static __global__ void transpose_kernel(const float *from, float *to, int rows, int columns) {
    __shared__ float tile[WARP][WARP + 1];
    int top = blockIdx.y * WARP, left = blockIdx.x * WARP, x = threadIdx.x;
    for (int y = threadIdx.y; y < WARP; y += blockDim.y)
        if (top + y < rows && left + x < columns)
            tile[y][x] = from[(top + y) * columns + left + x];
    __syncthreads();
    for (int y = threadIdx.y; y < WARP; y += blockDim.y)
        if (left + y < columns && top + x < rows)
            to[(left + y) * rows + top + x] = tile[x][y];
}

void transpose(const float *from, float *to, int rows, int columns) {
    dim3 grid(blocks_for(columns, WARP), blocks_for(rows, WARP));
    transpose_kernel<<<grid, dim3(WARP, BLOCK / WARP)>>>(from, to, rows, columns);
    CHECK_LAUNCH();
}

} // namespace work
