/* The built-in runner: brings a graph's files up to date, with all stages in one pool. */
#ifndef CUBUILD_BUILD_RUNNER_H
#define CUBUILD_BUILD_RUNNER_H

#include "graph/graph.h"

typedef struct {
    int jobs; /* 0 for the default */
    bool keep_going, dry_run, verbose, explain, no_cache;
    int lock; /* the build folder's */
} RunOptions;

/* Makes the graph's root the current folder. Reports everything itself, and returns the exit
 * status, or dies by the signal that interrupted it. */
int runner_build(Arena *arena, const Graph *graph, FileIds goals, const RunOptions *options);
/* Removes the outputs of this graph and of earlier ones. Returns how many there were. */
size_t runner_clean(Arena *arena, const Graph *graph, bool dry_run);

#endif
