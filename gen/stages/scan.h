/* What a source or header asks for besides the headers that it got, read off its text. Every branch
 * of every #if counts, so this can say too much, which costs only a few look-ups. */
#ifndef CUBUILD_STAGES_SCAN_H
#define CUBUILD_STAGES_SCAN_H

#include "base/str.h"

typedef struct {
    const char *name;
    bool quoted; /* the including file's folder is searched first */
    bool next;   /* the search goes on past the first find */
} Lookup;

typedef struct {
    VEC(Lookup) lookups;
    Strs embedded; /* files that the assembler reads */
    bool computed_include, uses_clock;
    const char *untraceable; /* why we cannot tell all that it reads, or NULL */
} Scan;

Scan scan_source(Arena *arena, Bytes text);
bool scan_names_clock(Bytes text);

#endif
