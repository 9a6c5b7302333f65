#include "greeting.h"
#include "shape.h"
#include "table.h"

extern "C" int early, object, *unity, forced;

int main(int argc, char **) {
    int threads = 0;
#pragma omp parallel num_threads(2) reduction(+ : threads)
    threads++;
    printf("%s %s\n", GREETING, TEXT);
    printf("table=%d early=%d tile=%d shared=%d object=%d unity=%d forced=%d threads=%d root=%g\n",
           table, early, TILE, shape_value(), object, *unity, forced, threads, cbrt(27.0 * argc));
}
