#include "work/common.cuh"

namespace work {

static __global__ void axpy_kernel(float factor, const float *x, float *y, int count) {
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x)
        y[i] += factor * x[i];
}

void axpy(float factor, const float *x, float *y, int count) {
    axpy_kernel<<<blocks_for(count), BLOCK>>>(factor, x, y, count);
    CHECK_LAUNCH();
}

} // namespace work
