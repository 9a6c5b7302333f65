/* The graph's saved form. It is derived from the description, so a file of another version is
 * simply made again. */
#ifndef CUBUILD_GRAPH_SAVED_H
#define CUBUILD_GRAPH_SAVED_H

#include "graph/graph.h"

bool graph_save(const Graph *graph, const char *path, Error *err);
/* NULL when the file is missing, damaged or of another version. */
Graph *graph_load(Arena *arena, const char *path);

#endif
