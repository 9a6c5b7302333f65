/* What configuring looked at. The graph is good for as long as all of it looks the same. */
#ifndef CUBUILD_GRAPH_WATCH_H
#define CUBUILD_GRAPH_WATCH_H

#include "graph/graph.h"

/* Call before reading the file, or after writing it. The file may be absent. */
void watch_file(Graph *graph, const char *path);
/* Expands the glob (see os/glob.h) and watches its result. */
Strs watch_glob(Graph *graph, const char *folder, const char *pattern);
/* Returns the value, or NULL when it is unset or empty. */
const char *watch_env(Graph *graph, const char *name);

/* What the watch of a glob keeps of its matches. */
Digest watch_see_files(Strs files);
/* The first watch that no longer holds, or NULL. */
const Watch *watch_first_changed(const Graph *graph);

#endif
