/* A keeper is a process that does nothing but outlive a worker. When it is asked to end, it ends
 * the worker and all that the worker has started, however the worker treats signals. So a keeper
 * that has a death signal (child.h) cleans up even after a parent that was killed. */
#ifndef CUBUILD_OS_KEEPER_H
#define CUBUILD_OS_KEEPER_H

#include "os/child.h"

typedef struct {
    int64_t grace;       /* the nanoseconds from the worker's SIGTERM to its SIGKILL */
    bool spares_orphans; /* what a worker that exits by itself leaves running may stay */

    Child worker;     /* as it ended */
    bool was_stopped; /* we were asked to end */
} Keeper;

/* Splits our process in two, which must have no other thread. Returns true at once in the worker,
 * and false in the keeper when the worker has ended or could not start. */
bool keeper_split(Keeper *keeper);

#endif
