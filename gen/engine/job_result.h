/* How a job ended, and what the user and the statistics are told of that. */
#ifndef CUBUILD_ENGINE_JOB_RESULT_H
#define CUBUILD_ENGINE_JOB_RESULT_H

#include "engine/timeline.h"
#include "plan/driver.h"
#include "store/records.h"

typedef struct {
    int status; /* the compiler's, or STATUS_CANCELLED */
    Invocation invocation;
    Messages messages;
    Bytes output;         /* unset when the command wrote its output by itself */
    const char *unstaged; /* see Plan */
    const char *caveat;
    const char *declined; /* why it was not cached, or NULL */
    bool passed_back;     /* nothing ran, and the caller is to run the command as it is */
    Rung rung;
    Timeline timeline;
    int64_t saved;       /* the recorded time of all that was reused */
    int64_t nanoseconds; /* of all its stages, run or reused */
    Inputs inputs;
    int64_t since;           /* the file time before `inputs` were looked at */
    const char *untraceable; /* why `inputs` may be incomplete, or NULL */
} JobResult;

/* Each keeps the messages in the order of their stages. Ours come last. */
void job_result_add_messages(Arena *arena, JobResult *result, Messages messages);
void job_result_fail(Arena *arena, JobResult *result, const Error *err);
/* Tells the user why a command was not staged, once for each compiler, reason and cache. */
void job_result_note_unstaged(Arena *arena, JobResult *result, const char *compiler,
                              const Cache *cache);
void job_result_count(const JobResult *result, Arena *arena, Stats *stats);

#endif
