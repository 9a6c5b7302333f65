#include <Python.h>

#include "swiglu.h"

static at::Tensor swiglu_cpu(const at::Tensor &gate, const at::Tensor &value) {
    check_operands(gate, value);
    at::Tensor a = gate.contiguous(), b = value.contiguous(), out = at::empty_like(a);
    const float *gates = a.data_ptr<float>(), *values = b.data_ptr<float>();
    float *results = out.data_ptr<float>();
    for (int64_t i = 0, count = out.numel(); i < count; i++)
        results[i] = swiglu(gates[i], values[i]);
    return out;
}

TORCH_LIBRARY(fast_ops, library) {
    library.def("swiglu(Tensor gate, Tensor value) -> Tensor");
    library.impl("swiglu", c10::kCPU, swiglu_cpu);
}

// The module is empty. Importing it registers the operator.
PyMODINIT_FUNC PyInit__C() {
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_C", nullptr, 0};
    return PyModuleDef_Init(&module);
}
