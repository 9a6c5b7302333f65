#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>

#include <cmath>

C10_HOST_DEVICE inline float swiglu(float gate, float value) {
    return gate / (1.0f + expf(-gate)) * value;
}

inline void check_operands(const at::Tensor &gate, const at::Tensor &value) {
    TORCH_CHECK(gate.sizes() == value.sizes(), "swiglu needs two tensors of one shape");
    TORCH_CHECK(gate.device() == value.device(), "swiglu needs two tensors on one device");
    TORCH_CHECK(gate.scalar_type() == at::kFloat && value.scalar_type() == at::kFloat,
                "swiglu needs float32");
}
