#include "work/common.cuh"

namespace work {

static __global__ void soft_cap_kernel(float limit, float *values, int count) {
    if (int i = thread_index(); i < count)
        values[i] = limit * tanhf(values[i] / limit);
}

void soft_cap(float limit, float *values, int count) {
    soft_cap_kernel<<<blocks_for(count), BLOCK>>>(limit, values, count);
    CHECK_LAUNCH();
}

} // namespace work
