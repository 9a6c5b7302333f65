/* CUBUILD_VERIFY: compares what a job reused with the output of fresh compiles. */
#ifndef CUBUILD_ENGINE_VERIFY_H
#define CUBUILD_ENGINE_VERIFY_H

#include "engine/job_result.h"
#include "plan/ladder.h"

/* Start with only `arena` set. */
typedef struct {
    Arena *arena;
    CheckFacts facts;
    JobResult fresh; /* the status, messages and output of the latest compile */
} Verification;

/* Whether `result` needs another fresh compile. Otherwise this has counted the verdict in `stats`,
 * and has made the result a failure unless its output can be used. */
bool verify_needs_compile(Verification *verification, JobResult *result, const Trace *trace,
                          Stats *stats);
void verify_take_compile(Verification *verification, const JobResult *fresh, const Trace *trace);

#endif
