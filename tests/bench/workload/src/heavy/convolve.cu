// A convolution that is unrolled for each radius and number type.
#include "tiles.cuh"

namespace work {

// Each thread makes a square of this many pixels on each side.
constexpr int PIXELS = 4;

template <typename Number, int RADIUS>
__global__ void convolve_kernel(const Number *image, const float *filter, float *out, int size) {
    constexpr int WIDTH = 2 * RADIUS + 1, SPAN = SIDE * PIXELS + 2 * RADIUS;
    __shared__ float tile[SPAN][SPAN];
    int top = blockIdx.y * SIDE * PIXELS, first = blockIdx.x * SIDE * PIXELS;
    int row = threadIdx.x / SIDE * PIXELS, column = threadIdx.x % SIDE * PIXELS;
#pragma unroll
    for (int start = 0; start < SPAN * SPAN; start += SIDE * SIDE) {
        int at = start + threadIdx.x, y = top + at / SPAN - RADIUS, x = first + at % SPAN - RADIUS;
        bool inside = y >= 0 && y < size && x >= 0 && x < size;
        if (at < SPAN * SPAN)
            tile[at / SPAN][at % SPAN] = inside ? float(image[y * size + x]) : 0;
    }
    __syncthreads();
    float sums[PIXELS][PIXELS] = {};
#pragma unroll
    for (int tap = 0; tap < WIDTH * WIDTH; tap++)
#pragma unroll
        for (int i = 0; i < PIXELS; i++)
#pragma unroll
            for (int j = 0; j < PIXELS; j++)
                sums[i][j] += filter[tap] * tile[row + i + tap / WIDTH][column + j + tap % WIDTH];
#pragma unroll
    for (int i = 0; i < PIXELS; i++)
#pragma unroll
        for (int j = 0; j < PIXELS; j++)
            if (top + row + i < size && first + column + j < size)
                out[(top + row + i) * size + first + column + j] = sums[i][j];
}

template <int RADIUS, typename Number>
static void launch(const Number *image, const float *filter, float *out, int size) {
    int blocks = blocks_for(size, SIDE * PIXELS);
    convolve_kernel<Number, RADIUS>
        <<<dim3(blocks, blocks), SIDE * SIDE>>>(image, filter, out, size);
    CHECK_LAUNCH();
}

void convolve(Type type, const void *image, const float *filter, int radius, float *out, int size) {
    REQUIRE(size > 0 && radius >= 1 && radius <= 3);
    with_type(type, image, [=](auto *typed) {
        if (radius == 1)
            launch<1>(typed, filter, out, size);
        else if (radius == 2)
            launch<2>(typed, filter, out, size);
        else
            launch<3>(typed, filter, out, size);
    });
}

} // namespace work
