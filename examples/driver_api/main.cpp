#include "kernels_image.h"

#include <cstdio>
#include <cstdlib>
#include <cuda.h>

static void check(CUresult status) {
    if (status != CUDA_SUCCESS) {
        const char *text = "unknown error";
        cuGetErrorString(status, &text);
        std::fprintf(stderr, "driver_api: %s\n", text);
        std::exit(1);
    }
}

int main() {
    CUdevice device;
    if (cuInit(0) != CUDA_SUCCESS || cuDeviceGet(&device, 0) != CUDA_SUCCESS) {
        std::puts("driver_api: built, but there is no GPU to run on");
        return 77;
    }

    CUcontext context;
    CUmodule module;
    CUfunction squares;
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
    check(cuModuleLoadData(&module, kernels_image));
    check(cuModuleGetFunction(&squares, module, "squares"));

    const int count = 128;
    int values[count];
    CUdeviceptr out;
    void *arguments[] = {&out};
    check(cuMemAlloc(&out, sizeof values));
    check(cuLaunchKernel(squares, 1, 1, 1, count, 1, 1, 0, nullptr, arguments, nullptr));
    check(cuMemcpyDtoH(values, out, sizeof values));

    for (int i = 0; i < count; i++) {
        if (values[i] != i * i) {
            std::fprintf(stderr, "driver_api: square %d is %d\n", i, values[i]);
            return 1;
        }
    }
    std::printf("driver_api: all %d squares are right, from an image of %zu bytes\n", count,
                static_cast<size_t>(kernels_image_size));
}
