#include "work/common.cuh"

#include <thrust/device_ptr.h>
#include <thrust/for_each.h>

namespace work {

struct Clamp {
    float limit;
    __device__ void operator()(float &value) const {
        value = fminf(fmaxf(value, -limit), limit);
    }
};

void clamp(float *values, int count, float limit) {
    thrust::for_each_n(thrust::device_pointer_cast(values), count, Clamp{limit});
}

} // namespace work
