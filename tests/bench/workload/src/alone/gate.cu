// One small kernel behind heavy headers, with checks below it that expand __LINE__.
//
// It takes after a PyTorch extension, which spends about a third of its time in each of cudafe++,
// cicc and the host compile, and next to none in ptxas. With CUDA 13.0 and gcc 12, it spends 32%,
// 28% and 29% there, and 10% in the preprocessor.
#include "tensor.cuh"

namespace work {

template <typename Number>
__global__ void gate_kernel(const Number *gates, Number *values, int count) {
    for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
        float level = float(gates[i]);
        values[i] = Number(float(values[i]) * level / (1 + expf(-level)));
    }
}

static void gate(const Tensor &gates, const Tensor &values) {
    TENSOR_CHECK(gates.type() == values.type(), "the gates and the values differ in type");
    TENSOR_CHECK(gates.shape() == values.shape(), "expected ", values.count(), " gates, not ",
                 gates.count());
    TENSOR_CHECK(values.count() <= cuda::std::numeric_limits<int>::max(), "too many values");
    int count = int(values.count());
    TENSOR_DISPATCH(values.type(), "gate", [&] {
        gate_kernel<<<blocks_for(count), BLOCK>>>(gates.data<Number>(), values.data<Number>(),
                                                  count);
        cudaError_t error = cudaGetLastError();
        TENSOR_CHECK(error == cudaSuccess, "the launch failed: ", cudaGetErrorString(error));
    });
}

void gate(Type type, const void *gates, void *values, int count) {
    gate(Tensor(type, const_cast<void *>(gates), {count}), Tensor(type, values, {count}));
}

} // namespace work
