/* Runs commands as slots allow, the most urgent first. Nothing holds a slot while it waits. */
#ifndef CUBUILD_POOL_POOL_H
#define CUBUILD_POOL_POOL_H

#include "os/loop.h"
#include "pool/slots.h"

typedef struct Pool Pool;
typedef struct Task Task;

/* The status of a task that was dropped or killed because the pool stopped. */
enum { STATUS_CANCELLED = -1 };

/* The pool stops by itself on a signal. */
Pool *pool_new(Arena *arena, Slots slots);
void pool_free(Pool *pool);
int pool_limit(const Pool *pool);
int pool_running(const Pool *pool);
/* The signal that stopped it, or 0. */
int pool_signal(const Pool *pool);

/* Queues a command. `priority` is the time from its start to the end of the build. `done` is called
 * once, from pool_step. The task and its output live in `arena`, which `done` may free. */
Task *pool_submit(Pool *pool, Arena *arena, Command command, int64_t priority, ProcessDone *done,
                  void *context);
/* Drops the task if it has not started. Then `done` is never called, and this returns true. */
bool pool_withdraw(Pool *pool, Task *task);
/* Starts nothing more. What is running may finish. */
void pool_stop(Pool *pool);

/* Starts what it can and handles what has happened, waiting for that if `wait`. Returns false when
 * it had no task. */
bool pool_step(Pool *pool, bool wait);

#endif
