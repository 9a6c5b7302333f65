#include "work/common.cuh"

namespace work {

// One warp for each row, which gets a mean of 0 and a variance of 1.
static __global__ void normalize_kernel(float *values, int columns) {
    float *row = values + blockIdx.x * columns, sum = 0, squares = 0;
    for (int i = threadIdx.x; i < columns; i += WARP) {
        sum += row[i];
        squares += row[i] * row[i];
    }
    float mean = warp_sum(sum) / columns;
    float scale = rsqrtf(warp_sum(squares) / columns - mean * mean + 1e-6f);
    for (int i = threadIdx.x; i < columns; i += WARP)
        row[i] = (row[i] - mean) * scale;
}

void normalize(float *values, int rows, int columns) {
    normalize_kernel<<<rows, WARP>>>(values, columns);
    CHECK_LAUNCH();
}

} // namespace work
