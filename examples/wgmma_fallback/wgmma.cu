#include "product.cuh"

#include <cstdint>

__device__ static uint32_t two_halves(const half *first) {
    return *reinterpret_cast<const uint32_t *>(first);
}

// One warpgroup: a comes from registers, b from shared memory as two tiles of 8 by 8.
__global__ static void multiply(Product *p) {
    __shared__ alignas(128) half tiles[K / 8][N][8];
    int k = threadIdx.x / N, n = threadIdx.x % N;
    tiles[k / 8][n][k % 8] = p->b[k][n];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();

    const uint64_t tile_step = sizeof tiles[0] >> 4;
    uint64_t address = (__cvta_generic_to_shared(tiles) & 0x3ffff) >> 4;
    uint64_t descriptor = address | tile_step << 16 | tile_step << 32;

    int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, column = threadIdx.x % 4 * 2;
    float c[4] = {};
    asm volatile("wgmma.fence.sync.aligned;\n"
                 "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1, 1, 1, 0;\n"
                 "wgmma.commit_group.sync.aligned;\n"
                 "wgmma.wait_group.sync.aligned 0;"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(two_halves(&p->a[row][column])), "r"(two_halves(&p->a[row + 8][column])),
                   "r"(two_halves(&p->a[row][column + 8])),
                   "r"(two_halves(&p->a[row + 8][column + 8])), "l"(descriptor)
                 : "memory");
    for (int i = 0; i < 4; i++)
        p->c[row + i / 2 * 8][column + i % 2] = c[i];
}

void multiply_with_wgmma(Product *product) {
    multiply<<<1, 128>>>(product);
}
