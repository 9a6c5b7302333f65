// What the register-tiled kernels share.
#pragma once

#include "work/common.cuh"

#include <cuda_fp16.h>

namespace work {

// A block is a square of this many threads on each side.
constexpr int SIDE = 16;

// Calls `run` with `data` as a pointer to numbers of `type`.
template <typename Run> void with_type(Type type, const void *data, Run run) {
    if (type == Type::f32)
        run(static_cast<const float *>(data));
    else if (type == Type::f16)
        run(static_cast<const __half *>(data));
    else
        run(static_cast<const signed char *>(data));
}

} // namespace work
