/* The built-in runner: brings a graph's files up to date, with all stages in one pool. */
#ifndef CUBUILD_BUILD_RUNNER_H
#define CUBUILD_BUILD_RUNNER_H

#include "graph/graph.h"
#include "pool/pool.h"

typedef struct {
    PoolOptions pool;
    bool keep_going, dry_run, verbose, explain, no_cache;
    int lock; /* the build folder's */
} RunOptions;

/* One of several graphs with the same root. */
typedef struct {
    const Graph *graph;
    FileIds goals;
    const char *name; /* shown before each of its actions, or NULL */
    int lock;         /* its build folder's */

    const char *first_failure; /* "CUDA src/a.cu failed", or NULL */
    bool unfinished;           /* some goal is not up to date, and this was no dry run */
} Build;

typedef VEC(Build) Builds;

/* Makes the graph's root the current folder. Reports everything itself, and returns the exit
 * status, or dies by the signal that interrupted it. */
int runner_build(Arena *arena, const Graph *graph, FileIds goals, const RunOptions *options);
/* The same for several at once, each with its own journal. A failure stops only its own build.
 * There must be at least one. */
int runner_build_all(Arena *arena, Builds builds, const RunOptions *options);

#endif
