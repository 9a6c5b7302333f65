#include "curves.cuh"

namespace work {

static __global__ void activate_kernel(Activation activation, float *values, int count) {
    if (thread_index() < count)
        values[thread_index()] = curve(activation, values[thread_index()]);
}

void activate(Activation activation, float *values, int count) {
    activate_kernel<<<blocks_for(count), BLOCK>>>(activation, values, count);
    CHECK_LAUNCH();
}

} // namespace work
