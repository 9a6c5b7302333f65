/* The real pool over a fake executor and a fake clock. No process starts and nothing sleeps.
 *
 * A pool_step that starts no task moves the clock to the end of the next task, and calls that
 * task's `done`, or only as far as pool_poll_within allows. Until pool_free, clock_now gives this
 * clock's time. */
#ifndef CUBUILD_TESTS_FAKE_POOL_H
#define CUBUILD_TESTS_FAKE_POOL_H

#include "pool/executor.h"

/* Called when a task starts, with the task's arena. It fills in `status`, `out`, `err` and
 * `usage.cpu`, which is also the task's length. They start as success, no output and 1 ms. */
typedef void FakeRun(void *context, Arena *arena, const Command *command, Outcome *outcome);

/* For a FakeRun: the task writes this file as it ends, unless it is killed. It can have one such
 * file, and both strings must last until then. */
void fake_write_at_end(const char *path, const char *content);

Pool *fake_pool_open(Arena *arena, int slots, FakeRun *run, void *context);

/* The local executor of such a pool, with a memory limit, for use with pool_new. It evicts a task
 * for which `run` reports SIGKILL and a `usage.peak_memory` above the task's reservation. */
Executor *fake_executor_new(Arena *arena, int slots, uint64_t memory, FakeRun *run, void *context);

#endif
