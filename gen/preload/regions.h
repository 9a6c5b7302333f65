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
/* For a forked child, which is going to write to most of its pages. Copying them at once, into huge
 * pages, is cheaper than a fault for each. Does nothing before Linux 6.1. */
void regions_copy_now(const Regions *regions);

#endif
