#include "work/common.cuh"

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

namespace work {

struct Clamp {
    float *values, limit;
    __device__ void operator()(int i) const {
        values[i] = fminf(fmaxf(values[i], -limit), limit);
    }
};

void clamp(float *values, int count, float limit) {
    thrust::counting_iterator<int, thrust::device_system_tag> first(0);
    thrust::for_each_n(first, count, Clamp{values, limit});
}

} // namespace work
