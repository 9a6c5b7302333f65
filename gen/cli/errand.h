/* For commands that build something on the way to their own work. */
#ifndef CUBUILD_CLI_ERRAND_H
#define CUBUILD_CLI_ERRAND_H

#include "cli/options.h"
#include "graph/graph.h"

typedef VEC(const Action *) Actions;

/* NULL when there is no such target. */
const Target *errand_target(const Graph *graph, const char *name);
/* The CUDA compiles that go into `files`. */
Actions errand_compiles(Arena *arena, const Graph *graph, FileIds files);
/* Whether the command has one of the space-separated `flags`. */
bool errand_has_flag(const Graph *graph, const Action *action, const char *flags);
/* Looks beside the project's nvcc, and then in PATH. NULL when it is in neither. */
const char *errand_find_tool(Arena *arena, const Graph *graph, const char *name);

/* cli_run_goals that leaves standard output and the current folder to the caller: the build's
 * messages go to standard error. */
int errand_build(Arena *arena, const Options *options, const Graph *graph, FileIds goals, int lock);

#endif
