/* Runs a task from where its headers end (docs/held.md). Such a task needs this machine's slots and
 * memory like any other, so the local executor starts it. In place of the task's command it starts
 * a helper (gen/resume), which resumes the tool or runs it afresh, and leaves a report. */
#ifndef CUBUILD_POOL_EXECUTORS_RESUME_H
#define CUBUILD_POOL_EXECUTORS_RESUME_H

#include "pool/budget.h"
#include "pool/executor.h"

#define RESUME_COMMAND "--resume-stage"

typedef struct {
    Command command;
    Resumable resumable;
    const char *folder; /* for the helper's own files; does not exist yet */
    bool may_hold;      /* there is memory for one more holder */
} ResumeOrder;

typedef struct {
    int pid; /* of the forked compile, while it runs */
    bool is_final;
    int64_t cpu; /* of processes that the helper did not wait for */
    uint64_t peak_memory;
    Resumption resumption;
} ResumeReport;

/* For the helper. */
bool resume_read_order(Arena *arena, const char *path, ResumeOrder *order);
void resume_write_report(const ResumeOrder *order, const ResumeReport *report);

/* For the local executor. */

/* Makes `command` that of the helper. False if the task must run as it is. */
bool resume_wrap(const Task *task, bool may_hold, Command *command);
/* The process that does the task's work and is no descendant of the helper, or 0. */
int resume_compile_pid(const Task *task);
/* Completes the helper's outcome from its report. False if the helper did not do its work. */
bool resume_take_report(const Task *task, Outcome *outcome);
/* Dismisses holders until `wanted` more bytes fit in the budget, or none is left. Returns the
 * bytes that are free then. */
uint64_t resume_make_room(Budget *budget, uint64_t wanted);

/* How many of the holders must go, the least recently used first. `free` is what the budget would
 * have left without any. Together they may have half of `limit`. */
size_t resume_count_dismissals(const uint64_t *sizes, size_t count, uint64_t free, uint64_t limit);

#endif
