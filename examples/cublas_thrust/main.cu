#include <cublas_v2.h>
#include <thrust/device_ptr.h>
#include <thrust/sequence.h>

#include <cstdio>

int main() {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        std::puts("cublas_thrust: built, but there is no GPU to run on");
        return 77;
    }

    // Thrust writes 1, 2, ..., count, and cuBLAS takes that vector's product with itself.
    const int count = 1000;
    double *values, product = 0;
    cublasHandle_t blas;
    if (cudaMalloc(&values, count * sizeof(double)) != cudaSuccess ||
        cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) {
        std::fputs("cublas_thrust: cannot start cuBLAS\n", stderr);
        return 1;
    }
    thrust::device_ptr<double> first(values);
    thrust::sequence(first, first + count, 1.0);
    cublasStatus_t status = cublasDdot(blas, count, values, 1, values, 1, &product);
    cublasDestroy(blas);
    cudaFree(values);

    const double expected = count * (count + 1.0) * (2.0 * count + 1) / 6;
    if (status != CUBLAS_STATUS_SUCCESS || product != expected) {
        std::fprintf(stderr, "cublas_thrust: got %.0f, not %.0f (%s)\n", product, expected,
                     cublasGetStatusString(status));
        return 1;
    }
    std::printf("cublas_thrust: the product %.0f is right\n", product);
}
