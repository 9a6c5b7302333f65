/* What this process may use of the machine, under its affinity and its cgroups (v1 or v2).
 * `root` is "" for this machine, or a folder that holds a copy of /proc and /sys. */
#ifndef CUBUILD_OS_MACHINE_H
#define CUBUILD_OS_MACHINE_H

#include "base/str.h"

typedef struct {
    uint64_t total;     /* 0 when it cannot be told */
    uint64_t available; /* free now, or held only by file caches */
} Memory;

/* A quota of part of a core is rounded up. */
int machine_cores(const char *root);
Memory machine_memory(const char *root);

#endif
