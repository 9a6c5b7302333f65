// A small tensor library. Every pointer is to device memory, and matrices are stored by rows.
#pragma once

namespace work {

enum class Type { f32, f16, i8 };
enum class Activation { relu, sigmoid };

void axpy(float factor, const float *x, float *y, int count);
void softmax(float *values, int rows, int columns);
void normalize(float *values, int rows, int columns);
void transpose(const float *from, float *to, int rows, int columns);
void histogram(const float *values, int count, unsigned *bins, int bin_count);

// tanh(a b), for square matrices whose size is a multiple of 128.
void product(Type type, const void *a, const void *b, float *c, int size);
// A square filter of radius 1 to 3 over a square image, with zeros beyond its edges.
void convolve(Type type, const void *image, const float *filter, int radius, float *out, int size);
// A matrix times 1 to 8 vectors, which give one row of `out` each. `bias` may be null.
void matvec(Type type, const void *matrix, const float *vectors, int count, const float *bias,
            float *out, int rows, int columns);

// Multiplies each value by the SiLU of its gate.
void gate(Type type, const void *gates, void *values, int count);
void clamp(float *values, int count, float limit);
void activate(Activation activation, float *values, int count);

} // namespace work
