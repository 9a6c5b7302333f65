#include "work/common.cuh"

namespace work {

static __global__ void roll_kernel(const float *from, float *to, int shift, int count) {
    if (int i = thread_index(); i < count)
        to[(i + shift) % count] = from[i];
}

void roll(const float *from, float *to, int shift, int count) {
    roll_kernel<<<blocks_for(count), BLOCK>>>(from, to, shift, count);
    CHECK_LAUNCH();
}

} // namespace work
