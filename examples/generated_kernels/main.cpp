#include "block_sizes.h"
#include "count.h"

#include <cstdio>

#define INSTANCE(size) {size, count_threads<size>},

static const struct {
    int size;
    int (*count)();
} instances[] = {FOR_EACH_BLOCK_SIZE(INSTANCE)};

int main() {
    for (const auto &instance : instances) {
        int threads = instance.count();
        if (threads == NO_GPU) {
            std::puts("generated_kernels: built, but there is no GPU to run on");
            return 77;
        }
        if (threads != instance.size) {
            std::fprintf(stderr, "generated_kernels: instance %d gave %d\n", instance.size,
                         threads);
            return 1;
        }
    }
    std::puts("generated_kernels: every instance is right");
}
