#include "rows.h"

#include <cstdio>

int main() {
    if (!have_gpu()) {
        std::puts("dynamic_parallelism: built, but there is no GPU to run on");
        return 77;
    }

    const int rows = 64;
    int sums[rows];
    if (const char *error = sum_rows(sums, rows)) {
        std::fprintf(stderr, "dynamic_parallelism: %s\n", error);
        return 1;
    }
    for (int n = 1; n <= rows; n++) {
        int expected = n * (n + 1) * (2 * n + 1) / 6;
        if (sums[n - 1] != expected) {
            std::fprintf(stderr, "dynamic_parallelism: row %d is %d, not %d\n", n, sums[n - 1],
                         expected);
            return 1;
        }
    }
    std::printf("dynamic_parallelism: all %d child grids are right\n", rows);
}
