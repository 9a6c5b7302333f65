#include "work/common.cuh"

namespace work {

// One warp for each row.
static __global__ void softmax_kernel(float *values, int columns) {
    float *row = values + blockIdx.x * columns, largest = -INFINITY, sum = 0;
    for (int i = threadIdx.x; i < columns; i += WARP)
        largest = fmaxf(largest, row[i]);
    largest = warp_max(largest);
    for (int i = threadIdx.x; i < columns; i += WARP)
        sum += row[i] = expf(row[i] - largest);
    sum = warp_sum(sum);
    for (int i = threadIdx.x; i < columns; i += WARP)
        row[i] /= sum;
}

void softmax(float *values, int rows, int columns) {
    softmax_kernel<<<rows, WARP>>>(values, columns);
    CHECK_LAUNCH();
}

} // namespace work
