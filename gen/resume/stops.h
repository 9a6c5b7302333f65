/* Where a preprocessor can be held, and whether to do so. This decides from facts alone. A stop
 * that has been chosen wrongly costs time, and changes no result. */
#ifndef CUBUILD_RESUME_STOPS_H
#define CUBUILD_RESUME_STOPS_H

#include "resume/choice.h"

typedef struct {
    size_t size;        /* of the source's first lines that lead there; 0 in the forced includes */
    Digest digest;      /* of those lines */
    const char *header; /* the preprocessor stops before it opens this */
    unsigned permille;  /* of the output that has been written by then */
} Stop;
typedef VEC(Stop) Stops;

/* One for the forced includes, and one for each of the source's own that brings in a new header. */
Stops stops_find(Arena *arena, Bytes source, Bytes output);
/* As the notes of a sighting. */
Bytes stops_encode(Arena *arena, Stops stops);

/* The stop for a new holder, or one without a header. `facts->ready` is 0 if no holder fits, and
 * otherwise one more than the size of its lines. A sighting that shares all the cuts is of an equal
 * source. */
Stop stops_choose(Arena *arena, const ChoiceFacts *facts, Bytes source);

/* Whether a source's last line is continued, or is a continuation without a newline. gcc warns of
 * both, but only at the very end of a file. */
bool stops_ends_continued(Bytes source);

#endif
