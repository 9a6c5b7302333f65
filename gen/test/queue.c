#include "test/queue.h"

#include "base/shell.h"
#include "os/clock.h"
#include "os/process.h"
#include "pool/slots.h"

/* How often to ask for a GPU or a slot that another process holds. */
enum { RETRY_MILLISECONDS = 50 };

typedef struct {
    Queue *queue;
    TestProcess process;
    Slot slot;
    Arena *scratch; /* holds its output while it runs; otherwise NULL */
} Entry;

/* The processes of one test. They need the same GPUs, so if one must wait, all must. */
typedef struct {
    const Test *test;
    VEC(Entry *) entries;
    size_t started;
} Lane;

struct Queue {
    Arena *arena;
    FILE *verbose;
    Slots slots;
    Devices devices;
    Loop *loop;
    VEC(Lane) lanes;
    size_t first_lane; /* those before it have nothing left to start */
    size_t unfinished;
    bool has_devices, told_of_waiting, any_timed_out;
};

Queue *queue_new(Arena *arena, int jobs, FILE *verbose, Error *err) {
    Queue *queue = ARENA_NEW(arena, Queue);
    *queue = (Queue){.arena = arena, .verbose = verbose};
    return slots_for_runner(arena, jobs, &queue->slots, err) ? queue : NULL;
}

/* The driver is not loaded unless some test needs a GPU. */
static Devices *devices_of(Queue *queue) {
    if (!queue->has_devices)
        queue->devices = devices_open(queue->arena);
    queue->has_devices = true;
    return &queue->devices;
}

const char *queue_lack(Queue *queue, GpuRequirements requirements) {
    return requirements.test->gpus ? devices_lack(devices_of(queue), requirements) : NULL;
}

void queue_add(Queue *queue, TestProcess process) {
    const Test *test = process.requirements.test;
    if (queue->first_lane == queue->lanes.len ||
        queue->lanes.items[queue->lanes.len - 1].test != test)
        VEC_PUSH(queue->arena, &queue->lanes, (Lane){.test = test});
    Entry *entry = ARENA_NEW(queue->arena, Entry);
    *entry = (Entry){.queue = queue, .process = process};
    VEC_PUSH(queue->arena, &queue->lanes.items[queue->lanes.len - 1].entries, entry);
    queue->unfinished++;
}

static void give_back(Entry *entry) {
    slots_release(&entry->queue->slots, entry->slot);
    devices_release(&entry->queue->devices, entry);
}

static void on_end(void *context, const Outcome *end) {
    Entry *entry = context;
    Queue *queue = entry->queue;
    /* A process that we killed on an interrupt has no result. */
    if (loop_signal(queue->loop))
        return;
    give_back(entry);
    queue->any_timed_out |= end->timed_out;
    queue->unfinished--;
    entry->process.done(entry->process.context, end);
    arena_free(entry->scratch);
    entry->scratch = NULL;
}

/* Returns false if its GPUs are in use. */
static bool start(Entry *entry) {
    Queue *queue = entry->queue;
    Arena *arena = queue->arena;
    const TestProcess *process = &entry->process;
    const Test *test = process->requirements.test;
    const char *gpus = NULL;
    if (test->gpus && !process->without_gpus &&
        !(gpus = devices_take(devices_of(queue), process->requirements, entry)))
        return false;
    Command command = {process->argv,
                       .cwd = test->cwd,
                       .one_stream = !process->two_streams,
                       .own_group = true,
                       .timeout = test->milliseconds * MILLISECOND,
                       .keep_bytes = process->keep_bytes};
    strs_append(arena, &command.env, test->env);
    strs_append(arena, &command.env, process->env);
    VEC_PUSH(arena, &command.env, str_format(arena, "PWD=%s", test->cwd));
    if (gpus)
        VEC_PUSH(arena, &command.env, str_format(arena, "CUDA_VISIBLE_DEVICES=%s", gpus));
    if (queue->verbose)
        fprintf(queue->verbose, "env %s %s\n", shell_join(arena, command.env),
                shell_join(arena, command.argv));
    fflush(stdout);
    entry->scratch = arena_new();
    loop_spawn(queue->loop, entry->scratch, &command, on_end, entry);
    return true;
}

static void start_what_can(Queue *queue) {
    for (size_t i = queue->first_lane; i < queue->lanes.len; i++) {
        Lane *lane = &queue->lanes.items[i];
        for (; lane->started < lane->entries.len; lane->started++) {
            Entry *entry = lane->entries.items[lane->started];
            if (!slots_try_acquire(&queue->slots, &entry->slot))
                return;
            if (!start(entry)) {
                give_back(entry);
                break;
            }
        }
        queue->first_lane += i == queue->first_lane && lane->started == lane->entries.len;
    }
    if (!queue->slots.used && !queue->told_of_waiting) {
        fputs("cubuild: waiting for a GPU that another cubuild is testing on\n", stderr);
        queue->told_of_waiting = true;
    }
}

static void do_nothing(void *context) {
    (void)context;
}

void queue_run(Queue *queue) {
    Loop *loop = queue->loop = loop_new();
    loop_catch_signals(loop, do_nothing, NULL);
    while (!loop_signal(loop) && queue->unfinished) {
        start_what_can(queue);
        loop_wake_on(loop, -1, RETRY_MILLISECONDS, do_nothing, NULL);
        loop_step(loop, true);
    }
    /* A test that timed out may have started processes outside its group. */
    if (queue->any_timed_out)
        process_end_descendants();
    int signal = loop_signal(loop);
    loop_free(loop);
    if (!signal)
        return;
    VEC_EACH (lane, queue->lanes)
        VEC_EACH (entry, lane->entries)
            if ((*entry)->scratch)
                give_back(*entry);
    fputs("cubuild: interrupted\n", stderr);
    process_die_by(signal);
}

const char *queue_fault(Arena *arena, const Test *test, const Outcome *end) {
    if (end->timed_out)
        return str_format(arena, "ran past its limit of %g s", test->milliseconds / 1000.0);
    if (end->signal)
        return str_format(arena, "died of signal %d (%s)", end->signal, strsignal(end->signal));
    return end->status ? str_format(arena, "exit status %d", end->status) : NULL;
}

const char *queue_skip(Arena *arena, const Test *test, const Outcome *end) {
    bool skips = test->skip_code && end->status == test->skip_code && !end->signal &&
                 !end->timed_out && !end->lacked_resources;
    return skips ? str_format(arena, "exit status %d, its skip_code", end->status) : NULL;
}
