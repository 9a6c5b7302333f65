/* The queue and its policy: which task starts next, and which runs again. */
#include "os/clock.h"
#include "pool/budget.h"
#include "pool/executor.h"

#include <limits.h>
#include <unistd.h>

/* How long a slot must stay idle before a task starts again for it. Another process that waits for
 * the slot takes it sooner. */
enum { IDLE_MILLISECONDS = 100 };

/* A task, with what only the pool needs to know about it. */
typedef struct {
    Task task;
    ProcessDone *done;
    void *context;
    unsigned declined_by;   /* one bit for each lane */
    uint64_t jumped_memory; /* while it runs, its part of its lane's `jumped_memory` */
    bool started, cancelled;
    /* For a task that could use more threads than the one that it has. */
    int64_t widens_until, idle_since;
    bool is_widened; /* it was killed for that, which happens only once */
    bool restarts;   /* that attempt has not been reported yet */
} Entry;

/* An executor and the tasks that wait for it. */
typedef struct {
    Executor *executor;
    VEC(Entry *) queue;     /* the last is next: by priority, and then in order of arrival */
    int feeders;            /* running tasks that may be followed by one that can use idle slots */
    uint64_t jumped_memory; /* reserved by running tasks that jumped the queue */
} Lane;

struct Pool {
    Arena *arena;
    VEC(Lane) lanes;
    Executor *local;      /* that of the last lane */
    VEC(Entry *) dropped; /* cancelled in the queue, and not yet reported */
    VEC(Entry *) narrow;  /* running here with one thread, and young enough to start again */
    size_t submitted;
    int running, held, signal, poll_milliseconds;
    bool stopped;
};

Pool *pool_new(Arena *arena, Executor *const *executors, size_t count) {
    Pool *pool = ARENA_NEW(arena, Pool);
    pool->arena = arena;
    pool->poll_milliseconds = INT_MAX;
    for (size_t i = 0; i < count; i++) {
        pool->local = executors[i];
        VEC_PUSH(arena, &pool->lanes, (Lane){.executor = executors[i]});
    }
    return pool;
}

void pool_free(Pool *pool) {
    VEC_EACH (lane, pool->lanes)
        lane->executor->close(lane->executor);
}

int pool_limit(const Pool *pool) {
    int slots = 0;
    VEC_EACH (lane, pool->lanes)
        slots += lane->executor->capacity(lane->executor).slots;
    return slots;
}

int pool_running(const Pool *pool) {
    return pool->running;
}

int pool_idle(const Pool *pool) {
    const Lane *lane = &pool->lanes.items[pool->lanes.len - 1];
    int idle = pool->local->free_slots(pool->local),
        limit = pool->local->capacity(pool->local).slots;
    for (size_t i = 0; i < lane->queue.len && idle > 0; i++)
        idle -= task_slots(&lane->queue.items[i]->task, limit);
    return idle > 0 ? idle : 0;
}

size_t pool_width(const Pool *pool) {
    return 2 * (size_t)pool_limit(pool) + 1;
}

int pool_signal(const Pool *pool) {
    return pool->signal;
}

const char *pool_shared_folder(const Pool *pool) {
    VEC_EACH (lane, pool->lanes) {
        const char *folder = lane->executor->capacity(lane->executor).shared_folder;
        if (folder)
            return folder;
    }
    return NULL;
}

Loop *pool_loop(const Pool *pool) {
    return pool->local->loop(pool->local);
}

void pool_hold(Pool *pool, int change) {
    pool->held += change;
}

void pool_poll_within(Pool *pool, int milliseconds) {
    if (milliseconds < pool->poll_milliseconds)
        pool->poll_milliseconds = milliseconds > 0 ? milliseconds : 0;
}

void pool_stop(Pool *pool) {
    pool->stopped = true;
}

void pool_interrupt(Pool *pool, int signal) {
    pool->signal = signal;
    pool->stopped = true;
    VEC_EACH (lane, pool->lanes)
        if (lane->executor != pool->local)
            lane->executor->close(lane->executor);
}

static unsigned lane_bit(const Pool *pool, const Lane *lane) {
    return 1U << (lane - pool->lanes.items);
}

static void enqueue(Pool *pool, Entry *entry) {
    Lane *lane = pool->lanes.items;
    while (lane->executor != pool->local && (entry->declined_by & lane_bit(pool, lane) ||
                                             !lane->executor->wants(lane->executor, &entry->task)))
        lane++;
    size_t len = lane->queue.len, at = 0;
    entry->started = false;
    VEC_PUSH(pool->arena, &lane->queue, entry);
    Entry **queue = lane->queue.items;
    for (size_t end = len; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (queue[middle]->task.requirements.priority < entry->task.requirements.priority)
            at = middle + 1;
        else
            end = middle;
    }
    memmove((void *)(queue + at + 1), (void *)(queue + at), (len - at) * sizeof(Entry *));
    queue[at] = entry;
}

static Entry *dequeue(Lane *lane, size_t at) {
    Entry **queue = lane->queue.items, *entry = queue[at];
    memmove((void *)(queue + at), (void *)(queue + at + 1),
            (--lane->queue.len - at) * sizeof(Entry *));
    return entry;
}

/* Asks the executors again about every queued task. */
static void requeue_all(Pool *pool) {
    Arena *arena = arena_new();
    VEC(Entry *) entries = {0};
    VEC_EACH (lane, pool->lanes)
        while (lane->queue.len)
            VEC_PUSH(arena, &entries, dequeue(lane, lane->queue.len - 1));
    VEC_EACH (entry, entries)
        enqueue(pool, *entry);
    arena_free(arena);
}

Task *pool_submit(Pool *pool, Arena *arena, Command command, Requirements requirements,
                  ProcessDone *done, void *context) {
    Entry *entry = ARENA_NEW(arena, Entry);
    *entry =
        (Entry){{arena, command, requirements, .id = pool->submitted++}, done, .context = context};
    enqueue(pool, entry);
    return &entry->task;
}

bool pool_withdraw(Pool *pool, Task *task) {
    VEC_EACH (lane, pool->lanes) {
        for (size_t at = 0; at < lane->queue.len; at++) {
            if (&lane->queue.items[at]->task == task) {
                dequeue(lane, at);
                return true;
            }
        }
    }
    return false;
}

void pool_cancel(Pool *pool, Task *task) {
    Entry *entry = (Entry *)task;
    if (pool_withdraw(pool, task))
        VEC_PUSH(pool->arena, &pool->dropped, entry);
    else if (!entry->cancelled)
        pool->local->kill(pool->local, task);
    entry->cancelled = true;
}

bool pool_has_started(const Pool *pool, const Task *task) {
    (void)pool;
    return ((const Entry *)task)->started;
}

static bool is_feeder(const Task *task) {
    return task->requirements.heavy && !task->requirements.threads.option;
}

/* A queued task's part of the idle slots. They are divided among all the tasks that can use them
 * now or may lead to one that can, since the slowest of those decides when the build ends. */
static int share_of_idle(const Pool *pool, const Lane *lane, const Task *task) {
    const Threads *threads = &task->requirements.threads;
    int idle =
        threads->option && lane->executor == pool->local && !task->jumps ? pool_idle(pool) : 0;
    if (!idle)
        return 0;
    int others = lane->feeders;
    VEC_EACH (entry, lane->queue)
        others += &(*entry)->task != task &&
                  ((*entry)->task.requirements.threads.option || is_feeder(&(*entry)->task));
    int share = (idle + others) / (others + 1), useful = threads->count_useful(&task->requirements);
    return share < useful ? share : useful > 1 ? useful - 1 : 0;
}

/* A task never waits for the memory of threads that it can do without. */
static Lack start_with_spare(const Pool *pool, Lane *lane, Task *task) {
    Executor *executor = lane->executor;
    for (task->spare = share_of_idle(pool, lane, task); task->spare; task->spare /= 2)
        if (task_memory(task) <= executor->capacity(executor).memory &&
            !executor->try_start(executor, task))
            return LACKS_NOTHING;
    return executor->try_start(executor, task);
}

static Lack offer(Pool *pool, Lane *lane, size_t at) {
    Entry *entry = lane->queue.items[at];
    entry->task.jumps = at + 1 < lane->queue.len;
    Lack lack = start_with_spare(pool, lane, &entry->task);
    if (lack)
        return lack;
    dequeue(lane, at);
    entry->started = true;
    entry->jumped_memory = entry->task.jumps ? entry->task.requirements.memory : 0;
    lane->jumped_memory += entry->jumped_memory;
    lane->feeders += is_feeder(&entry->task);
    pool->running++;
    const Requirements *requirements = &entry->task.requirements;
    if (requirements->threads.option && !entry->task.spare && !entry->is_widened &&
        lane->executor == pool->local) {
        entry->widens_until = clock_now() + requirements->nanoseconds / 3;
        VEC_PUSH(pool->arena, &pool->narrow, entry);
    }
    return LACKS_NOTHING;
}

/* A task cannot be given a thread while it runs. With two it makes up for half of its time, so it
 * pays to start again early on. Returns false once there is nothing more to wait for. */
static bool widen_if_idle(Pool *pool, Entry *entry) {
    const Lane *lane = &pool->lanes.items[pool->lanes.len - 1];
    Task wider = entry->task;
    int64_t now = clock_now();
    if (now >= entry->widens_until || entry->cancelled || pool->stopped)
        return false;
    if (!pool_idle(pool))
        entry->idle_since = 0;
    else if (!entry->idle_since)
        entry->idle_since = now;
    if (!entry->idle_since || now < entry->idle_since + IDLE_MILLISECONDS * MILLISECOND)
        return true;
    wider.spare = share_of_idle(pool, lane, &wider);
    if (wider.spare && task_memory(&wider) <= pool->local->capacity(pool->local).memory) {
        entry->is_widened = entry->restarts = true;
        pool->local->kill(pool->local, &entry->task);
    }
    return false;
}

static void forget_narrow(Pool *pool, const Entry *entry) {
    for (size_t i = 0; i < pool->narrow.len; i++)
        if (pool->narrow.items[i] == entry)
            pool->narrow.items[i] = pool->narrow.items[--pool->narrow.len];
}

/* One task at a time, since the next must see which slots that one took. */
static void widen_tasks(Pool *pool) {
    for (size_t i = pool->narrow.len; i-- > 0;) {
        Entry *entry = pool->narrow.items[i];
        if (widen_if_idle(pool, entry))
            continue;
        forget_narrow(pool, entry);
        if (!entry->restarts)
            continue;
        VEC_EACH (other, pool->narrow)
            (*other)->idle_since = 0;
        return;
    }
}

/* Starts the most urgent task, or a smaller one while that lacks memory. The tasks that jump the
 * queue must together leave room for the most urgent, so it waits only for those that were already
 * running. */
static Lack start_next(Pool *pool, Lane *lane) {
    size_t at = lane->queue.len - 1;
    Lack lack = offer(pool, lane, at);
    if (lack != LACKS_MEMORY)
        return lack;
    uint64_t promised = lane->queue.items[at]->task.requirements.memory + lane->jumped_memory;
    uint64_t limit = lane->executor->capacity(lane->executor).memory, refused = promised;
    while (lack == LACKS_MEMORY && at-- > 0) {
        uint64_t memory = lane->queue.items[at]->task.requirements.memory;
        if (memory < refused && promised + memory <= limit) {
            lack = offer(pool, lane, at);
            refused = memory;
        }
    }
    return lack;
}

bool outcome_lacked_memory(const Outcome *outcome) {
    /* How compiler drivers report a killed child, and how tools report a failed allocation. */
    static const char *const SYMPTOMS[] = {
        "Killed signal terminated program", "unable to execute command: Killed",
        "terminated with signal 9",         "died due to signal 9",
        "virtual memory exhausted",         "out of memory allocating",
        "LLVM ERROR: out of memory",        "Catastrophic error: out of memory",
        "Memory allocation failure",        "instance of 'std::bad_alloc'"};
    for (size_t i = 0; outcome->status && i < COUNT(SYMPTOMS); i++)
        if (bytes_contain(outcome->err, SYMPTOMS[i]) || bytes_contain(outcome->out, SYMPTOMS[i]))
            return true;
    return outcome->status == STATUS_SIGNAL + 9;
}

/* The memory to reserve for another attempt, or 0 if the result is final. */
static uint64_t memory_for_retry(const Result *result) {
    uint64_t had = result->task->requirements.memory;
    if (!result->outcome.status || !had || had == BUDGET_ALL)
        return 0;
    if (result->evicted_at)
        return 2 * result->evicted_at;
    return outcome_lacked_memory(&result->outcome) ? BUDGET_ALL : 0;
}

static void cancel(Entry *entry) {
    entry->done(entry->context, &(Outcome){STATUS_CANCELLED, {"", 0}, .err = {"", 0}});
}

static void finish(Pool *pool, Lane *lane, const Result *result) {
    Entry *entry = (Entry *)result->task;
    uint64_t memory = memory_for_retry(result);
    Outcome outcome = result->outcome;
    outcome.threads = entry->task.spare ? 1 + entry->task.spare : 0;
    pool->running--;
    lane->feeders -= is_feeder(&entry->task);
    lane->jumped_memory -= entry->jumped_memory;
    forget_narrow(pool, entry);
    bool restarts = entry->restarts && outcome.status;
    entry->restarts = false;
    if (pool->signal || entry->cancelled) {
        cancel(entry);
    } else if (result->kind != RESULT_RAN) {
        entry->declined_by |= result->kind == RESULT_DECLINED ? lane_bit(pool, lane) : 0;
        enqueue(pool, entry);
    } else if (restarts || memory) {
        if (!restarts) {
            entry->task.requirements.memory = memory;
            entry->task.requirements.threads.option = NULL;
        }
        VEC_EACH (output, entry->task.requirements.outputs)
            unlink(*output);
        enqueue(pool, entry);
    } else {
        entry->done(entry->context, &outcome);
    }
}

static bool has_tasks(const Pool *pool) {
    VEC_EACH (lane, pool->lanes)
        if (lane->queue.len)
            return true;
    return pool->running > 0 || pool->dropped.len;
}

/* Returns what the first task that stays in the queue lacks. */
static Lack start_in_lane(Pool *pool, Lane *lane) {
    Lack lack = LACKS_NOTHING;
    while (lane->queue.len && !lack)
        lack = start_next(pool, lane);
    return lack;
}

void pool_start_tasks(Pool *pool) {
    VEC_EACH (lane, pool->lanes)
        if (!pool->stopped)
            start_in_lane(pool, lane);
}

bool pool_step(Pool *pool, bool wait) {
    bool was_busy = has_tasks(pool) || pool->held;
    Wait next = {.milliseconds = pool->poll_milliseconds};
    pool->poll_milliseconds = INT_MAX;
    VEC_EACH (lane, pool->lanes) {
        Executor *executor = lane->executor;
        if (!pool->stopped && executor->update && executor->update(executor, lane->queue.len > 0))
            requeue_all(pool);
        if (executor->poll_milliseconds && executor->poll_milliseconds < next.milliseconds)
            next.milliseconds = executor->poll_milliseconds;
    }
    /* After a cancellation the caller may have more to do, so this step does not block. */
    for (; pool->dropped.len; wait = false)
        cancel(pool->dropped.items[--pool->dropped.len]);
    VEC_EACH (lane, pool->lanes) {
        for (; pool->stopped && lane->queue.len; wait = false)
            cancel(dequeue(lane, lane->queue.len - 1));
        Lack lack = start_in_lane(pool, lane);
        next.lack = lack ? lack : next.lack;
    }
    widen_tasks(pool);
    if (pool->narrow.len && IDLE_MILLISECONDS < next.milliseconds)
        next.milliseconds = IDLE_MILLISECONDS;
    next.has_tasks = has_tasks(pool);
    next.stalled = !pool->running;
    next.stopped = pool->stopped;
    next.block = wait && !pool->dropped.len && (next.has_tasks || pool->held);
    pool->local->wait(pool->local, &next);
    VEC_EACH (lane, pool->lanes)
        for (Result result; lane->executor->poll(lane->executor, &result);)
            finish(pool, lane, &result);
    return was_busy;
}
