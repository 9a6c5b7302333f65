/* Helpers for `run` and `show`, which must build something before they do their own work. */
#ifndef CUBUILD_CLI_PREBUILD_H
#define CUBUILD_CLI_PREBUILD_H

#include "cli/options.h"
#include "graph/graph.h"

typedef VEC(const Action *) Actions;

/* The CUDA compiles that go into `files`. */
Actions prebuild_compiles(Arena *arena, const Graph *graph, FileIds files);
/* Whether the command has one of the space-separated `flags`. */
bool prebuild_has_flag(const Graph *graph, const Action *action, const char *flags);
/* Looks beside the project's nvcc, and then in PATH. NULL when it is in neither. */
const char *prebuild_find_tool(Arena *arena, const Graph *graph, const char *name);

/* Builds `goals` as cli_run_goals does, but sends the build's messages to standard error, and
 * restores the current folder afterwards. */
int prebuild_goals(Arena *arena, const Options *options, const Graph *graph, FileIds goals,
                   int lock);

#endif
