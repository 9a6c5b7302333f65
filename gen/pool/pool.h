/* Runs commands as slots and memory allow, the most urgent first. Nothing holds either while it
 * waits. */
#ifndef CUBUILD_POOL_POOL_H
#define CUBUILD_POOL_POOL_H

#include "base/error.h"
#include "os/loop.h"

typedef struct Pool Pool;
typedef struct Task Task;

/* The status of a task that was dropped or killed because the pool stopped. */
enum { STATUS_CANCELLED = -1 };

/* What was typed. The variables stand in for each that is 0 or NULL. */
typedef struct {
    bool launcher;
    int jobs;
    uint64_t max_memory;
    const char *executor, *partition, *account;
    int slurm_cpus;
    const char *state_folder; /* the build folder's; NULL for a launcher */
} PoolOptions;

typedef struct {
    int64_t priority;    /* the time from its start to the end of the build */
    int64_t nanoseconds; /* that it is expected to take, or 0 */
    /* Its expected peak. 0 for a command of the user's, which is neither held back nor run twice:
     * it may have effects, or be another build. */
    uint64_t memory;
    bool heavy;           /* worth sending to another machine */
    Strs inputs, outputs; /* files that it names; the outputs are removed before another attempt */
    /* For a heavy one. The other machine must have these and `inputs` as we have them. */
    const char *label;
    Strs tools; /* parts of the toolkit, besides its program */
    Strs found; /* other files that it reads, or looks for */
    Strs dated; /* files whose size and mtime it records */
} Demand;

/* NULL when an option or a variable is wrong. The pool stops by itself on a signal. */
Pool *pool_open(Arena *arena, const PoolOptions *options, Error *err);
void pool_free(Pool *pool);
/* Both count the steps on other machines too. */
int pool_limit(const Pool *pool);
int pool_running(const Pool *pool);
/* The signal that stopped it, or 0. */
int pool_signal(const Pool *pool);
/* Where intermediate files must go for other machines to see them. NULL when all runs here. */
const char *pool_shared_folder(const Pool *pool);
Loop *pool_loop(const Pool *pool);
/* Counts things on its loop, other than tasks, that pool_step is to wait for. */
void pool_hold(Pool *pool, int change);

/* Queues a command. `done` is called once, from pool_step. The task and its output live in `arena`,
 * which `done` may free. */
Task *pool_submit(Pool *pool, Arena *arena, Command command, Demand demand, ProcessDone *done,
                  void *context);
/* Drops the task if it has not started. Then `done` is never called, and this returns true. */
bool pool_withdraw(Pool *pool, Task *task);
/* Starts nothing more. What is running may finish. */
void pool_stop(Pool *pool);

/* Starts what it can and handles what has happened, waiting for that if `wait`. Returns false when
 * it had no task. */
bool pool_step(Pool *pool, bool wait);

#endif
