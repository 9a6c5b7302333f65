#pragma once

#include <cuda_fp16.h>

constexpr int M = 64, N = 8, K = 16;

struct Product {
    half a[M][K], b[K][N];
    float c[M][N];
};

// Starts a kernel that sets c to a times b.
void multiply_with_wgmma(Product *product);
