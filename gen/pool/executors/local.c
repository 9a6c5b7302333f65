/* Runs tasks as child processes, within the job slots and the memory budget.
 *
 * A task may use more memory than it reserved. Its reservation then follows what it uses. If the
 * tasks together pass the limit, the youngest one that outgrew its reservation is evicted. Held
 * compilers (resume.h) get only the memory that no task wants. */
#include "os/clock.h"
#include "os/family.h"
#include "pool/budget.h"
#include "pool/executor.h"
#include "pool/executors/resume.h"
#include "pool/slots.h"
#include "pool/stall.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* How often to ask again for a slot whose holder may have died, and for memory that others hold. */
enum { SLOT_MILLISECONDS = 200, MEMORY_MILLISECONDS = 25 };
/* How often to measure the running tasks, when memory is tight and when it is not. */
enum { TIGHT_MILLISECONDS = 100, ROOMY_MILLISECONDS = 1000, MEASURES_PER_CENSUS = 5 };

typedef struct Child Child;

typedef struct {
    Executor executor;
    Loop *loop;
    Slots slots;
    Budget budget;
    Child *running; /* the youngest first */
    Child *ended;   /* not yet polled, in the order in which they ended */
    int64_t measured_at;
    unsigned measures;
    Family census;
    Arena *census_arena;
    Stall stall;
} Local;

struct Child {
    Local *local;
    Task *task;
    VEC(Slot) slots;
    int owed; /* slots that its threads use, and that a jobserver has not given us yet */
    int pid;
    uint64_t used, most_used; /* memory as measured, with its descendants' */
    bool evicted;
    bool may_hold;
    bool must_run_again; /* without a helper, since that did not do its work */
    bool has_helper;     /* `pid` is that of the helper which may resume it */
    Outcome outcome;
    Child *next;
};

/* Tells the budget what the running tasks hold. */
static void publish(Local *local) {
    uint64_t reserved = 0, used = 0;
    for (const Child *child = local->running; child; child = child->next) {
        /* A task that has outgrown its reservation is likely to grow further. */
        uint64_t expected = task_memory(child->task);
        reserved += child->most_used > expected ? child->most_used / 4 * 5 : expected;
        used += child->used;
    }
    budget_update(&local->budget, reserved, used);
}

/* A census costs far more than a measurement, since it reads other users' processes too. */
static void take_census(Local *local) {
    int eldest = 0;
    for (const Child *child = local->running; child; child = child->next)
        if (child->pid && (!eldest || child->pid < eldest))
            eldest = child->pid;
    arena_free(local->census_arena);
    local->census_arena = arena_new();
    local->census = family_census(local->census_arena, eldest);
}

static void measure(Local *local) {
    Arena *arena = arena_new();
    if (++local->measures % MEASURES_PER_CENSUS == 0)
        take_census(local);
    for (Child *child = local->running; child; child = child->next) {
        int resumed = child->has_helper ? resume_compile_pid(child->task) : 0;
        Family family = child->task->requirements.memory
                            ? family_of(arena, local->census, resumed ? resumed : child->pid)
                            : (Family){0};
        VEC_EACH (slot, child->slots)
            slots_renew(*slot);
        child->used = 0;
        VEC_EACH (member, family)
            child->used += member->resident;
        if (child->used > child->most_used)
            child->most_used = child->used;
    }
    arena_free(arena);
    publish(local);
}

static void evict(Local *local) {
    uint64_t used = budget_total(&local->budget, LEDGER_USED);
    Child *victim = NULL;
    for (Child *child = local->running; child; child = child->next) {
        if (child->evicted)
            return;
        if (!victim && child->used > task_memory(child->task) && child->used < used)
            victim = child;
    }
    if (!victim || used <= local->budget.limit)
        return;
    victim->evicted = true;
    family_kill(victim->pid);
}

/* Measures the running tasks when that is due. Returns the milliseconds until it is due again. */
static int watch_memory(Local *local, bool may_evict) {
    bool tight = budget_total(&local->budget, LEDGER_RESERVED) > local->budget.limit / 4;
    int64_t pause = (tight ? TIGHT_MILLISECONDS : ROOMY_MILLISECONDS) * MILLISECOND;
    if (local->running && clock_now() >= local->measured_at + pause) {
        measure(local);
        if (budget_total(&local->budget, LEDGER_RESERVED) > 0)
            resume_make_room(&local->budget, 0);
        if (may_evict)
            evict(local);
        local->measured_at = clock_now();
    }
    int64_t left = local->measured_at + pause - clock_now();
    return left > 0 ? (int)(left / MILLISECOND) + 1 : (int)(pause / MILLISECOND);
}

/* Returns how many it got, which may be fewer than `count`. */
static int take_slots(Child *child, int count) {
    int taken = 0;
    for (Slot slot; taken < count && slots_try_acquire(&child->local->slots, &slot); taken++)
        VEC_PUSH(child->task->arena, &child->slots, slot);
    return taken;
}

static void release_slots(Child *child) {
    while (child->slots.len)
        slots_release(&child->local->slots, child->slots.items[--child->slots.len]);
}

/* Takes the slots that running tasks are owed. Returns false if some are still missing. */
static bool collect_owed(Local *local) {
    for (Child *child = local->running; child; child = child->next) {
        child->owed -= take_slots(child, child->owed);
        if (child->owed)
            return false;
    }
    return true;
}

static void on_ended(void *context, const Outcome *outcome) {
    Child *child = context, **place = &child->local->running;
    Local *local = child->local;
    while (*place != child)
        place = &(*place)->next;
    *place = child->next;
    for (place = &local->ended; *place;)
        place = &(*place)->next;
    *place = child;
    child->next = NULL;
    child->outcome = *outcome;
    child->must_run_again =
        child->has_helper && !resume_take_report(child->task, &child->outcome) && !child->evicted;
    /* The kernel knows only the peak of the largest process, while we measured their sum. */
    if (child->most_used > child->outcome.usage.peak_memory)
        child->outcome.usage.peak_memory = child->most_used;
    release_slots(child);
    publish(local);
}

/* A new holder keeps about as much as its task needs. This also dismisses those that are in the way
 * of the task, which has its reservation by now. */
static bool has_room_for_holder(Local *local, const Task *task) {
    if (!task_memory(task))
        return false;
    uint64_t room = resume_make_room(&local->budget, 0), wanted = task_memory(task);
    for (const Child *child = local->running; child; child = child->next)
        wanted += child->may_hold ? task_memory(child->task) : 0;
    ResumeKind kind = task->requirements.resumable.kind;
    return (kind == RESUME_HELD || kind == RESUME_PREPROCESSOR) && wanted <= room;
}

static Lack local_try_start(Executor *executor, Task *task) {
    Local *local = (Local *)executor;
    Child taker = {local, task, .next = local->running};
    int needed = task_slots(task, local->slots.limit);
    if (!collect_owed(local) || !slots_gather(&local->slots, needed) || !take_slots(&taker, needed))
        return LACKS_SLOT;
    slots_stop_gathering(&local->slots);
    taker.owed = needed - (int)taker.slots.len;
    task->spare = take_slots(&taker, task->spare);
    bool fits = budget_try_reserve(&local->budget, task_memory(task));
    if (!task->jumps)
        budget_set_waiting(&local->budget, !fits && !local->running);
    if (!fits) {
        resume_make_room(&local->budget, task_memory(task));
        release_slots(&taker);
        return LACKS_MEMORY;
    }
    Child *child = ARENA_NEW(task->arena, Child);
    *child = taker;
    Command command = task_command(task);
    child->may_hold = has_room_for_holder(local, task);
    child->has_helper = resume_wrap(task, child->may_hold, &command);
    local->running = child;
    child->pid = loop_spawn(local->loop, task->arena, &command, on_ended, child);
    return LACKS_NOTHING;
}

static bool local_poll(Executor *executor, Result *result) {
    Local *local = (Local *)executor;
    const Child *child = local->ended;
    if (!child)
        return false;
    local->ended = child->next;
    if (child->must_run_again)
        child->task->requirements.resumable.kind = RESUME_NEVER;
    *result = (Result){child->task, child->must_run_again ? RESULT_RETRY : RESULT_RAN,
                       child->outcome, .evicted_at = child->evicted ? child->most_used : 0};
    return true;
}

static void local_kill(Executor *executor, const Task *task) {
    for (const Child *child = ((Local *)executor)->running; child; child = child->next)
        if (child->task == task && child->pid)
            family_kill(child->pid);
}

static int local_free_slots(Executor *executor) {
    return slots_count_free(&((Local *)executor)->slots);
}

static Capacity local_capacity(const Executor *executor) {
    const Local *local = (const Local *)executor;
    return (Capacity){local->slots.limit, .memory = local->budget.limit};
}

/* A jobserver never stalls the pool, because each of its clients has one token of its own. */
static void explain_stall(Local *local, Lack lack) {
    int64_t now = clock_now();
    if (!stall_is_due(&local->stall, lack, now))
        return;
    bool holders_work = lack == LACKS_SLOT ? slots_are_in_use(&local->slots, STALL_QUIET_SECONDS)
                        : lack == LACKS_MEMORY
                            ? !budget_is_stuck(&local->budget, STALL_QUIET_SECONDS)
                            : true;
    Arena *arena = arena_new();
    const char *message = stall_message(arena, &local->stall, lack, holders_work, now);
    /* On a terminal, the cursor may be at the end of the runner's progress line. */
    if (message)
        fprintf(stderr, "%scubuild: %s\n", isatty(STDERR_FILENO) ? "\n" : "", message);
    arena_free(arena);
}

static void on_wake(void *unused) {
    (void)unused;
}

static void set_alarm(Local *local, const Wait *wait) {
    int fd = -1, pause = watch_memory(local, !wait->stopped), retry = pause;
    bool is_owed = !collect_owed(local);
    if (wait->lack == LACKS_MEMORY) {
        /* The pause varies, or two processes could keep refusing each other in step. */
        retry = MEMORY_MILLISECONDS + (int)(clock_now() / 1000 % MEMORY_MILLISECONDS);
    } else if (is_owed || (wait->lack == LACKS_SLOT && !local->slots.is_full)) {
        fd = slots_descriptor(&local->slots);
        retry = SLOT_MILLISECONDS;
    }
    if (wait->milliseconds < pause)
        pause = wait->milliseconds;
    loop_wake_on(local->loop, fd, retry < pause ? retry : pause, on_wake, NULL);
}

static void local_wait(Executor *executor, const Wait *wait) {
    Local *local = (Local *)executor;
    if (wait->lack != LACKS_SLOT)
        slots_stop_gathering(&local->slots);
    slots_announce(&local->slots);
    explain_stall(local, wait->stalled ? wait->lack : LACKS_NOTHING);
    if (wait->has_tasks || (wait->block && wait->milliseconds < INT_MAX))
        set_alarm(local, wait);
    else
        loop_cancel_wake(local->loop);
    loop_step(local->loop, wait->block && !local->ended);
}

static Loop *local_loop(Executor *executor) {
    return ((Local *)executor)->loop;
}

static void local_close(Executor *executor) {
    Local *local = (Local *)executor;
    loop_free(local->loop);
    slots_close(&local->slots);
    budget_close(&local->budget);
    arena_free(local->census_arena);
}

bool local_open(Arena *arena, const PoolOptions *options, bool chosen, Executor **opened,
                Error *err) {
    (void)chosen;
    Local *local = ARENA_NEW(arena, Local);
    if (!(options->launcher ? slots_for_launcher(arena, &local->slots, err)
                            : slots_for_runner(arena, options->jobs, &local->slots, err)) ||
        !budget_open(arena, options->max_memory, &local->budget, err))
        return false;
    local->executor = (Executor){
        local_try_start,    local_poll,         local_capacity,     local_close,
        .wait = local_wait, .loop = local_loop, .kill = local_kill, .free_slots = local_free_slots};
    local->measured_at = clock_now();
    local->loop = loop_new();
    *opened = &local->executor;
    return true;
}
