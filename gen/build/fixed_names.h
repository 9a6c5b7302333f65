/* The runner's use of fixed names for folders (deps/fixed_folders.h). Only jobs and the cache see
 * them: the journal, the record and the user get real paths, which mean the same to the next build.
 */
#ifndef CUBUILD_BUILD_FIXED_NAMES_H
#define CUBUILD_BUILD_FIXED_NAMES_H

#include "engine/job_result.h"
#include "graph/graph.h"

/* Names the folders of all the graph's compiles at once, so that no command depends on which came
 * before it. A folder that holds the project keeps its name, since paths there are made relative.
 */
void fixed_names_give(FixedFolders *fixed, Arena *arena, const Graph *graph);
/* A copy with real paths in its inputs and messages. */
JobResult fixed_names_undo(const FixedFolders *fixed, Arena *arena, const JobResult *result);

#endif
