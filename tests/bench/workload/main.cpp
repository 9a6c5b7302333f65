// Checks each operation against a plain loop. Exits with 77 when there is no GPU.
#include "work/ops.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

constexpr int SIZE = 128, COUNT = SIZE * SIZE, BINS = 8;

static float *out;
static int failures;

static float input(int row, int column) {
    bool inside = row >= 0 && row < SIZE && column >= 0 && column < SIZE;
    return inside ? float((row * 7 + column * 13) % 32 - 14) / 64 : 0;
}

static float *new_matrix() {
    float *values;
    if (cudaMallocManaged(&values, COUNT * sizeof *values) != cudaSuccess)
        std::abort();
    for (int i = 0; i < COUNT; i++)
        values[i] = input(i / SIZE, i % SIZE);
    return values;
}

template <typename Term> static float sum(int count, Term term) {
    double total = 0;
    for (int i = 0; i < count; i++)
        total += term(i);
    return float(total);
}

static void report(const char *name, bool right) {
    std::printf("%s: %s\n", name, right ? "ok" : "WRONG");
    failures += !right;
    cudaFree(out);
    out = new_matrix();
}

static bool is_near(float value, float expected) {
    return std::fabs(value - expected) <= 1e-4f + 1e-3f * std::fabs(expected);
}

template <typename Expected> static void check(const char *name, Expected expected) {
    bool right = cudaDeviceSynchronize() == cudaSuccess;
    for (int i = 0; right && i < COUNT; i++)
        right = is_near(out[i], expected(i / SIZE, i % SIZE));
    report(name, right);
}

static void check_histogram(const float *in) {
    auto *bins = reinterpret_cast<unsigned *>(out);
    work::histogram(in, COUNT, bins, BINS);
    bool right = cudaDeviceSynchronize() == cudaSuccess;
    for (int bin = 0; right && bin < BINS; bin++)
        right = float(bins[bin]) ==
                sum(COUNT, [&](int i) { return int(std::fmax(in[i], 0) * BINS) == bin; });
    report("histogram", right);
}

int main() {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || !gpus) {
        std::puts("no GPU");
        return 77;
    }
    const float *in = new_matrix();
    out = new_matrix();

    work::axpy(2, in, out, COUNT);
    check("axpy", [](int y, int x) { return 3 * input(y, x); });
    work::transpose(in, out, SIZE, SIZE);
    check("transpose", [](int y, int x) { return input(x, y); });
    work::softmax(out, SIZE, SIZE);
    check("softmax", [](int y, int x) {
        return std::exp(input(y, x)) / sum(SIZE, [=](int i) { return std::exp(input(y, i)); });
    });
    work::normalize(out, SIZE, SIZE);
    check("normalize", [](int y, int x) {
        float mean = sum(SIZE, [=](int i) { return input(y, i); }) / SIZE;
        float squares = sum(SIZE, [=](int i) { return std::pow(input(y, i) - mean, 2); });
        return (input(y, x) - mean) / std::sqrt(squares / SIZE);
    });
    check_histogram(in);
    work::product(work::Type::f32, in, in, out, SIZE);
    check("product", [](int y, int x) {
        return std::tanh(sum(SIZE, [=](int k) { return input(y, k) * input(k, x); }));
    });
    work::convolve(work::Type::f32, in, in, 2, out, SIZE);
    check("convolve", [](int y, int x) {
        return sum(25, [=](int i) { return input(0, i) * input(y + i / 5 - 2, x + i % 5 - 2); });
    });
    work::activate(work::Activation::sigmoid, out, COUNT);
    check("activate", [](int y, int x) { return 1 / (1 + std::exp(-input(y, x))); });
    work::matvec(work::Type::f32, in, in, 3, nullptr, out, SIZE, SIZE);
    check("matvec", [](int y, int x) {
        return y < 3 ? sum(SIZE, [=](int k) { return input(x, k) * input(y, k); }) : input(y, x);
    });
    work::gate(work::Type::f32, in, out, COUNT);
    check("gate",
          [](int y, int x) { return input(y, x) * input(y, x) / (1 + std::exp(-input(y, x))); });
    work::clamp(out, COUNT, 0.1f);
    check("clamp", [](int y, int x) { return std::fmin(std::fmax(input(y, x), -0.1f), 0.1f); });
    return failures != 0;
}
