#include "fake_pool.h"

#include "os/clock.h"
#include "os/file.h"
#include "pool/budget.h"

typedef struct {
    const char *path, *content;
} LateFile;

static LateFile late_file; /* of the task that is starting */

void fake_write_at_end(const char *path, const char *content) {
    late_file = (LateFile){path, content};
}

typedef struct FakeChild {
    Result result;
    int64_t ends;
    LateFile late_file;
    struct FakeChild *next;
} FakeChild;

typedef struct {
    Executor executor;
    int slots, used;
    Budget budget;
    FakeRun *run;
    void *context;
    FakeChild *running; /* in order of ending time */
    bool started, due;  /* in this step: a task has started; the first task ends */
    Loop *loop;         /* made on demand, since a loop has a handler for SIGCHLD */
} Fake;

static Lack fake_try_start(Executor *executor, Task *task) {
    Fake *fake = (Fake *)executor;
    int slots = task_slots(task, fake->slots) + task->spare;
    if (fake->used + slots > fake->slots)
        return LACKS_SLOT;
    if (!budget_try_reserve(&fake->budget, task_memory(task)))
        return LACKS_MEMORY;
    fake->used += slots;
    fake->started = true;
    Outcome outcome = {0, {"", 0}, {"", 0}, .usage.cpu = MILLISECOND};
    Command command = task_command(task);
    late_file = (LateFile){0};
    fake->run(fake->context, task->arena, &command, &outcome);
    outcome.usage.started = clock_now();
    outcome.usage.wall = outcome.usage.cpu = outcome.usage.cpu ? outcome.usage.cpu : MILLISECOND;
    uint64_t peak = outcome.usage.peak_memory;
    bool evicted = outcome.status == STATUS_SIGNAL + 9 && peak > task_memory(task);

    FakeChild *child = ARENA_NEW(task->arena, FakeChild), **place = &fake->running;
    child->result = (Result){task, RESULT_RAN, outcome, evicted ? peak : 0};
    child->ends = clock_now() + outcome.usage.wall;
    child->late_file = late_file;
    while (*place && (*place)->ends <= child->ends)
        place = &(*place)->next;
    child->next = *place;
    *place = child;
    return LACKS_NOTHING;
}

static void fake_wait(Executor *executor, const Wait *wait) {
    Fake *fake = (Fake *)executor;
    fake->due = fake->running && !fake->started;
    fake->started = false;
    int64_t deadline = clock_now() + wait->milliseconds * MILLISECOND;
    if (fake->due && deadline < fake->running->ends) {
        fake->due = false;
        clock_freeze(deadline);
    }
    if (fake->due)
        clock_freeze(fake->running->ends);
    if (fake->loop)
        loop_step(fake->loop, wait->block && !wait->has_tasks);
}

static bool fake_poll(Executor *executor, Result *result) {
    Fake *fake = (Fake *)executor;
    if (!fake->due)
        return false;
    *result = fake->running->result;
    LateFile file = fake->running->late_file;
    if (file.path)
        file_write(file.path, bytes_of(file.content), NULL);
    fake->running = fake->running->next;
    fake->due = false;
    fake->used -= task_slots(result->task, fake->slots) + result->task->spare;
    budget_update(&fake->budget, fake->budget.reserved - task_memory(result->task), 0);
    return true;
}

static void fake_kill(Executor *executor, const Task *task) {
    Fake *fake = (Fake *)executor;
    FakeChild **place = &fake->running;
    while (*place && (*place)->result.task != task)
        place = &(*place)->next;
    FakeChild *child = *place;
    if (!child)
        return;
    *place = child->next;
    child->result.outcome.status = STATUS_SIGNAL + 9;
    child->ends = clock_now();
    child->late_file = (LateFile){0};
    child->next = fake->running;
    fake->running = child;
}

static int fake_free_slots(Executor *executor) {
    const Fake *fake = (const Fake *)executor;
    return fake->slots - fake->used;
}

static Capacity fake_capacity(const Executor *executor) {
    const Fake *fake = (const Fake *)executor;
    return (Capacity){fake->slots, .memory = fake->budget.limit};
}

static Loop *fake_loop(Executor *executor) {
    Fake *fake = (Fake *)executor;
    if (!fake->loop)
        fake->loop = loop_new();
    return fake->loop;
}

static void fake_close(Executor *executor) {
    Fake *fake = (Fake *)executor;
    if (fake->loop)
        loop_free(fake->loop);
    clock_freeze(0);
}

Executor *fake_executor_new(Arena *arena, int slots, uint64_t memory, FakeRun *run, void *context) {
    Fake *fake = ARENA_NEW(arena, Fake);
    *fake = (Fake){{fake_try_start, fake_poll, fake_capacity, fake_close, .wait = fake_wait,
                    .loop = fake_loop, .kill = fake_kill, .free_slots = fake_free_slots},
                   slots,
                   /* A budget that counts as opened never makes its lock file. */
                   .budget = {arena, memory, memory, .opened = true, .ledger.fd = -1},
                   .run = run,
                   .context = context};
    clock_freeze(clock_now());
    return &fake->executor;
}

Pool *fake_pool_open(Arena *arena, int slots, FakeRun *run, void *context) {
    Executor *executor = fake_executor_new(arena, slots, BUDGET_ALL - 1, run, context);
    return pool_new(arena, &executor, 1);
}
