/* Response files, for commands whose inputs are too many for one shell line. */
#ifndef CUBUILD_EMIT_RESPONSE_H
#define CUBUILD_EMIT_RESPONSE_H

#include "graph/graph.h"

bool response_is_needed(const Graph *graph, const Action *action);
/* Writes the action's inputs to a file that is named after them. Returns the argument that stands
 * for them, or NULL on failure. */
const char *response_write(Arena *arena, const Graph *graph, const Action *action, Error *err);

#endif
