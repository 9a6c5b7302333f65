// Device functions that are compiled apart from the kernel that calls them.
#pragma once

#include "work/common.cuh"

namespace work {

__device__ float curve(Activation activation, float value);

} // namespace work
