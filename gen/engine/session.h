/* What all the jobs of one process share. */
#ifndef CUBUILD_ENGINE_SESSION_H
#define CUBUILD_ENGINE_SESSION_H

#include "engine/events.h"
#include "os/scratch.h"
#include "plan/ladder.h"
#include "pool/pool.h"
#include "store/store.h"

typedef struct {
    Pool *pool;
    Store store; /* its cache is NULL when caching is off */
    Site site;
    Events *events;
    bool verify;
    ProbePolicy probe;
    enum { RESUMES_NEVER, RESUMES_WHEN_IT_PAYS, RESUMES_ALWAYS } resumes;
    int keep_open; /* see Command; for commands that write an output in place */

    size_t compiling; /* the jobs that session_admit has let through */
    bool is_polling;  /* see session_poll */
    Scratch scratch;
    unsigned folders_made;
} Session;

/* Reads the CUBUILD_* variables. `base` may be NULL. Returns NULL when a variable is wrong. */
Session *session_open(Arena *arena, const PoolOptions *options, const char *base, bool no_cache,
                      Error *err);
/* A session over given parts. `cache`, `remote` and `base` may be NULL. */
Session *session_new(Arena *arena, Pool *pool, Cache *cache, Remote *remote, const char *base);
/* Finishes the uploads, removes the temporary files, and saves the cache's statistics. */
void session_close(Session *session);

/* Starts what can start and advances the jobs, waiting for something to happen if `wait`. Returns
 * false when there was nothing to do. */
bool session_step(Session *session, bool wait);
/* Posts the event again in a moment, for a job that waits for a file or a lock. */
void session_poll(Session *session, Event *event);
/* How many jobs to keep started. Those that may not compile yet ask the remote cache meanwhile. */
size_t session_room(const Session *session);

/* Lets a job compile, or has its event wait. This keeps the jobs that were started early from
 * filling the disk with their preprocessed texts. */
bool session_admit(Session *session, Event *event);
void session_dismiss(Session *session);
/* A new empty folder, or NULL. */
const char *session_folder(Session *session, Arena *arena, Error *err);

#endif
