/* An executor runs the pool's tasks somewhere. The pool asks each executor in turn whether it wants
 * a task, and queues the task for the first that does. The local executor comes last and takes all
 * the rest. Any other executor may give a task back.
 *
 * A new executor is one file in executors/ and one line in EXECUTORS below. */
#ifndef CUBUILD_POOL_EXECUTOR_H
#define CUBUILD_POOL_EXECUTOR_H

#include "pool/pool.h"

struct Task {
    Arena *arena; /* the outcome's output goes here */
    Command command;
    Requirements requirements; /* an executor that gives the task back may raise the memory */
    size_t id;                 /* how many tasks were submitted before it */
    bool jumps;                /* it is offered ahead of a more urgent task that lacks memory */
    /* The idle slots that it is offered besides its own. The local executor lowers this to the
     * number that it took. It is 0 for every other executor. */
    int spare;
};

/* The slots that the task's own command asks for, where there are `limit` in all. */
int task_slots(const Task *task, int limit);
/* These two take account of the task's spare slots. */
uint64_t task_memory(const Task *task);
Command task_command(const Task *task);

/* Why a task cannot start yet. */
typedef enum { LACKS_NOTHING, LACKS_SLOT, LACKS_MEMORY, LACKS_SLURM_CPU, LACK_COUNT } Lack;

/* How one attempt at a task ended. */
typedef struct {
    Task *task;
    enum {
        RESULT_RAN,     /* the command has ended, and `outcome` says how */
        RESULT_RETRY,   /* the task is given back, and this executor may get it again */
        RESULT_DECLINED /* the task is given back, and must go to another executor */
    } kind;
    Outcome outcome;
    uint64_t evicted_at; /* if the executor killed the command to free memory, how much it had */
} Result;

typedef struct {
    int slots;
    uint64_t memory;           /* the limit, if try_start can answer LACKS_MEMORY */
    const char *shared_folder; /* where intermediate files must go, or NULL for anywhere */
} Capacity;

/* The pool's state after it has started all that it can. */
typedef struct {
    bool block;       /* wait until something happens */
    bool has_tasks;   /* some are queued or running */
    bool stalled;     /* none is running */
    bool stopped;     /* none will start again, so none should be evicted */
    Lack lack;        /* what the queued tasks wait for; the local executor's answer counts first */
    int milliseconds; /* the time within which the wait must end, or INT_MAX */
} Wait;

/* An executor embeds this as its first member. Only `wait` and `close` may block. */
typedef struct Executor Executor;
struct Executor {
    Lack (*try_start)(Executor *executor, Task *task);
    /* Takes the result of one attempt that has ended. Returns false when there is none. */
    bool (*poll)(Executor *executor, Result *result);
    Capacity (*capacity)(const Executor *executor);
    /* Frees what the executor holds. All but the local one are also closed early on a signal. They
     * then end their tasks, which `poll` gives back. */
    void (*close)(Executor *executor);

    /* These are for every executor but the local one. */
    bool (*wants)(const Executor *executor, const Task *task);
    /* Optional. The pool calls it before it starts tasks. Returns true if the answers of `wants`
     * may have changed. */
    bool (*update)(Executor *executor, bool has_queued_tasks);
    int poll_milliseconds; /* the longest pause between polls; 0 if the end of a child is enough */

    /* These are only for the local one, which owns the event loop and so the passing of time. */
    void (*wait)(Executor *executor, const Wait *wait);
    Loop *(*loop)(Executor *executor);
    /* Ends a task early, if it still runs here. `poll` reports it as usual. */
    void (*kill)(Executor *executor, const Task *task);
    /* How many slots could be taken now. */
    int (*free_slots)(Executor *executor);
};

/* Every executor is opened, and `chosen` says whether --executor names it. One that takes no part
 * in this build leaves `opened` at NULL. Returns false when an option or a variable is wrong. */
typedef bool ExecutorOpen(Arena *arena, const PoolOptions *options, bool chosen, Executor **opened,
                          Error *err);

/* The executors, in the order in which the pool asks them. X(name) stands for name_open. */
#define EXECUTORS(X)                                                                               \
    X(slurm)                                                                                       \
    X(local)

#define EXECUTOR_DECLARE(name) ExecutorOpen name##_open;
EXECUTORS(EXECUTOR_DECLARE)

/* Makes a pool of these executors, the last of which plays the part of the local one. */
Pool *pool_new(Arena *arena, Executor *const *executors, size_t count);
/* Stops the pool because of a signal. Running tasks are then reported as cancelled too. */
void pool_interrupt(Pool *pool, int signal);
/* Whether a command was killed by SIGKILL, or reported that an allocation failed. */
bool outcome_lacked_memory(const Outcome *outcome);

#endif
