#include "work/common.cuh"

namespace work {

static __global__ void ramp_kernel(float start, float step, float *out, int count) {
    if (int i = thread_index(); i < count)
        out[i] = start + step * float(i);
}

void ramp(float start, float step, float *out, int count) {
    ramp_kernel<<<blocks_for(count), BLOCK>>>(start, step, out, count);
    CHECK_LAUNCH();
}

} // namespace work
