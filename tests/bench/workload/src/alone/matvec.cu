// A matrix times a few vectors, with one kernel for each number type, vector count and block size.
//
// It takes after ggml's mmvf.cu and its other sources with hundreds of kernels, which spend 40 to
// 50% of their time in cicc, 25% in ptxas and 20 to 33% in the host compile. With CUDA 13.0 and
// gcc 12, its 216 kernels spend 37%, 23% and 33% there, much as those of mmvf.cu do.
#include "work/common.cuh"

#include <cuda_fp16.h>
#include <utility>

namespace work {

// One block for each row of the matrix.
template <typename Number, int VECTORS, int THREADS>
static __global__ void matvec_kernel(const Number *matrix, const float *vectors, const float *bias,
                                     float *out, int columns, int stride) {
    __shared__ float partial[VECTORS][WARP];
    float sums[VECTORS] = {};
    for (int at = threadIdx.x; at < columns; at += THREADS) {
        float weight = float(matrix[blockIdx.x * stride + at]);
#pragma unroll
        for (int v = 0; v < VECTORS; v++)
            sums[v] += weight * vectors[v * stride + at];
    }
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
        partial[v][threadIdx.x / WARP] = warp_sum(sums[v]);
    __syncthreads();
    if (threadIdx.x < VECTORS) {
        float total = bias ? bias[blockIdx.x] : 0;
        for (int warp = 0; warp < THREADS / WARP; warp++)
            total += partial[threadIdx.x][warp];
        out[threadIdx.x * gridDim.x + blockIdx.x] = total;
    }
}

// Launches the smallest block that covers a row, or else the largest.
template <int VECTORS, int THREADS = WARP, typename Number>
static void launch(const Number *matrix, const float *vectors, const float *bias, float *out,
                   int rows, int columns) {
    if constexpr (THREADS < 9 * WARP)
        if (columns > THREADS)
            return launch<VECTORS, THREADS + WARP>(matrix, vectors, bias, out, rows, columns);
    matvec_kernel<Number, VECTORS, THREADS>
        <<<rows, THREADS>>>(matrix, vectors, bias, out, columns, columns);
    CHECK_LAUNCH();
}

template <typename Run, int... INDEX>
static void with_count(int count, std::integer_sequence<int, INDEX...>, Run run) {
    ((count == INDEX + 1 ? run(std::integral_constant<int, INDEX + 1>()) : void()), ...);
}

void matvec(Type type, const void *matrix, const float *vectors, int count, const float *bias,
            float *out, int rows, int columns) {
    REQUIRE(count >= 1 && count <= 8);
    with_count(count, std::make_integer_sequence<int, 8>(), [=](auto fixed) {
        constexpr int VECTORS = decltype(fixed)::value;
        if (type == Type::f32)
            launch<VECTORS>(static_cast<const float *>(matrix), vectors, bias, out, rows, columns);
        else if (type == Type::f16)
            launch<VECTORS>(static_cast<const __half *>(matrix), vectors, bias, out, rows, columns);
        else
            launch<VECTORS>(static_cast<const signed char *>(matrix), vectors, bias, out, rows,
                            columns);
    });
}

} // namespace work
