/* A job takes one compiler command from its command line to its output, and reuses every cached
 * result that is known to be valid. */
#ifndef CUBUILD_ENGINE_JOB_H
#define CUBUILD_ENGINE_JOB_H

#include "engine/job_result.h"
#include "engine/session.h"

/* Is set for all that a job runs. A launcher that finds it only runs its command, since the job has
 * the slot and the cache entry already. */
#define JOB_VARIABLE "CUBUILD_IN_JOB"

/* The result is freed on return. */
typedef void JobDone(void *context, const JobResult *result);

typedef enum {
    FOR_LAUNCHER,     /* someone else's command: the depfile is as the compiler writes it */
    FOR_EMITTED_FILE, /* our command: the depfile is escaped, and its paths absolute */
    FOR_RUNNER        /* the same, and an output that came out equal is left untouched */
} Caller;

typedef struct {
    const Driver *driver;
    Strs argv; /* run in the current folder */
    Caller caller;
    bool only_plans;      /* it runs no stage, and `timeline.ran` has those that would run */
    const char *seed;     /* tells this object from every other; NULL to derive it from the paths */
    const char *known_as; /* for the seed, in place of an output that is temporary; or NULL */
    int64_t priority;     /* the time from the end of this job to the end of the build */
    JobDone *done;
    void *context;
} JobSpec;

/* Calls `done` before it returns, or from a later session_step. */
void job_start(Session *session, const JobSpec *spec);

#endif
