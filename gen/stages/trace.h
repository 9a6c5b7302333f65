/* Works out everything that a compile depended on: the files that it read, and each path where a
 * header was looked for, since a new file there would be found instead. */
#ifndef CUBUILD_STAGES_TRACE_H
#define CUBUILD_STAGES_TRACE_H

#include "stages/compiler.h"
#include "stages/session.h"

typedef struct {
    Session *session;
    Arena *arena;
    int64_t since; /* the file time before the first file was read */
    Inputs inputs;
    Map seen;        /* a place in `inputs` by path */
    Digest embedded; /* of the files that the assembler reads */
    bool uses_clock;
    const char *untraceable; /* why `inputs` may be incomplete, or NULL */
    const char *unseen_read; /* the same, if the preprocessed text would not show it either */
} Trace;

/* Adds a file's content, once. */
Input trace_content(Trace *trace, const char *path, Listed listed);
/* Adds what kind of thing is at a path, unless its content is there already. */
InputKind trace_presence(Trace *trace, const char *path);
/* Adds the compiler, and the look-ups of every listed input so far. */
void trace_lookups(Trace *trace, const Compiler *compiler, Strs forced_includes);

#endif
