#include "work/common.cuh"

namespace work {

static __global__ void fill_kernel(float value, float *out, int count) {
    if (int i = thread_index(); i < count)
        out[i] = value;
}

void fill(float value, float *out, int count) {
    fill_kernel<<<blocks_for(count), BLOCK>>>(value, out, count);
    CHECK_LAUNCH();
}

} // namespace work
