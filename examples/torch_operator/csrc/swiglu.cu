#include "swiglu.h"

#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

__global__ void swiglu_kernel(const float *gate, const float *value, float *out, int64_t count) {
    int64_t i = blockIdx.x * int64_t{blockDim.x} + threadIdx.x;
    if (i < count)
        out[i] = swiglu(gate[i], value[i]);
}

static at::Tensor swiglu_cuda(const at::Tensor &gate, const at::Tensor &value) {
    check_operands(gate, value);
    c10::cuda::CUDAGuard guard(gate.device());
    at::Tensor a = gate.contiguous(), b = value.contiguous(), out = at::empty_like(a);
    if (int64_t count = out.numel()) {
        swiglu_kernel<<<(count + 255) / 256, 256, 0, c10::cuda::getCurrentCUDAStream()>>>(
            a.data_ptr<float>(), b.data_ptr<float>(), out.data_ptr<float>(), count);
        C10_CUDA_KERNEL_LAUNCH_CHECK();
    }
    return out;
}

TORCH_LIBRARY_IMPL(fast_ops, CUDA, library) {
    library.impl("swiglu", swiglu_cuda);
}
