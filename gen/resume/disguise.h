/* A tool's command as its holder gets it: with a placeholder (preload/library.h) for each name
 * that differs between the compiles which it is to serve. */
#ifndef CUBUILD_RESUME_DISGUISE_H
#define CUBUILD_RESUME_DISGUISE_H

#include "pool/executors/resume.h"

typedef struct {
    Strs argv, env;   /* `env` is the holder's whole environment */
    Bytes first_line; /* of the text */
    Bytes side;       /* the content of the side file if the holder may read it, or nothing */
    Strs values;      /* for the placeholders, by number */
    Strs files;       /* the intermediate files that the command names, but for the text */
    Digest digest;    /* of what the holder sees besides the body of the text */
    bool fits;        /* false if some name cannot be hidden */
} Disguise;

/* Intermediate files are always hidden. With `hides_source` the names of the source are too, and
 * the holder stops before it opens the side file. A preprocessor has no `first_line`. */
Disguise disguise_make(Arena *arena, const ResumeOrder *order, Bytes first_line, bool hides_source);
/* Equal for all commands that can get the same disguise. */
Digest disguise_family(Arena *arena, const ResumeOrder *order);
/* Whether a compile has written something that only its holder should know. */
bool disguise_shows(Bytes output);

#endif
