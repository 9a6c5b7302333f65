#include "curves.cuh"

namespace work {

__device__ float curve(Activation activation, float value) {
    return activation == Activation::relu ? fmaxf(value, 0) : 1 / (1 + expf(-value));
}

} // namespace work
