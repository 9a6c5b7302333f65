/* The pool queues commands, and starts the most urgent ones as slots and memory allow. A queued
 * command holds neither. The commands run in executors, which executor.h describes. */
#ifndef CUBUILD_POOL_POOL_H
#define CUBUILD_POOL_POOL_H

#include "base/digest.h"
#include "base/error.h"
#include "os/loop.h"

typedef struct Pool Pool;
typedef struct Task Task;
typedef struct Requirements Requirements;

/* The status of a task that was dropped or killed by pool_cancel or because the pool stopped. */
enum { STATUS_CANCELLED = -1 };

/* The command-line options. An environment variable stands in for each that is 0 or NULL. */
typedef struct {
    bool launcher;
    int jobs;
    uint64_t max_memory;
    const char *executor, *partition, *account;
    int slurm_cpus;
    const char *state_folder; /* of the build folder; NULL for a launcher */
} PoolOptions;

/* A task that runs here holds one slot for each of its threads, up to the limit. */
typedef struct {
    int count; /* that its command asks for; 0 means one */
    /* A task that can use idle slots has these two instead. The pool may then add `option` to its
     * command, with a number joined to it, and the outcome's `threads` says so. */
    const char *option;
    int (*count_useful)(const Requirements *requirements); /* asked only when slots are idle */
} Threads;

typedef enum {
    RESUME_NEVER,
    RESUME_PREPROCESSOR, /* the tool is gcc, and writes the text from `source` */
    RESUME_HELD,         /* the tool reads its text once, from start to end, with fopen and getc */
    RESUME_PRECOMPILED   /* the tool is gcc, and writes assembly code */
} ResumeKind;

/* How a task can go on from a beginning of its text that was parsed before (executors/resume.h). */
typedef struct {
    ResumeKind kind;
    const char *text; /* a whole argument, in the folder of the task's intermediate files */
    /* For a held tool, its only other input, or NULL. For gcc, a depfile of the text. */
    const char *side_file;
    const char *source;
    Digest tools;   /* all but its command and its files that decides what it does */
    bool is_forced; /* resume whether or not it pays */
    /* These are for a held tool. The lists are for str_among. */
    const char *source_options; /* the options whose values differ between sources */
    const char *variables;      /* those that it reads, besides the command's own */
    const char *rejection;      /* what it prints when it has found errors in the code */
    const char *breakdown;      /* what it prints as well if the cause may lie elsewhere */
    const char *obstacle;       /* for the statistics: why the kind is RESUME_NEVER, or NULL */
} Resumable;

struct Requirements {
    int64_t priority;    /* the time from the task's start to the end of the build */
    int64_t nanoseconds; /* how long the task is expected to take, or 0 */
    /* The expected peak memory. It is 0 for a user's own command, which never waits for memory and
     * never runs twice, because it may have side effects or be another build. */
    uint64_t memory;
    bool heavy;           /* the task is worth sending to another machine */
    Strs inputs, outputs; /* the files that it names; the outputs are removed before a retry */
    /* The rest is for heavy tasks. The other machine's files must equal ours, as must `inputs`. */
    const char *label;
    Strs tools; /* the parts of the toolkit that the task uses, besides its program */
    Strs found; /* other files that the task reads or looks for */
    Strs dated; /* files whose size and mtime the task records */
    Threads threads;
    Resumable resumable;
};

/* Returns NULL when an option or a variable is wrong. The pool stops by itself on a signal. */
Pool *pool_open(Arena *arena, const PoolOptions *options, Error *err);
void pool_free(Pool *pool);
/* How many tasks can run at once, and how many do. Both count those on other machines too. */
int pool_limit(const Pool *pool);
int pool_running(const Pool *pool);
/* The local slots that neither run a task nor are spoken for by a queued one, as far as this
 * process can tell. */
int pool_idle(const Pool *pool);
/* How many jobs a caller should keep open, so that the pool has tasks to choose from. */
size_t pool_width(const Pool *pool);
/* The signal that stopped the pool, or 0. */
int pool_signal(const Pool *pool);
/* Where intermediate files must go for other machines to see them. NULL when all tasks run here. */
const char *pool_shared_folder(const Pool *pool);
Loop *pool_loop(const Pool *pool);
/* Adds `change` to the number of other operations on the loop that pool_step must wait for. */
void pool_hold(Pool *pool, int change);

/* Queues a command. `done` is called once, from pool_step. The task and its output live in `arena`,
 * which `done` may free. */
Task *pool_submit(Pool *pool, Arena *arena, Command command, Requirements requirements,
                  ProcessDone *done, void *context);
/* Drops the task if it has not started. Then `done` is never called, and this returns true. */
bool pool_withdraw(Pool *pool, Task *task);
/* Drops a queued task, or kills one that runs here, with its descendants. One that runs elsewhere
 * runs to its end. Either way pool_step then calls `done` with STATUS_CANCELLED, and nothing is
 * retried. This does nothing to a task whose `done` has been called. */
void pool_cancel(Pool *pool, Task *task);
/* Whether the task runs or has run. False while it is queued, even for another attempt. */
bool pool_has_started(const Pool *pool, const Task *task);
/* Makes the pool cancel tasks instead of starting them. Running tasks may finish. */
void pool_stop(Pool *pool);

/* Makes the next pool_step return within this time, even if nothing has ended. */
void pool_poll_within(Pool *pool, int milliseconds);
/* Starts the tasks that can start, and calls no `done`. */
void pool_start_tasks(Pool *pool);
/* Starts the tasks that can start, and handles the events that have happened. With `wait`, it first
 * waits for an event. Returns false when the pool had no task and nothing held it. */
bool pool_step(Pool *pool, bool wait);

#endif
