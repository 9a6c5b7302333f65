/* Runs a task from where its headers end (docs/held.md). Such a task needs this machine's slots and
 * memory like any other, so the local executor starts it. In place of the task's command it starts
 * a helper (gen/resume), which resumes the tool or runs it afresh, and leaves a report. */
#ifndef CUBUILD_POOL_EXECUTORS_RESUME_H
#define CUBUILD_POOL_EXECUTORS_RESUME_H

#include "os/holders.h"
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
    int pid; /* of the process that is doing the work now, or 0 */
    bool is_final;
    int64_t cpu; /* of processes that the helper did not wait for */
    uint64_t peak_memory;
    Resumption resumption;
} ResumeReport;

/* For the helper. */
bool resume_read_order(Arena *arena, const char *path, ResumeOrder *order);
void resume_write_report(const ResumeOrder *order, const ResumeReport *report);
/* Runs a command to its end, and meanwhile reports it as the process that does the work. */
Outcome resume_run_tool(Arena *arena, const ResumeOrder *order, const Command *command);

/* For the local executor. */

/* Makes `command` that of the helper. False if the task must run as it is. */
bool resume_wrap(const Task *task, bool may_hold, Command *command);
/* The process that does the task's work, or 0. */
int resume_compile_pid(const Task *task);
/* Completes the helper's outcome from its report. False if the helper did not do its work. */
bool resume_take_report(const Task *task, Outcome *outcome);
/* Dismisses holders until `wanted` more bytes fit in the budget, or none is left. Returns the
 * bytes that new holders may have then. */
uint64_t resume_make_room(Budget *budget, uint64_t wanted);

/* Keeps those of the ready holders that fit, the most recently used first, and returns the room
 * that is left. `free` is what the budget would have without any. Together they may have half of
 * `limit`. */
uint64_t resume_choose_dismissals(Holders holders, uint64_t free, uint64_t limit, bool *dismissed);

#endif
