#include <stats/stats.h>

#include <cstdio>

int main() {
    if (!stats::have_gpu()) {
        std::puts("installed_library: built, but there is no GPU to run on");
        return 77;
    }
    const int values[] = {1, 4, 9, 16, 25};
    int total = stats::total_distance(values, 5, 10);
    if (total != 9 + 6 + 1 + 6 + 15) {
        std::fprintf(stderr, "installed_library: the total distance is not %d\n", total);
        return 1;
    }
    std::puts("installed_library: the total distance is right");
}
