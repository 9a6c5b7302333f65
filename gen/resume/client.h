/* Asks a holder (gen/preload) to fork for a compile, and starts that holder if need be. */
#ifndef CUBUILD_RESUME_CLIENT_H
#define CUBUILD_RESUME_CLIENT_H

#include "os/preload.h"
#include "resume/attempt.h"
#include "resume/disguise.h"

/* A text in pieces, some of which may be empty. */
typedef struct {
    Bytes pieces[3];
} Pieces;

typedef struct {
    const char *name; /* the holder's */
    const Disguise *disguise;
    Pieces text; /* for the compile */

    /* The rest is for a holder that is still to be started. */
    bool is_new;
    bool is_own; /* it serves only this source */
    Library library;
    Strs variables; /* for the library */
    Pieces beginning;
} Errand;

/* The family of a command whose tool is to be held. Sets `obstacle` if it cannot be. */
Digest client_family(Arena *arena, const ResumeOrder *order, Library library,
                     const char **obstacle);
/* A holder's name is FAMILY-BEGINNING-DIGEST, where the digest covers all that it has seen. */
const char *client_name(const Attempt *attempt, size_t beginning, Digest seen);
size_t client_beginning_in(const char *name);
/* Without an obstacle the compile has exited, whatever its status. */
Resumed client_run(const Attempt *attempt, const Errand *errand);

#endif
