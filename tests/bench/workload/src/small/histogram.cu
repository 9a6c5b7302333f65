#include "work/common.cuh"

namespace work {

// The bins divide the range from 0 to 1.
static __global__ void histogram_kernel(const float *values, int count, unsigned *bins,
                                        int bin_count) {
    extern __shared__ unsigned local[];
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        local[bin] = 0;
    __syncthreads();
    if (thread_index() < count)
        atomicAdd(&local[min(max(int(values[thread_index()] * bin_count), 0), bin_count - 1)], 1);
    __syncthreads();
    for (int bin = threadIdx.x; bin < bin_count; bin += blockDim.x)
        atomicAdd(&bins[bin], local[bin]);
}

void histogram(const float *values, int count, unsigned *bins, int bin_count) {
    size_t bytes = bin_count * sizeof *bins;
    REQUIRE(cudaMemset(bins, 0, bytes) == cudaSuccess);
    histogram_kernel<<<blocks_for(count), BLOCK, bytes>>>(values, count, bins, bin_count);
    CHECK_LAUNCH();
}

} // namespace work
