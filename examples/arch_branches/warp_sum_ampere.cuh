#pragma once

// From sm_80 on, one instruction adds across a warp.
__device__ inline int warp_sum(int value) {
    return __reduce_add_sync(0xffffffff, value);
}
