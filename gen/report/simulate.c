#include "report/simulate.h"

#include "os/clock.h"

/* As in build/runner.c and stages/job.c. */
#define ADMIT_FOR (10 * MILLISECOND)
#define URGENT (3600 * SECOND)

typedef struct {
    int64_t key;
    size_t arrival;
    uint32_t action, stage;
} Item;
/* The least key first, and of equal ones the earliest arrival. */
typedef VEC(Item) Heap;

typedef struct {
    size_t waiting_for;
    int64_t priority;
} StageState;

typedef struct {
    size_t waiting_for, stages_left;
    int64_t work, time_after;
    StageState *stages;
} ActionState;

typedef struct {
    Arena *arena;
    const Recording *recording;
    Model model;
    size_t cores, open, arrivals;
    ActionState *actions;
    Heap ready, queued, running;
    /* `progress` is how far a process that had run from the start would have come. It lags behind
     * the wall time while there are more processes than cores. */
    int64_t progress, lag;
    int64_t event_cost;
    uint64_t memory, peak_memory;
} Simulation;

static bool is_before(Item a, Item b) {
    return a.key != b.key ? a.key < b.key : a.arrival < b.arrival;
}

static void push(Simulation *sim, Heap *heap, int64_t key, uint32_t action, uint32_t stage) {
    Item item = {key, sim->arrivals++, action, stage};
    VEC_PUSH(sim->arena, heap, item);
    for (size_t at = heap->len - 1; at && is_before(item, heap->items[(at - 1) / 2]);) {
        heap->items[at] = heap->items[(at - 1) / 2];
        at = (at - 1) / 2;
        heap->items[at] = item;
    }
}

static Item pop(Heap *heap) {
    Item *items = heap->items, first = items[0], last = items[--heap->len];
    size_t at = 0;
    for (size_t child = 1; child < heap->len; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->len && is_before(items[child + 1], items[child]);
        if (!is_before(items[child], last))
            break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}

static const StageRun *stage_of(const Simulation *sim, uint32_t action, uint32_t stage) {
    return &sim->recording->actions.items[action].stages.items[stage];
}

/* How often `later` waits for `earlier`. */
static size_t edges(const Simulation *sim, uint32_t action, uint32_t earlier, uint32_t later) {
    if (sim->model == MODEL_FILES)
        return later == earlier + 1;
    size_t count = 0;
    VEC_EACH (need, stage_of(sim, action, later)->needs)
        count += *need == earlier;
    return count;
}

static void plan_action(Simulation *sim, uint32_t index) {
    const ActionRun *action = &sim->recording->actions.items[index];
    ActionState *state = &sim->actions[index];
    VEC_EACH (dependant, action->dependants) {
        ActionState *other = &sim->actions[*dependant];
        other->waiting_for++;
        if (other->work + other->time_after > state->time_after)
            state->time_after = other->work + other->time_after;
    }
    state->stages_left = action->stages.len;
    state->stages = ARENA_ARRAY(sim->arena, StageState, action->stages.len);
    for (uint32_t i = (uint32_t)action->stages.len; i-- > 0;) {
        int64_t after = state->time_after;
        for (uint32_t later = i + 1; later < action->stages.len; later++) {
            size_t count = edges(sim, index, i, later);
            state->stages[later].waiting_for += count;
            if (count && state->stages[later].priority > after)
                after = state->stages[later].priority;
        }
        state->stages[i].priority = after + action->stages.items[i].wall;
        state->work += action->stages.items[i].wall;
    }
}

static void make_ready(Simulation *sim, uint32_t action) {
    const ActionState *state = &sim->actions[action];
    push(sim, &sim->ready, -(state->work + state->time_after), action, 0);
}

static void close_action(Simulation *sim, uint32_t action) {
    sim->open--;
    VEC_EACH (dependant, sim->recording->actions.items[action].dependants)
        if (!--sim->actions[*dependant].waiting_for)
            make_ready(sim, *dependant);
}

/* A reused stage needs no core: it goes straight among those that run, and ends first. */
static void submit(Simulation *sim, uint32_t action, uint32_t index) {
    const StageRun *stage = stage_of(sim, action, index);
    const ActionState *state = &sim->actions[action];
    int64_t priority = str_eq(stage->label, "dry run") ? state->time_after + URGENT
                                                       : state->stages[index].priority;
    if (stage->reused)
        push(sim, &sim->running, -1, action, index);
    else
        push(sim, &sim->queued, -priority, action, index);
}

static void finish_stage(Simulation *sim, Item item) {
    ActionState *state = &sim->actions[item.action];
    size_t count = sim->recording->actions.items[item.action].stages.len;
    for (uint32_t later = item.stage + 1; later < count; later++) {
        size_t met = edges(sim, item.action, item.stage, later);
        if (met && !(state->stages[later].waiting_for -= met))
            submit(sim, item.action, later);
    }
    if (!--state->stages_left)
        close_action(sim, item.action);
}

static void finish_reused(Simulation *sim) {
    while (sim->running.len && sim->running.items[0].key < 0)
        finish_stage(sim, pop(&sim->running));
}

static bool can_admit(const Simulation *sim) {
    return sim->ready.len &&
           sim->open < (sim->model == MODEL_STAGES ? 2 * sim->cores + 1 : sim->cores);
}

static void admit(Simulation *sim) {
    for (int64_t until = sim->progress + ADMIT_FOR; can_admit(sim) && sim->progress <= until;) {
        uint32_t action = pop(&sim->ready).action;
        const ActionState *state = &sim->actions[action];
        sim->open++;
        sim->progress += sim->event_cost;
        if (!state->stages_left)
            close_action(sim, action);
        for (uint32_t i = 0; i < state->stages_left; i++)
            if (!state->stages[i].waiting_for)
                submit(sim, action, i);
        finish_reused(sim);
    }
}

static void dispatch(Simulation *sim) {
    while (sim->queued.len && (sim->model == MODEL_THREADS || sim->running.len < sim->cores)) {
        Item item = pop(&sim->queued);
        const StageRun *stage = stage_of(sim, item.action, item.stage);
        push(sim, &sim->running, sim->progress + stage->wall, item.action, item.stage);
        sim->memory += stage->memory;
    }
    if (sim->memory > sim->peak_memory)
        sim->peak_memory = sim->memory;
}

static void finish_next(Simulation *sim) {
    size_t processes = sim->running.len;
    Item item = pop(&sim->running);
    if (item.key > sim->progress) {
        if (processes > sim->cores)
            sim->lag += (int64_t)((double)(item.key - sim->progress) *
                                  (double)(processes - sim->cores) / (double)sim->cores);
        sim->progress = item.key;
    }
    sim->progress += sim->event_cost;
    sim->memory -= stage_of(sim, item.action, item.stage)->memory;
    finish_stage(sim, item);
    finish_reused(sim);
}

/* The runner's own time, spread evenly over the starts of actions and the ends of stages. */
static int64_t event_cost(const Recording *recording) {
    int64_t events = (int64_t)recording->actions.len;
    VEC_EACH (action, recording->actions)
        VEC_EACH (stage, action->stages)
            events += !stage->reused;
    return events ? recording->own_cpu / events : 0;
}

Simulated simulate(const Recording *recording, Model model, unsigned cores) {
    Arena *arena = arena_new();
    uint32_t count = (uint32_t)recording->actions.len;
    Simulation sim = {arena,
                      recording,
                      model,
                      cores,
                      .actions = ARENA_ARRAY(arena, ActionState, count),
                      .event_cost = model == MODEL_STAGES ? event_cost(recording) : 0};
    for (uint32_t i = count; i-- > 0;)
        plan_action(&sim, i);
    for (uint32_t i = 0; i < count; i++)
        if (!sim.actions[i].waiting_for)
            make_ready(&sim, i);
    while (sim.ready.len || sim.open) {
        admit(&sim);
        dispatch(&sim);
        if (sim.running.len && (!can_admit(&sim) || sim.running.items[0].key <= sim.progress))
            finish_next(&sim);
    }
    arena_free(arena);
    return (Simulated){sim.progress + sim.lag, sim.peak_memory};
}
