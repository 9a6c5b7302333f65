#include "pool/pool.h"

/* How often to ask for a lock that another process holds. */
enum { RETRY_MILLISECONDS = 10 };

struct Task {
    Pool *pool;
    Arena *arena;
    Command command;
    int64_t priority;
    ProcessDone *done;
    void *context;
    Slot slot;
    Task *next;
};

struct Pool {
    Loop *loop;
    Slots slots;
    Task *queue; /* by falling priority, then in order of arrival */
    bool stopped;
};

static void on_interrupt(void *pool) {
    pool_stop(pool);
}

Pool *pool_new(Arena *arena, Slots slots) {
    Pool *pool = ARENA_NEW(arena, Pool);
    *pool = (Pool){.loop = loop_new(), .slots = slots};
    loop_catch_signals(pool->loop, on_interrupt, pool);
    return pool;
}

void pool_free(Pool *pool) {
    loop_free(pool->loop);
}

int pool_limit(const Pool *pool) {
    return pool->slots.limit;
}

int pool_running(const Pool *pool) {
    return pool->slots.used;
}

int pool_signal(const Pool *pool) {
    return loop_signal(pool->loop);
}

Task *pool_submit(Pool *pool, Arena *arena, Command command, int64_t priority, ProcessDone *done,
                  void *context) {
    Task **place = &pool->queue;
    while (*place && (*place)->priority >= priority)
        place = &(*place)->next;
    Task *task = ARENA_NEW(arena, Task);
    *task = (Task){pool, arena, command, priority, done, context, .next = *place};
    *place = task;
    return task;
}

bool pool_withdraw(Pool *pool, Task *task) {
    for (Task **place = &pool->queue; *place; place = &(*place)->next) {
        if (*place == task) {
            *place = task->next;
            return true;
        }
    }
    return false;
}

void pool_stop(Pool *pool) {
    pool->stopped = true;
}

static void cancel(Task *task) {
    task->done(task->context, &(Outcome){STATUS_CANCELLED, {"", 0}, {"", 0}, 0});
}

static void on_done(void *context, const Outcome *outcome) {
    Task *task = context;
    slots_release(&task->pool->slots, task->slot);
    if (pool_signal(task->pool))
        cancel(task);
    else
        task->done(task->context, outcome);
}

static void on_wake(void *unused) {
    (void)unused;
}

bool pool_step(Pool *pool, bool wait) {
    bool had_task = pool->queue || pool->slots.used;
    while (pool->queue && (pool->stopped || slots_try_acquire(&pool->slots, &pool->queue->slot))) {
        Task *task = pool->queue;
        pool->queue = task->next;
        if (pool->stopped)
            cancel(task);
        else
            loop_spawn(pool->loop, task->arena, &task->command, on_done, task);
    }
    if (pool->queue && pool->slots.used < pool->slots.limit) {
        int fd = pool->slots.server.fd;
        loop_wake_on(pool->loop, fd, fd < 0 ? RETRY_MILLISECONDS : 1000, on_wake, NULL);
    } else {
        loop_cancel_wake(pool->loop);
    }
    loop_step(pool->loop, wait && (pool->queue || pool->slots.used));
    return had_task;
}
