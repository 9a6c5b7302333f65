/* This process's writable memory. */
#ifndef CUBUILD_PRELOAD_REGIONS_H
#define CUBUILD_PRELOAD_REGIONS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *start;
    size_t size;
} Region;

typedef struct {
    Region items[1024];
    size_t len;
} Regions;

/* False if they cannot be listed, or are too many. */
bool regions_list(Regions *regions);

#endif
