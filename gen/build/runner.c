#include "build/runner.h"

#include "base/path.h"
#include "base/shell.h"
#include "base/units.h"
#include "build/messages.h"
#include "build/progress.h"
#include "build/schedule.h"
#include "emit/claim.h"
#include "os/clock.h"
#include "os/process.h"
#include "report/recorder.h"
#include "stages/job.h"
#include "stages/peaks.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define JOURNAL STATE_FOLDER "/journal"

/* One build of those that share the pool. */
typedef struct {
    Build *build;
    const Graph *graph;
    Schedule schedule;
    size_t left;       /* of its pending actions */
    uint32_t first_id; /* in the record, of its first action */
    bool stopped;
} Part;

typedef struct {
    Arena *arena;
    const RunOptions *options;
    VEC(Part) parts;
    Session *session;
    Recorder *recorder;
    Progress progress;
    const char *latest_verb, *latest_label;
    size_t active, failed, reused;
    bool stopped;
} Runner;

/* An action under way. */
typedef struct {
    Arena *arena;
    Runner *runner;
    Part *part;
    Node *node;
    JobSpec spec;
    Inputs files; /* as they were before it started */
    Peaks peaks;  /* of a link or an archive */
    int64_t opened;
} Work;

static const char *verb_of(const Part *part, const Action *action) {
    const char *verb = graph_rule(part->graph, action)->verb, *name = part->build->name;
    return name ? str_format(part->schedule.arena, "%s: %s", name, verb) : verb;
}

static void explain(Runner *runner, const Part *part, const Action *action, const char *text) {
    if (runner->options->explain)
        progress_print(&runner->progress, "explain: %s %s: %s\n", verb_of(part, action),
                       action->label, text);
}

static void explain_reuse(Work *work, const JobResult *result) {
    Buf text = buf_new(work->arena);
    if (result->declined)
        buf_printf(&text, "not cached (%s)", result->declined);
    else if (result->rung)
        buf_printf(&text, "rung %d held (unchanged: %s)", result->rung, rung_meaning(result->rung));
    else
        buf_puts(&text, "nothing to reuse");
    if (result->reused.len)
        buf_printf(&text, "; reused %s", strs_join(work->arena, result->reused, ", "));
    if (result->ran.len)
        buf_printf(&text, "; ran %s", strs_join(work->arena, result->ran, ", "));
    explain(work->runner, work->part, work->node->action, text.data);
}

static void remove_outputs(const Graph *graph, const Action *action) {
    VEC_EACH (output, action->outputs)
        unlink(graph_path(graph, *output));
}

static bool add_files(Work *work, FileIds ids, const char *complaint, Error *err) {
    const Graph *graph = work->part->graph;
    VEC_EACH (id, ids) {
        Input file = {.path = graph_path(graph, *id),
                      .stamp = file_info(graph_path(graph, *id)).stamp};
        if (file.stamp == STAMP_ABSENT)
            return error_set(err, STATUS_FAILED, "%s %s", path_display(file.path, graph->root),
                             complaint);
        VEC_PUSH(work->arena, &work->files, file);
    }
    return true;
}

static bool record(Work *work, const JobResult *result, Error *err) {
    Schedule *schedule = &work->part->schedule;
    const Action *action = work->node->action;
    if (!add_files(work, action->outputs, "was not written by its command", err))
        return false;
    VEC_EACH (input, result->inputs)
        VEC_PUSH(work->arena, &work->files, *input);
    Record made = {schedule_command_digest(schedule, action), result->nanoseconds,
                   .untraceable = result->untraceable ? result->untraceable : ""};
    return journal_add(schedule->journal, graph_path(schedule->graph, action->outputs.items[0]),
                       made, work->files, result->since, err);
}

static void report_failure(Work *work, int status, Bytes messages) {
    Runner *runner = work->runner;
    const Action *action = work->node->action;
    RuleKind kind = graph_rule(work->part->graph, action)->kind;
    progress_finish(&runner->progress, verb_of(work->part, action), action->label, true, messages);
    const char *hint =
        kind == RULE_LINK || kind == RULE_DEVICE_LINK ? messages_link_hint(messages) : NULL;
    if (hint)
        progress_print(&runner->progress, "cubuild: hint: %s.\n", hint);
    if (!messages.len)
        progress_print(&runner->progress, "cubuild: %s ended with status %d and no message\n",
                       path_base(work->spec.argv.items[0]), status);
    runner->failed++;
    if (!work->part->build->first_failure)
        work->part->build->first_failure =
            str_format(runner->arena, "%s %s failed", graph_rule(work->part->graph, action)->verb,
                       action->label);
    work->part->stopped = !runner->options->keep_going;
    if (work->part->stopped && runner->parts.len == 1) {
        runner->stopped = true;
        pool_stop(runner->session->pool);
    }
}

static void add_to_record(Runner *runner, const Part *part, const Node *node, int64_t opened,
                          Ending ending, const JobResult *result) {
    Arena *arena = arena_new();
    ActionRun run = {part->first_id + (uint32_t)(node - part->schedule.nodes),
                     part->build->name,
                     graph_rule(part->graph, node->action)->verb,
                     node->action->label,
                     ending,
                     .opened = opened};
    VEC_EACH (dependant, node->dependants)
        VEC_PUSH(arena, &run.dependants,
                 part->first_id + (uint32_t)(*dependant - part->schedule.nodes));
    recorder_add(runner->recorder, run, result);
    arena_free(arena);
}

static void complete(Part *part, Node *node) {
    schedule_complete(&part->schedule, node);
    part->build->unfinished = --part->left;
}

static void end_work(Work *work, int status, Bytes messages, const JobResult *result) {
    Runner *runner = work->runner;
    const Action *action = work->node->action;
    add_to_record(runner, work->part, work->node, work->opened, recorder_ending(status), result);
    if (status)
        remove_outputs(work->part->graph, action);
    if (!status) {
        progress_finish(&runner->progress, verb_of(work->part, action), action->label, false,
                        messages);
        journal_forget_disk(work->part->schedule.journal);
        complete(work->part, work->node);
    } else if (status != STATUS_CANCELLED) {
        report_failure(work, status, messages);
    }
    runner->active--;
    arena_free(work->arena);
}

static void fail_work(Work *work, Bytes messages, const Error *err, const JobResult *result) {
    const char *text =
        str_format(work->arena, "%scubuild: error: %s\n", messages.data, err->message);
    end_work(work, STATUS_FAILED, bytes_of(text), result);
}

static void finish_work(Work *work, const JobResult *result) {
    Bytes messages = messages_merge(work->arena, result->said);
    Error err;
    if (!result->status && !record(work, result, &err))
        fail_work(work, messages, &err, result);
    else
        end_work(work, result->status, messages, result);
}

static void on_job_done(void *context, const JobResult *result) {
    Work *work = context;
    if (!result->status) {
        explain_reuse(work, result);
        work->runner->reused += result->rung != RUNG_NONE;
    }
    finish_work(work, result);
}

static void on_command_done(void *context, const Outcome *outcome) {
    Work *work = context;
    Said said = {0, outcome->out, outcome->err};
    RuleKind kind = graph_rule(work->part->graph, work->node->action)->kind;
    const char *label = kind == RULE_LINK ? "link" : kind == RULE_ARCHIVE ? "archive" : "command";
    Span span = {label, .usage = outcome->usage};
    /* What a generator wrote must look older than the compiles that will read it. */
    if (kind == RULE_COMMAND)
        clock_settle();
    else if (!outcome->status)
        peaks_note(&work->peaks, "link", outcome->usage.peak_memory);
    peaks_store(&work->peaks);
    finish_work(work, &(JobResult){.status = outcome->status,
                                   .said = {&said, 1, 0},
                                   .spans = {&span, outcome->usage.started != 0, 0},
                                   .nanoseconds = outcome->usage.wall});
}

static bool prepare(Work *work, Error *err) {
    const Graph *graph = work->part->graph;
    const Action *action = work->node->action;
    VEC_EACH (output, action->outputs)
        if (!folder_create_for(graph_path(graph, *output), err))
            return false;
    return add_files(work, action->inputs, "is missing", err) &&
           add_files(work, action->implicit, "is missing", err);
}

static void start_work(Runner *runner, Part *part, Node *node) {
    const Action *action = node->action;
    RuleKind kind = graph_rule(part->graph, action)->kind;
    Arena *arena = arena_new();
    Work *work = ARENA_NEW(arena, Work);
    *work = (Work){arena, runner, part, node,
                   .spec = {.argv = graph_command(arena, part->graph, action),
                            .host = kind == RULE_HOST,
                            .caller = FOR_RUNNER,
                            .priority = node->time_after,
                            .done = on_job_done,
                            .context = work}};
    work->spec.seed = action->seed && *action->seed ? action->seed : NULL;
    work->opened = clock_now();
    runner->active++;
    runner->latest_verb = verb_of(part, action);
    runner->latest_label = action->label;
    explain(runner, part, action, node->reason);
    if (runner->options->verbose)
        progress_print(&runner->progress, "%s\n", shell_join(arena, work->spec.argv));
    Error err;
    if (!prepare(work, &err)) {
        fail_work(work, bytes_of(""), &err, &(JobResult){0});
    } else if (kind == RULE_CUDA || kind == RULE_DEVICE_LINK || kind == RULE_HOST) {
        work->spec.priority += kind == RULE_HOST ? node->own_time : 0;
        job_start(runner->session, &work->spec);
    } else {
        /* A linker that outlives a killed cubuild keeps the next one waiting until it is done. A
         * generator does not, since it might start a server. */
        Command command = {work->spec.argv, .one_stream = true,
                           .keep_open = kind == RULE_COMMAND ? 0 : part->build->lock};
        Demand demand = {.priority = node->own_time + node->time_after};
        if (kind != RULE_COMMAND) {
            work->peaks =
                peaks_load(runner->session->cache, arena,
                           digest_of(bytes_of(graph_path(part->graph, action->outputs.items[0]))));
            demand.memory = peaks_expect(&work->peaks, "link", 500 * MEGABYTE);
            VEC_EACH (output, action->outputs)
                VEC_PUSH(arena, &demand.outputs, graph_path(part->graph, *output));
            remove_outputs(part->graph, action);
            const char *folder = session_folder(runner->session, arena, NULL);
            if (folder)
                VEC_PUSH(arena, &command.env, str_format(arena, "TMPDIR=%s", folder));
        }
        pool_submit(runner->session->pool, arena, command, demand, on_command_done, work);
    }
}

/* The part with the most urgent action that is ready, or NULL. Cells that compile the same source
 * expect about the same time for it, so their jobs come up together. */
static Part *next_part(const Runner *runner) {
    Part *next = NULL;
    VEC_EACH (part, runner->parts)
        if (!runner->stopped && !part->stopped && part->schedule.ready.len &&
            (!next || schedule_is_ahead(&part->schedule, &next->schedule)))
            next = part;
    return next;
}

/* Keeps about two actions going for each slot, so that the pool has stages to choose from. Returns
 * true when it has left some for later, to let the pool see to its processes. */
static bool admit(Runner *runner) {
    size_t room = 2 * (size_t)pool_limit(runner->session->pool) + 1;
    int64_t deadline = clock_now() + 10 * MILLISECOND;
    for (Part *part; runner->active < room && (part = next_part(runner));) {
        Node *node = schedule_take(&part->schedule);
        if (!node->reason)
            node->reason = schedule_check(&part->schedule, node->action);
        if (node->reason) {
            start_work(runner, part, node);
        } else {
            explain(runner, part, node->action, "rung 5 held (unchanged: the bytes of its inputs)");
            runner->progress.total--;
            add_to_record(runner, part, node, clock_now(), ENDING_SKIPPED,
                          &(JobResult){.saved = node->own_time});
            complete(part, node);
        }
        if (clock_now() > deadline)
            return true;
    }
    return false;
}

static void run(Runner *runner) {
    Pool *pool = runner->session->pool;
    for (bool busy = true; busy;) {
        bool more = admit(runner);
        pool_step(pool, false);
        if (runner->latest_verb)
            progress_update(&runner->progress, runner->latest_verb, runner->latest_label,
                            pool_running(pool));
        runner->stopped |= pool_signal(pool) != 0;
        bool can_admit = next_part(runner) && runner->active <= 2 * (size_t)pool_limit(pool);
        if (!more && !can_admit)
            pool_step(pool, true);
        busy = runner->active || next_part(runner);
    }
}

static int conclude(Runner *runner, int64_t started) {
    int signal = pool_signal(runner->session->pool);
    const Cache *cache = runner->session->cache;
    progress_clear(&runner->progress);
    recorder_close(runner->recorder, recorder_ending(signal ? STATUS_CANCELLED : !!runner->failed));
    session_close(runner->session);
    VEC_EACH (part, runner->parts)
        journal_close(part->schedule.journal);
    if (cache && cache->write_fault.status)
        warn("results were not cached: %s", cache->write_fault.message);
    if (signal) {
        fputs("cubuild: interrupted\n", stderr);
        process_die_by(signal);
    }
    size_t count = runner->failed ? runner->failed : runner->progress.finished;
    if (runner->failed) {
        fprintf(stderr, "cubuild: error: %zu command%s failed\n", count, count == 1 ? "" : "s");
        return STATUS_FAILED;
    }
    printf("cubuild: %zu command%s in %s", count, count == 1 ? "" : "s",
           units_duration(runner->arena, (clock_now() - started) / MILLISECOND));
    printf(runner->reused ? ", %zu with reuse\n" : "\n", runner->reused);
    return STATUS_OK;
}

static void print_dry_run(Runner *runner, Part *part) {
    VEC_EACH (item, part->schedule.pending) {
        const Node *node = *item;
        const char *reason =
            node->reason ? node->reason : schedule_check(&part->schedule, node->action);
        explain(runner, part, node->action,
                reason ? reason : "something that it needs will be rebuilt");
        progress_finish(&runner->progress, verb_of(part, node->action), node->action->label, false,
                        bytes_of(""));
        if (runner->options->verbose)
            puts(
                shell_join(runner->arena, graph_command(runner->arena, part->graph, node->action)));
    }
}

static Journal *open_journal(Arena *arena, const Graph *graph) {
    return journal_open(arena, path_join(arena, graph->build_dir, JOURNAL), graph->root);
}

static bool add_part(Runner *runner, Build *build, Error *err) {
    Part part = {build, .graph = build->graph, .first_id = 1};
    VEC_EACH (earlier, runner->parts)
        part.first_id += (uint32_t)earlier->graph->actions.len;
    if (!schedule_plan(runner->arena, part.graph, open_journal(runner->arena, part.graph),
                       build->goals, &part.schedule, err))
        return false;
    part.left = part.schedule.pending.len;
    build->unfinished = part.left && !runner->options->dry_run;
    runner->progress.total += part.left;
    VEC_PUSH(runner->arena, &runner->parts, part);
    return true;
}

/* A matrix has one record, in the folder that holds "cells/NAME". */
static Recorder *open_record(const Runner *runner) {
    Strs build_dirs = {0};
    VEC_EACH (part, runner->parts)
        VEC_PUSH(runner->arena, &build_dirs, part->graph->build_dir);
    const Part *first = &runner->parts.items[0];
    const char *folder = first->graph->build_dir;
    if (first->build->name)
        folder = path_dir(runner->arena, path_dir(runner->arena, folder));
    return recorder_create(runner->arena, path_join(runner->arena, folder, RECORD_FILE),
                           first->graph->root, build_dirs, pool_limit(runner->session->pool));
}

int runner_build(Arena *arena, const Graph *graph, FileIds goals, const RunOptions *options) {
    Build build = {graph, goals, .lock = options->lock};
    return runner_build_all(arena, (Builds){&build, 1, 0}, options);
}

int runner_build_all(Arena *arena, Builds builds, const RunOptions *options) {
    int64_t started = clock_now();
    const Graph *graph = builds.items[0].graph;
    VEC_EACH (build, builds)
        build->unfinished = true;
    Runner runner = {arena, options,
                     .progress =
                         progress_new(options->verbose || options->explain || options->dry_run)};
    Error err;
    if (chdir(graph->root) != 0) {
        error_system(&err, "enter", graph->root);
        return error_report(&err);
    }
    setenv("PWD", graph->root, 1);
    VEC_EACH (build, builds)
        if (!add_part(&runner, build, &err))
            return error_report(&err);
    if (!runner.progress.total)
        puts("cubuild: nothing to do");
    for (size_t i = 0; options->dry_run && i < runner.parts.len; i++)
        print_dry_run(&runner, &runner.parts.items[i]);
    if (!runner.progress.total || options->dry_run)
        return STATUS_OK;

    runner.session = session_open(arena, &options->pool, graph->root, options->no_cache, &err);
    if (!runner.session)
        return error_report(&err);
    runner.session->keep_open = options->lock;
    VEC_EACH (part, runner.parts)
        if (part->left)
            emit_revoke_claims(arena, part->graph);
    clock_settle();
    runner.recorder = open_record(&runner);
    run(&runner);
    return conclude(&runner, started);
}

static size_t remove_output(const char *path, bool dry_run) {
    return dry_run ? file_exists(path) : unlink(path) == 0;
}

size_t runner_clean(Arena *arena, const Graph *graph, bool dry_run) {
    Strs outputs = {0}, recorded = journal_outputs(open_journal(arena, graph));
    VEC_EACH (path, recorded)
        if (path_under(path_join(arena, graph->root, *path), graph->build_dir))
            VEC_PUSH(arena, &outputs, path_join(arena, graph->root, *path));
    VEC_EACH (action, graph->actions) {
        VEC_EACH (output, action->outputs)
            VEC_PUSH(arena, &outputs, graph_path(graph, *output));
        const char *depfile = graph_depfile(arena, graph, action);
        if (depfile)
            remove_output(depfile, dry_run);
    }
    strs_sort_unique(&outputs);
    size_t count = 0;
    VEC_EACH (path, outputs)
        count += remove_output(*path, dry_run);
    if (!dry_run)
        unlink(path_join(arena, graph->build_dir, JOURNAL));
    return count;
}
