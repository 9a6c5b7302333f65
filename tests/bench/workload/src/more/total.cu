#include "work/common.cuh"

namespace work {

static __global__ void total_kernel(const float *values, int count, float *sum) {
    int i = thread_index();
    float part = warp_sum(i < count ? values[i] : 0);
    if (threadIdx.x % WARP == 0)
        atomicAdd(sum, part);
}

void total(const float *values, int count, float *sum) {
    total_kernel<<<blocks_for(count), BLOCK>>>(values, count, sum);
    CHECK_LAUNCH();
}

} // namespace work
