/* Build files for other tools, written into the build folder. */
#ifndef CUBUILD_EMIT_EMIT_H
#define CUBUILD_EMIT_EMIT_H

#include "graph/graph.h"

typedef struct {
    Arena *arena;
    Graph *graph;
    const char *program; /* cubuild's own path */
    bool standalone;     /* never run `program` */
} Emit;

bool emit_ninja(const Emit *emit, Error *err);
bool emit_make(const Emit *emit, Error *err);
/* CMake wants targets, which the graph no longer knows. `project` comes from rules/cmake/. */
bool emit_cmake(const Emit *emit, Bytes project, Error *err);

/* The comment that starts an emitted file, and marks it as ours. */
Buf emit_begin(const Emit *emit, const char *format);
/* Fails when the build folder has a file of this name without that mark. Leaves the file untouched
 * when it has this text already. */
bool emit_write(const Emit *emit, const char *name, const Buf *text, Error *err);

#endif
