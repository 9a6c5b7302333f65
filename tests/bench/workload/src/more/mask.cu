#include "work/common.cuh"

namespace work {

static __global__ void mask_kernel(float *matrix, int size) {
    if (int i = thread_index(); i < size * size && i % size > i / size)
        matrix[i] = -INFINITY;
}

void mask(float *matrix, int size) {
    mask_kernel<<<blocks_for(size * size), BLOCK>>>(matrix, size);
    CHECK_LAUNCH();
}

} // namespace work
