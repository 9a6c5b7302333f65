/* What a build took the disk to hold. Its result is current for as long as all of that is so. */
#ifndef CUBUILD_BUILD_PREMISES_H
#define CUBUILD_BUILD_PREMISES_H

#include "base/codec.h"
#include "base/map.h"
#include "store/inputs.h"

typedef enum {
    PREMISE_CONTENT,  /* a file's stamp. Of a folder, it says only that one is there. */
    PREMISE_PRESENCE, /* whether a file, a folder or nothing is there */
    PREMISE_GLOB,     /* the files that match */
    PREMISE_KIND_COUNT
} PremiseKind;

typedef struct {
    PremiseKind kind;
    const char *path;    /* absolute; for a glob, the folder in which it starts */
    const char *pattern; /* of a glob; otherwise "" */
    Digest seen;
} Premise;

/* Start with only `arena` set. */
typedef struct {
    Arena *arena;
    VEC(Premise) list;
    Map places; /* in `list` */
} Premises;

Premise premise_of_content(const char *path, Stamp stamp);
Premise premise_of_presence(const char *path, InputKind kind);

/* Copies the premise, unless there is one of its kind about the same thing. */
void premises_add(Premises *premises, Premise premise);
/* The one of the same kind about the same thing, or NULL. */
const Premise *premises_find(const Premises *premises, Premise like);
void premises_put(Buf *buf, const Premises *premises);
/* Each one that is read replaces any about the same thing. */
void premises_get(Reader *reader, Premises *premises);

typedef struct {
    const Premise *changed; /* the first that no longer held, or NULL */
    Strs folders;           /* that the globs have read; they outlive the premises */
} Review;

/* Compares every premise with the disk, and brings it up to date. An editor's own files that come
 * to match a glob are no change. */
Review premises_review(Premises *premises, Arena *arena);

#endif
