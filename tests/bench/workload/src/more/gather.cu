#include "work/common.cuh"

namespace work {

static __global__ void gather_kernel(const float *table, const int *indices, float *out,
                                     int count) {
    if (int i = thread_index(); i < count)
        out[i] = table[indices[i]];
}

void gather(const float *table, const int *indices, float *out, int count) {
    gather_kernel<<<blocks_for(count), BLOCK>>>(table, indices, out, count);
    CHECK_LAUNCH();
}

} // namespace work
