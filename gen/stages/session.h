/* What all the jobs of one process share. */
#ifndef CUBUILD_STAGES_SESSION_H
#define CUBUILD_STAGES_SESSION_H

#include "cache/inputs.h"
#include "os/scratch.h"
#include "pool/pool.h"
#include "stages/place.h"

typedef enum { PROBE_WHEN_IT_PAYS, PROBE_ALWAYS, PROBE_NEVER } ProbePolicy;

typedef struct {
    Arena *arena;
    Pool *pool;
    Cache *cache; /* NULL when it is off */
    Place place;
    bool verify;
    ProbePolicy probe;
    Digest environment; /* of the variables that steer the compilers */
    int keep_open;      /* see Command; for commands that write an output in place */

    Digests digests;
    Map scans;     /* Scan by the digest of a file */
    Map compilers; /* for compiler_ask */
    Map running;   /* the Step that is making each key */
    Scratch scratch;
    unsigned folders_made;
} Session;

/* Reads the CUBUILD_* variables. `base` may be NULL. Returns NULL when a variable is wrong. */
Session *session_open(Arena *arena, const PoolOptions *pool, const char *base, bool no_cache,
                      Error *err);
/* Removes the temporary files, and saves the cache's statistics. */
void session_close(Session *session);
/* A new empty folder, or NULL. */
const char *session_folder(Session *session, Arena *arena, Error *err);

/* The value of Session.environment, for a check that needs no session. */
Digest session_environment(void);

#endif
