#include "engine/steps.h"

#include "engine/citations.h"
#include "engine/guesses.h"
#include "engine/outputs.h"
#include "engine/requirements.h"
#include "engine/shortcut.h"
#include "store/locale.h"

#include <unistd.h>

typedef enum {
    STEP_WAITING,  /* for its inputs */
    STEP_CHOOSING, /* the ladder has its next move */
    STEP_BUSY,     /* with a look-up or with probes */
    STEP_RUNNING,
    STEP_DONE,
    STEP_ENDED /* failed, or dropped after a failure */
} StepState;

/* One command in the pool: the stage itself, or one of its probes. */
typedef struct {
    struct Step *step;
    Stage stage;
    Task *task; /* NULL unless it is queued or running */
    Outcome outcome;
    const char *obstacle; /* why its driver rules out resuming it, or NULL */
    Digest key;           /* of a probe; unset unless it has succeeded */
} Run;

typedef struct Step {
    Steps *steps;
    const Stage *stage;
    size_t index;
    VEC(struct Step *) makers; /* of its inputs, or of their originals */
    int64_t priority, expected_time;
    Digest tools;
    SpanIds spans;

    /* The rest starts afresh after a wrong guess. */
    StepState state;
    Keys keys;
    Digest last_key; /* of the record of its last run */
    Digest claim;
    bool has_claim;
    StageFacts facts;
    Attempt *attempt;    /* where the answer to the look-up under way goes */
    Arena *record_arena; /* holds `record`, until the step is over */
    StageRecord record;  /* that a look-up found */

    Run own, probe, basis; /* the last two probe the stage's text, and that of its last run */
    bool is_amended, is_doubted;
    Rung rung; /* at which it was reused */
    Text text; /* that a preprocessor wrote */
    Message messages;
    LastRun run;
} Step;

struct Steps {
    StepsSetup with;
    VEC(Step) list;
    Guesses *guesses;
    Texts texts; /* of the preprocessors */
    History history;
    Map digests; /* of each output that was stored or restored, by path */
    const Step *gauge, *first_prober;
    FirstProbe first_probe;
    size_t first_failure; /* a step's index, or SIZE_MAX */
    StepsReport report;
    bool knows_tools;
};

/* The edges, and the order in which stages are worth starting. */

static bool makes(const Step *step, const char *path) {
    return plan_stage_makes(step->steps->with.plan, step->stage, path);
}

/* Every stage waits for the preprocessors, since rung 2 needs all of their texts. */
static bool needs(const Step *step, const Step *other) {
    VEC_EACH (maker, step->makers)
        if (*maker == other)
            return true;
    return other->stage->preprocesses && !step->stage->preprocesses;
}

static Performer performer_of(Steps *steps);

Steps *steps_new(StepsSetup setup) {
    Steps *steps = ARENA_NEW(setup.arena, Steps);
    *steps = (Steps){setup, .first_failure = SIZE_MAX, .report.holds_seed = setup.plan->holds_seed};
    steps->guesses =
        guesses_new(setup.arena, setup.plan, setup.session->store.cache, performer_of(steps));
    VEC_EACH (stage, setup.plan->stages)
        VEC_PUSH(setup.arena, &steps->list,
                 (Step){steps, stage, steps->list.len, .run.label = stage->label,
                        .state = setup.trial && stage->preprocesses ? STEP_DONE : STEP_WAITING});
    VEC_EACH (step, steps->list) {
        VEC_EACH (input, step->stage->inputs)
            for (Step *earlier = steps->list.items; earlier < step; earlier++)
                if (makes(earlier, input->path))
                    VEC_PUSH(setup.arena, &step->makers, earlier);
        if (step->stage->preprocesses)
            VEC_PUSH(setup.arena, &steps->texts, &step->text);
        if (setup.plan->gauge && str_eq(setup.plan->gauge, step->stage->label))
            steps->gauge = step;
    }
    steps_take_history(steps, (History){0});
    return steps;
}

/* A stage's priority is the time of the longest chain from its start to the end of the build. */
void steps_take_history(Steps *steps, History history) {
    steps->history = history;
    /* Twice, since a plan can list a preprocessor after stages that wait for it. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = steps->list.len; i-- > 0;) {
            Step *step = &steps->list.items[i];
            const LastRun *last =
                history_find(history, step->stage->label, steps->with.command, (Digest){0});
            int64_t after = steps->with.priority;
            VEC_EACH (other, steps->list)
                if (needs(other, step) && other->priority > after)
                    after = other->priority;
            step->expected_time = last ? last->nanoseconds : step->stage->estimate.nanoseconds;
            step->priority = after + step->expected_time;
        }
    }
}

void steps_trace_tools(Steps *steps) {
    steps->knows_tools = true;
    VEC_EACH (step, steps->list) {
        VEC_EACH (path, step->stage->tools) {
            Digest tool = {0};
            if (**path)
                tool = trace_content(steps->with.trace, *path, LISTED_NEVER).digest;
            if (path == step->stage->tools.items)
                step->tools = tool;
            else
                digest_add(&step->tools, tool);
        }
    }
}

/* Running a command in the pool. */

/* The spans that a new one of this step may have waited for. */
static SpanIds earlier_spans(const Step *step) {
    const Steps *steps = step->steps;
    SpanIds ids = {0};
    VEC_EACH (other, steps->list) {
        bool all = other == step || (other == steps->first_prober && step->probe.step);
        for (size_t i = 0; i < other->spans.len; i++)
            if (all || (i + 1 == other->spans.len && needs(step, other)))
                VEC_PUSH(steps->with.arena, &ids, other->spans.items[i]);
    }
    return ids;
}

static void on_ran(void *context, const Outcome *outcome) {
    Run *run = context;
    Step *step = run->step;
    const StepsSetup *with = &step->steps->with;
    run->task = NULL;
    run->outcome = *outcome;
    if (run->obstacle)
        run->outcome.resumption.obstacle = run->obstacle;
    timeline_add_resumption(with->timeline, run->stage.label, run->outcome.resumption);
    const char *label = run->stage.label;
    if (with->trial)
        label = str_format(with->arena, "%s %s", with->trial, label);
    timeline_add_run(with->timeline, label, outcome->usage, earlier_spans(step), &step->spans);
    event_post(with->event);
}

static void submit(Step *step, Run *run, Stage stage) {
    const Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    Pool *pool = with->session->pool;
    *run = (Run){step, .stage = stage};
    if (stage.prepare && !stage.prepare(with->arena, &stage)) {
        run->outcome = (Outcome){STATUS_FAILED, bytes_of(""), .err = bytes_of("")};
        event_post(with->event);
        return;
    }
    Requirements requirements =
        requirements_of(with->arena, pool, with->peaks, &stage, step->stage->label,
                        steps->gauge ? steps->gauge->stage : NULL);
    requirements.priority = step->priority;
    if (with->store && with->session->resumes) {
        requirements.resumable = stage.resumable;
        requirements.resumable.is_forced = with->session->resumes == RESUMES_ALWAYS;
        digest_add(&requirements.resumable.tools, step->tools);
        run->obstacle = stage.resumable.obstacle;
    }
    if (step->facts.last_run)
        requirements.nanoseconds = step->expected_time;
    run->task = pool_submit(pool, with->arena, stage.command, requirements, on_ran, run);
}

static bool has_task(const Step *step) {
    return step->own.task || step->probe.task || step->basis.task;
}

/* Storing and restoring a stage's outputs. */

static bool has_cache(const Steps *steps) {
    return steps->with.store && steps->knows_tools && !steps->report.is_unsound;
}

static int64_t gauge_time(const Steps *steps) {
    const Step *gauge = steps->gauge;
    return !gauge ? 0 : gauge->state == STEP_DONE ? gauge->run.nanoseconds : gauge->expected_time;
}

static void note_outputs(Step *step, const StageRecord *record) {
    Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    VEC_EACH (file, step->stage->outputs) {
        const Bytes *content = outputs_find(step->stage, record, file);
        if (!content)
            continue;
        Digest digest = digest_of(*content);
        map_put(with->arena, &steps->digests, file->path, NULL)->pointer =
            arena_copy(with->arena, &digest, sizeof digest);
        /* If the stage wrote no id file, assume that its id held the seed. */
        if (file->role == FILE_ID && with->seed)
            steps->report.holds_seed |=
                !content->len || bytes_contain(*content, with->plan->seed_in_id);
    }
}

static uint32_t possible_seed(const Step *step) {
    return stage_file(step->stage->outputs, FILE_ID) ? step->steps->with.seed : 0;
}

static bool inputs_hold(const Trace *trace) {
    VEC_EACH (input, trace->inputs)
        if (input_is_outdated(input))
            return false;
    return true;
}

/* An essence leaves out line numbers, so the record gets the citations of its messages as a last
 * output. The stage may also have read headers, which must be those that its key was made from. */
static bool fits_essence(const Step *step, Arena *arena, StageRecord *record) {
    const StepsSetup *with = &step->steps->with;
    if (!step->stage->needs_essence)
        return true;
    Buf citations = buf_new(arena);
    bool fits = citations_make(&citations, (Messages){&record->messages, 1, 0}, with->plan,
                               step->steps->texts, with->trace);
    VEC_PUSH(arena, &record->outputs, buf_bytes(&citations));
    return fits && (!with->plan->trace_late ||
                    inputs_settled(with->plan->trace_late(with->plan, with->trace)));
}

static void store_outputs(Step *step) {
    Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    Arena *arena = arena_new();
    StageRecord record = {.messages = step->messages, .nanoseconds = step->run.nanoseconds};
    steps->report.is_unsound = !outputs_read(arena, step->stage, &record) ||
                               scratch_is_full(&with->session->scratch) ||
                               (step->stage->links && !inputs_hold(with->trace));
    note_outputs(step, &record);
    step->run.key = keys_choose(step->keys, step->messages.out.len || step->messages.err.len,
                                steps->report.holds_seed ? possible_seed(step) : 0);
    if (has_cache(steps) && digest_is_set(step->run.key) && fits_essence(step, arena, &record)) {
        stage_record_store(with->store->cache, step->run.key, &record);
        if (step->stage->uses_remote)
            store_share(with->store, RECORD_STAGE, step->run.key);
    }
    arena_free(arena);
}

/* Keeps what the next edit's probe will be compared with. */
static void store_for_shortcut(Step *step, bool ran) {
    Steps *steps = step->steps;
    Store *store = steps->with.store;
    ProbePolicy policy = steps->with.session->probe;
    if (!has_cache(steps) || !step->stage->shortcut)
        return;
    bool pays = ladder_probe_pays(policy, &step->run, gauge_time(steps));
    if (pays)
        shortcut_keep_outline(store, step->stage, step->run.key);
    if (ran && digest_is_set(step->probe.key))
        shortcut_keep_pointer(store, step->probe.key, step->run.key);
    else if (ran && pays)
        shortcut_keep_basis(store, step->stage, step->run.key,
                            ladder_may_renumber(step->stage, step->facts.text));
}

/* At rung 3 the stub and the messages are the probe's. False when the record does not fit. */
static bool reuse(Step *step, Rung rung) {
    const StepsSetup *with = &step->steps->with;
    StageRecord *record = &step->record;
    if (rung == RUNG_IR) {
        record->messages = step->facts.printed;
        if (!outputs_replace_stub(step->record_arena, step->stage, &step->probe.stage, record))
            return false;
    }
    if (!outputs_write(step->stage, record))
        return false;
    note_outputs(step, record);
    step->messages.out = bytes_copy(with->arena, record->messages.out);
    step->messages.err = bytes_copy(with->arena, record->messages.err);
    step->run.nanoseconds = record->nanoseconds;
    step->rung = rung;
    timeline_add_reuse(with->timeline, step->stage->label, earlier_spans(step), &step->spans);
    if (rung == RUNG_IR) {
        store_outputs(step);
        store_for_shortcut(step, false);
    }
    return true;
}

/* Look-ups. */

static Digest load_record(Step *step, Digest key) {
    if (!step->record_arena)
        step->record_arena = arena_new();
    step->run.key = key;
    bool found = digest_is_set(key) && stage_record_load(step->steps->with.store->cache,
                                                         step->record_arena, key, &step->record);
    step->facts.stored = step->record.messages;
    if (found && step->stage->needs_essence)
        found = step->record.outputs.len &&
                citations_hold(step->record.outputs.items[step->record.outputs.len - 1],
                               step->steps->texts, step->steps->with.trace);
    return found ? key : (Digest){0};
}

static Digest take_by_inputs(void *context) {
    Step *step = context;
    Candidates candidates = keys_to_try(step->keys, possible_seed(step));
    Digest key = {0};
    for (size_t i = 0; i < candidates.len && !digest_is_set(key); i++)
        key = load_record(step, candidates.items[i].key);
    return key;
}

static Digest take_by_probe(void *context) {
    Step *step = context;
    if (digest_eq(step->basis.key, step->probe.key))
        return load_record(step, step->last_key);
    return load_record(step, pointer_load(step->steps->with.store->cache, step->probe.key));
}

static void on_found(void *context, bool found) {
    Step *step = context;
    if (step->attempt)
        *step->attempt = found ? FOUND : MISSED;
    step->state = STEP_CHOOSING;
    event_post(step->steps->with.event);
}

static void find(Step *step, Attempt *attempt, Query query) {
    const StepsSetup *with = &step->steps->with;
    query.done = on_found;
    query.context = step;
    step->attempt = attempt;
    step->state = STEP_BUSY;
    store_find(with->store, with->visit, query);
}

static void find_by_inputs(Step *step) {
    Candidates candidates = keys_to_try(step->keys, possible_seed(step));
    Query query = {.take = take_by_inputs};
    for (size_t i = 0; step->stage->uses_remote && i < candidates.len; i++)
        VEC_PUSH(step->steps->with.arena, &query.wants,
                 (Want){RECORD_STAGE, .key = candidates.items[i].key});
    find(step, &step->facts.by_inputs, query);
}

static void find_by_probe(Step *step) {
    Query query = {.take = take_by_probe, .is_pointer = true};
    VEC_PUSH(step->steps->with.arena, &query.wants, (Want){RECORD_PLAIN, .key = step->probe.key});
    find(step, &step->facts.by_probe, query);
}

/* Probes. */

static const char *probe_folder(const Step *step, const char *name) {
    const StepsSetup *with = &step->steps->with;
    return str_format(with->arena, "%s/probe%zu.%s", with->folder, step->index, name);
}

static void start_probes(Step *step, bool of_real_text) {
    Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    bool renumber = !of_real_text && ladder_may_renumber(step->stage, step->facts.text);
    const Stage *probe = shortcut_probe_stage(
        with->arena, step->stage, probe_folder(step, of_real_text ? "real" : "new"), renumber);
    if (!probe) {
        step->facts.probes++;
        step->facts.probe_failed = true;
        return;
    }
    Digest key = step->probe.key;
    submit(step, &step->probe, *probe);
    step->probe.key = key;
    step->state = STEP_RUNNING;
    const Stage *basis =
        of_real_text ? NULL
                     : shortcut_probe_basis(with->arena, step->stage, probe_folder(step, "old"),
                                            renumber, with->store, step->last_key);
    if (basis)
        submit(step, &step->basis, *basis);
    if (!steps->first_prober) {
        steps->first_prober = step;
        steps->first_probe = FIRST_RUNNING;
    }
}

static Digest key_of_probe(const Step *step, const Run *run) {
    if (!run->step || run->outcome.status)
        return (Digest){0};
    return shortcut_key(step->stage, &run->stage, step->run.context,
                        ladder_may_renumber(step->stage, step->facts.text));
}

static void take_probes(Step *step) {
    StageFacts *facts = &step->facts;
    const Outcome *outcome = &step->probe.outcome;
    facts->printed = (Message){0, outcome->out, outcome->err};
    if (facts->probes++) {
        facts->probe_failed = outcome->status;
        return;
    }
    step->probe.key = key_of_probe(step, &step->probe);
    step->basis.key = key_of_probe(step, &step->basis);
    facts->probe_failed = !digest_is_set(step->probe.key);
    if (!facts->probe_failed)
        step->run.probe_nanoseconds = outcome->usage.cpu;
    if (digest_is_set(step->basis.key))
        shortcut_replace_basis(step->steps->with.store, step->basis.key, step->last_key);
}

/* One step, from its inputs to its outputs. */

static bool is_text(const Step *step, const char *path) {
    VEC_EACH (maker, step->makers)
        if ((*maker)->stage->preprocesses && makes(*maker, path))
            return true;
    return false;
}

static Digest digest_of_file(const char *path) {
    Arena *arena = arena_new();
    Bytes content = bytes_of("");
    file_read(arena, path, &content, NULL);
    Digest digest = digest_of(content);
    arena_free(arena);
    return digest;
}

static void compute_keys(Step *step) {
    Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    const Stage *stage = step->stage;
    StageInputs inputs = {step->facts.text, .direct_reads = with->trace->direct_reads};
    for (size_t i = 0; !stage->needs_essence && i < stage->inputs.len; i++) {
        const char *path = stage->inputs.items[i].path;
        const Digest *digest = map_get(&steps->digests, path);
        if (digest)
            VEC_PUSH(with->arena, &inputs.files, *digest);
        else if (!is_text(step, path))
            VEC_PUSH(with->arena, &inputs.files, digest_of_file(path));
    }
    Digest essence = stage->essence ? stage->essence(stage, inputs.text) : (Digest){0};
    inputs.locale = locale_now();
    if (digest_is_set(essence))
        inputs.essence = keys_of_essence(stage, step->tools, essence, locale_language());
    Strs dated = stage->dated_files ? stage->dated_files(with->arena, stage) : (Strs){0};
    VEC_EACH (path, dated) {
        FileInfo info = file_info(*path);
        VEC_PUSH(with->arena, &inputs.dates, info.size);
        VEC_PUSH(with->arena, &inputs.dates, (uint64_t)info.mtime);
    }
    step->run.context = keys_of_context(stage, step->tools, with->session->site.paths.folder);
    bool ignores_lines = ladder_stage_ignores_lines(stage, inputs.text);
    step->keys = keys_of_stage(stage, step->run.context, &inputs, ignores_lines);
    /* The claim leaves out the id that goes with a text, since that may not be known yet. */
    if (inputs.text)
        inputs.files.len = 0;
    step->claim =
        keys_choose(keys_of_stage(stage, step->run.context, &inputs, ignores_lines), false, 0);
}

static void gather_facts(Step *step) {
    Steps *steps = step->steps;
    StageFacts *facts = &step->facts;
    *facts = (StageFacts){.stage = step->stage,
                          .has_cache = has_cache(steps),
                          .has_unseen_read = steps->with.trace->unseen_read,
                          .reads_stand_in = guesses_stand_in(steps->guesses, step->index),
                          .policy = steps->with.session->probe,
                          .gauge_time = gauge_time(steps)};
    VEC_EACH (maker, step->makers)
        if ((*maker)->stage->preprocesses)
            facts->text = &(*maker)->text;
    if (!ladder_stores_stage(facts))
        return;
    compute_keys(step);
    facts->last_run =
        history_find(steps->history, step->stage->label, steps->with.command, step->run.context);
    if (!facts->last_run)
        return;
    step->last_key = facts->last_run->key;
    /* While probing looks too costly, its recorded time falls by a fifth at each compile. So one
     * slow timing cannot turn it off for good. */
    int64_t time = facts->last_run->probe_nanoseconds;
    bool pays = ladder_probe_pays(facts->policy, facts->last_run, facts->gauge_time);
    step->run.probe_nanoseconds = pays ? time : time - time / 5;
}

static void settle_first_probe(Step *step, FirstProbe verdict) {
    Steps *steps = step->steps;
    if (steps->first_prober != step || steps->first_probe != FIRST_RUNNING)
        return;
    steps->first_probe = verdict;
    event_post(steps->with.event);
}

static void run(Step *step) {
    settle_first_probe(step, FIRST_DIFFERENT);
    step->state = STEP_RUNNING;
    submit(step, &step->own, *step->stage);
}

/* Makes the ladder's next move. False when the step must wait for another. */
static bool make_move(Step *step) {
    Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    StageFacts *facts = &step->facts;
    facts->has_cache = has_cache(steps);
    facts->first_probe = steps->first_probe;
    /* If another job is making the same thing, the look-up will hit when that is done. */
    if (!step->has_claim && ladder_stores_stage(facts)) {
        step->has_claim = event_claim(with->event, step->claim);
        if (!step->has_claim)
            return false;
    }
    Move move = ladder_for_stage(facts);
    timeline_add_reason(with->timeline, move.reason);
    switch (move.kind) {
    case MOVE_FIND_BY_INPUTS:
        find_by_inputs(step);
        return true;
    case MOVE_FETCH_LAST_RUN:
        facts->has_fetched_last_run = true;
        find(step, NULL, (Query){.wants = shortcut_entries(with->arena, step->last_key)});
        return true;
    case MOVE_COMPARE_OUTLINE:
        facts->edit_in_outline =
            shortcut_is_edited(with->store, step->stage, step->last_key) ? FOUND : MISSED;
        return true;
    case MOVE_WAIT_FOR_FIRST_PROBE:
        return false;
    case MOVE_PROBE:
    case MOVE_PROBE_REAL_TEXT:
        start_probes(step, move.kind == MOVE_PROBE_REAL_TEXT);
        return true;
    case MOVE_FIND_BY_PROBE:
        find_by_probe(step);
        return true;
    case MOVE_REUSE:
        if (!reuse(step, move.rung))
            break;
        settle_first_probe(step, FIRST_EQUAL);
        step->state = STEP_DONE;
        return true;
    default:
        break;
    }
    run(step);
    return true;
}

static void fail(Step *step, int status) {
    Steps *steps = step->steps;
    step->state = STEP_ENDED;
    bool is_signal = status > STATUS_SIGNAL && status < STATUS_SIGNAL + 65;
    if (steps->with.plan->failure_status && !is_signal && status != STATUS_CANCELLED)
        status = steps->with.plan->failure_status;
    if (steps->with.plan->kind == PLAN_IN_STAGES && is_signal)
        step->messages.err = bytes_of(
            str_format(steps->with.arena, "%scubuild: error: %s died of signal %d\n",
                       step->messages.err.data, step->stage->label, status - STATUS_SIGNAL));
    /* A real failure outranks a cancellation, and an earlier failure a later one. */
    if (status != STATUS_CANCELLED && step->index < steps->first_failure) {
        steps->first_failure = step->index;
        steps->report.status = status;
    } else if (!steps->report.status) {
        steps->report.status = status;
    }
}

static void examine_text(Step *step) {
    Arena *kept = step->steps->with.arena, *arena = arena_new();
    Bytes text;
    Error err;
    if (file_read(arena, stage_file(step->stage->outputs, FILE_PLAIN)->path, &text, &err)) {
        step->text = text_examine(kept, text);
    } else {
        step->messages.err = bytes_of(str_format(kept, "cubuild: error: %s\n", err.message));
        fail(step, STATUS_FAILED);
    }
    arena_free(arena);
}

/* Messages name intermediate files without their folder, which is another for each job. */
static Bytes without_folder(const StepsSetup *with, Bytes text) {
    if (!bytes_contain(text, with->folder))
        return text;
    const char *prefix = str_format(with->arena, "%s/", with->folder);
    return bytes_of(str_replace(with->arena, text.data, prefix, ""));
}

/* Makes it as if the step had read the original. False if that cannot be done. */
static bool drop_stand_in(Step *step) {
    const Guesses *guesses = step->steps->guesses;
    const char *stand_in = guesses_stand_in(guesses, step->index);
    if (bytes_contain(step->messages.out, stand_in) || bytes_contain(step->messages.err, stand_in))
        return false;
    if (step->own.outcome.status)
        return true;
    if (!guesses_drop_stand_in(guesses, step->index))
        return false;
    compute_keys(step);
    return true;
}

static void take_outcome(Step *step) {
    const StepsSetup *with = &step->steps->with;
    const Stage *stage = step->stage;
    Outcome outcome = step->own.outcome;
    Stage again;
    /* The pool itself allows for the threads that it adds. */
    if (!outcome.status && !outcome.threads)
        peaks_note(with->peaks, stage->label, outcome.usage.peak_memory);
    if (outcome.status != STATUS_CANCELLED && stage->amend && !step->is_amended &&
        stage->amend(with->arena, stage, &outcome, &again)) {
        step->is_amended = true;
        submit(step, &step->own, again);
        return;
    }
    step->messages =
        (Message){0, without_folder(with, outcome.out), without_folder(with, outcome.err)};
    step->run.nanoseconds =
        outcome.resumption.fresh_time ? outcome.resumption.fresh_time : outcome.usage.cpu;
    step->state = STEP_DONE;
    step->facts.has_cache = has_cache(step->steps);
    step->is_doubted = ladder_doubts_run(stage, outcome.status, step->messages) ||
                       (step->facts.reads_stand_in && !drop_stand_in(step));
    if (outcome.status || step->is_doubted) {
        fail(step, outcome.status ? outcome.status : STATUS_FAILED);
    } else if (stage->preprocesses) {
        examine_text(step);
    } else if (ladder_stores_stage(&step->facts)) {
        store_outputs(step);
        store_for_shortcut(step, true);
    }
}

/* After a failure only the stages that the compiler would have run before it go on. */
static void drop_if_needless(Step *step) {
    const Steps *steps = step->steps;
    if (step->index <= steps->first_failure && steps->report.status != STATUS_CANCELLED)
        return;
    if (step->state <= STEP_CHOOSING ||
        (step->own.task && pool_withdraw(steps->with.session->pool, step->own.task))) {
        step->own.task = NULL;
        step->state = STEP_ENDED;
    }
}

static bool is_there(const Step *step, const StageFile *input) {
    const Copy *copy = plan_copy_at(step->steps->with.plan, input->path);
    if (copy)
        return guesses_have_written(step->steps->guesses, copy);
    VEC_EACH (maker, step->makers)
        if ((*maker)->state != STEP_DONE && makes(*maker, input->path))
            return false;
    return true;
}

static void start_if_ready(Step *step) {
    bool ready = true;
    for (const Step *earlier = step->steps->list.items; earlier < step; earlier++) {
        if (earlier->state == STEP_DONE || !needs(step, earlier))
            continue;
        if (earlier->state == STEP_ENDED) {
            step->state = STEP_ENDED;
            return;
        }
        ready &= !earlier->stage->preprocesses;
    }
    VEC_EACH (input, step->stage->inputs)
        ready = ready && is_there(step, input);
    if (ready) {
        gather_facts(step);
        step->state = STEP_CHOOSING;
    }
}

static void clean_up(Step *step) {
    settle_first_probe(step, FIRST_DIFFERENT);
    if (step->has_claim)
        events_release(step->steps->with.event->queue, step->claim);
    step->has_claim = false;
    arena_free(step->record_arena);
    step->record_arena = NULL;
}

/* Starting early, on a guess at an input. */

static Progress progress(void *context, size_t stage) {
    const Steps *steps = context;
    const Step *step = &steps->list.items[stage];
    if (step->state >= STEP_DONE)
        return step->state == STEP_DONE ? PROGRESS_DONE : PROGRESS_ENDED;
    if (step->own.task && !pool_has_started(steps->with.session->pool, step->own.task))
        return PROGRESS_QUEUED;
    return step->own.step ? PROGRESS_STARTED : PROGRESS_NONE;
}

static bool stop(void *context, size_t stage) {
    const Steps *steps = context;
    const Step *step = &steps->list.items[stage];
    Task *tasks[] = {step->own.task, step->probe.task, step->basis.task};
    for (size_t i = 0; i < COUNT(tasks); i++)
        if (tasks[i])
            pool_cancel(steps->with.session->pool, tasks[i]);
    return !has_task(step) && step->state != STEP_BUSY;
}

static void start_afresh(void *context, size_t stage) {
    Steps *steps = context;
    Step *step = &steps->list.items[stage];
    clean_up(step);
    if (steps->first_prober == step) {
        steps->first_prober = NULL;
        steps->first_probe = FIRST_UNTRIED;
    }
    if (step->rung)
        timeline_drop_reuse(steps->with.timeline, step->stage->label);
    VEC_EACH (file, step->stage->outputs) {
        unlink(file->path);
        map_put(steps->with.arena, &steps->digests, file->path, NULL)->pointer = NULL;
    }
    *step = (Step){steps,        step->stage,    step->index,
                   step->makers, step->priority, step->expected_time,
                   step->tools,  step->spans,    .run.label = step->stage->label};
}

static int idle_slots(void *context) {
    const Steps *steps = context;
    return pool_idle(steps->with.session->pool);
}

static Performer performer_of(Steps *steps) {
    return (Performer){steps, progress, stop, start_afresh, idle_slots};
}

static void guess_at_outputs(Step *step) {
    const Steps *steps = step->steps;
    const StepsSetup *with = &steps->with;
    const LastRun *last =
        history_find(steps->history, step->stage->label, with->command, (Digest){0});
    Guessing guessing = guesses_advance(steps->guesses, step->index, last ? &last->key : NULL);
    if (guessing == GUESSING_POLLS) {
        session_poll(with->session, with->event);
    } else if (guessing == GUESSING_FAILED) {
        step->is_doubted = true;
        fail(step, STATUS_FAILED);
    }
}

/* What is made from a wrong guess is still right for the key that it gets, so it can be stored. But
 * a failure or a message must wait, and so must a run that has no key yet. */
static bool must_await_guess(const Step *step) {
    const Outcome *outcome = &step->own.outcome;
    return outcome->status || outcome->out.len || outcome->err.len || step->facts.reads_stand_in;
}

/* All the steps. */

static void advance(Step *step) {
    Footing footing = guesses_footing(step->steps->guesses, step->index);
    if (footing == FOOTING_WRONG)
        return;
    if (step->state == STEP_RUNNING && !has_task(step)) {
        if (!step->own.step) {
            take_probes(step);
            step->state = STEP_CHOOSING;
        } else if (footing == FOOTING_FIRM || !must_await_guess(step)) {
            take_outcome(step);
        }
    }
    drop_if_needless(step);
    if (step->state == STEP_WAITING)
        start_if_ready(step);
    while (step->state == STEP_CHOOSING && make_move(step)) {
    }
    if (step->state >= STEP_DONE)
        clean_up(step);
}

bool steps_advance(Steps *steps, bool only_preprocessors) {
    int status = steps->report.status;
    bool over = true;
    VEC_EACH (step, steps->list) {
        if (only_preprocessors && !step->stage->preprocesses)
            continue;
        advance(step);
        guess_at_outputs(step);
        over &= step->state >= STEP_DONE;
    }
    /* A cancellation also concerns the steps before the one that met it. */
    if (steps->report.status != status)
        event_post(steps->with.event);
    return over;
}

StepsReport steps_report(const Steps *steps) {
    const StepsSetup *with = &steps->with;
    StepsReport report = steps->report;
    bool has_old_stub = false;
    report.preprocessed = true;
    report.inputs.texts = steps->texts;
    VEC_EACH (step, steps->list) {
        bool early = step->stage->preprocesses, counts = step->index <= steps->first_failure;
        Message messages = {step->index + 1, step->messages.out, step->messages.err};
        if ((messages.out.len || messages.err.len) && counts && !step->stage->is_silent)
            VEC_PUSH(with->arena, early ? &report.early : &report.late, messages);
        VEC_PUSH(with->arena, &report.runs, step->run);
        *(early ? &report.early_time : &report.late_time) += step->run.nanoseconds;
        if (early) {
            report.preprocessed &= step->state == STEP_DONE;
            report.inputs.has_messages |= messages.out.len || messages.err.len;
            continue;
        }
        if (step->stage->tools.len)
            digest_add(&report.inputs.tools, step->tools);
        if (step->rung) {
            report.saved += step->run.nanoseconds - step->probe.outcome.usage.cpu;
            report.rung = report.rung && report.rung < step->rung ? report.rung : step->rung;
            has_old_stub |= step->stage->stub_is_compiled && digest_is_set(step->keys.loose);
        }
        report.printed_lines |= ladder_printed_lines(step->stage, messages);
        bool quotes_old_stub = has_old_stub && messages.err.len &&
                               bytes_contain(messages.err, with->plan->stub_in_text);
        report.needs_plain_plan |= counts && (step->is_doubted || quotes_old_stub);
    }
    return report;
}
