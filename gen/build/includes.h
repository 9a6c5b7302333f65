/* Guesses the headers of a compile that is still to come or has failed, and so has no record. It
 * follows every directive in every branch of an #if, into every folder that the command names. */
#ifndef CUBUILD_BUILD_INCLUDES_H
#define CUBUILD_BUILD_INCLUDES_H

#include "graph/graph.h"

typedef struct Includes Includes;
/* Is told each absolute path at which a header may be, before the file is read. Returns whether
 * there is a file whose directives should be followed. */
typedef bool HeaderVisit(void *context, const char *path);

Includes *includes_new(Arena *arena, const Graph *graph, HeaderVisit *visit, void *context);
/* May leave out the paths that an earlier call has told. */
void includes_follow(Includes *includes, const Action *compile);
/* Goes on from all those compiles, with the names that their macros may give to #include. */
void includes_follow_macros(Includes *includes);

#endif
