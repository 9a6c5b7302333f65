/* The places at which the parsing of a text can stop. Two texts that begin alike have the same
 * first cuts, wherever they come from. */
#ifndef CUBUILD_RESUME_CUTS_H
#define CUBUILD_RESUME_CUTS_H

#include "base/digest.h"
#include "deps/text.h"

typedef struct {
    size_t size;   /* of the beginning */
    size_t rest;   /* where the rest starts in the text */
    Digest digest; /* of the beginning */
} Cut;

typedef struct {
    /* Of the first line, which must be a line marker. The rest is set only if it is. */
    Bytes first_line;
    /* The text after its first line, in a form that means the same to the tool. A beginning is the
     * first part of this. */
    Bytes body;
    VEC(Cut) list;
    size_t in_headers; /* how many cuts come before the source's own code */
} Cuts;

/* For a front end, which can stop at any line. The body lacks the line markers that no code
 * follows, so it does not show how a source came to include a header. */
Cuts cuts_for_front_end(Arena *arena, Bytes text);
/* For a precompiled header, which must end between declarations. */
Cuts cuts_for_header(Arena *arena, Bytes text);

/* In that body, the generated lines before the first header are in no real file. */
#define CUTS_OPENING_MARKER "# 1 \"<source>\"\n"
bool cuts_is_in_opening(const Marker *marker);

#endif
