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
#include "stages/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define JOURNAL STATE_FOLDER "/journal"

typedef struct {
    Arena *arena;
    const Graph *graph;
    const RunOptions *options;
    Schedule schedule;
    Session *session;
    Progress progress;
    const Action *latest;
    size_t active, failed, reused;
    bool stopped;
} Runner;

/* An action under way. */
typedef struct {
    Arena *arena;
    Runner *runner;
    Node *node;
    JobSpec spec;
    Inputs files; /* as they were before it started */
} Work;

static const char *verb_of(const Runner *runner, const Action *action) {
    return graph_rule(runner->graph, action)->verb;
}

static void explain(Runner *runner, const Action *action, const char *text) {
    if (runner->options->explain)
        progress_print(&runner->progress, "explain: %s %s: %s\n", verb_of(runner, action),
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
    explain(work->runner, work->node->action, text.data);
}

static void remove_outputs(const Graph *graph, const Action *action) {
    VEC_EACH (output, action->outputs)
        unlink(graph_path(graph, *output));
}

static bool add_files(Work *work, FileIds ids, const char *complaint, Error *err) {
    const Graph *graph = work->runner->graph;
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
    Schedule *schedule = &work->runner->schedule;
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
    RuleKind kind = graph_rule(runner->graph, action)->kind;
    progress_finish(&runner->progress, verb_of(runner, action), action->label, true, messages);
    const char *hint =
        kind == RULE_LINK || kind == RULE_DEVICE_LINK ? messages_link_hint(messages) : NULL;
    if (hint)
        progress_print(&runner->progress, "cubuild: hint: %s.\n", hint);
    if (!messages.len)
        progress_print(&runner->progress, "cubuild: %s ended with status %d and no message\n",
                       path_base(work->spec.argv.items[0]), status);
    runner->failed++;
    if (!runner->options->keep_going) {
        runner->stopped = true;
        pool_stop(runner->session->pool);
    }
}

static void end_work(Work *work, int status, Bytes messages) {
    Runner *runner = work->runner;
    const Action *action = work->node->action;
    if (status)
        remove_outputs(runner->graph, action);
    if (!status) {
        progress_finish(&runner->progress, verb_of(runner, action), action->label, false, messages);
        journal_forget_disk(runner->schedule.journal);
        schedule_complete(&runner->schedule, work->node);
    } else if (status != STATUS_CANCELLED) {
        report_failure(work, status, messages);
    }
    runner->active--;
    arena_free(work->arena);
}

static void fail_work(Work *work, Bytes messages, const Error *err) {
    const char *text =
        str_format(work->arena, "%scubuild: error: %s\n", messages.data, err->message);
    end_work(work, STATUS_FAILED, bytes_of(text));
}

static void finish_work(Work *work, const JobResult *result) {
    Bytes messages = messages_merge(work->arena, result->said);
    Error err;
    if (!result->status && !record(work, result, &err))
        fail_work(work, messages, &err);
    else
        end_work(work, result->status, messages);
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
    /* What a generator wrote must look older than the compiles that will read it. */
    if (graph_rule(work->runner->graph, work->node->action)->kind == RULE_COMMAND)
        clock_settle();
    finish_work(work, &(JobResult){.status = outcome->status,
                                   .said = {&said, 1, 0},
                                   .nanoseconds = outcome->nanoseconds});
}

static bool prepare(Work *work, Error *err) {
    const Graph *graph = work->runner->graph;
    const Action *action = work->node->action;
    VEC_EACH (output, action->outputs)
        if (!folder_create_for(graph_path(graph, *output), err))
            return false;
    return add_files(work, action->inputs, "is missing", err) &&
           add_files(work, action->implicit, "is missing", err);
}

static void start_work(Runner *runner, Node *node) {
    const Action *action = node->action;
    RuleKind kind = graph_rule(runner->graph, action)->kind;
    Arena *arena = arena_new();
    Work *work = ARENA_NEW(arena, Work);
    *work = (Work){arena, runner, node,
                   .spec = {.argv = graph_command(arena, runner->graph, action),
                            .host = kind == RULE_HOST,
                            .caller = FOR_RUNNER,
                            .priority = node->time_after,
                            .done = on_job_done,
                            .context = work}};
    work->spec.seed = action->seed && *action->seed ? action->seed : NULL;
    runner->active++;
    runner->latest = action;
    explain(runner, action, node->reason);
    if (runner->options->verbose)
        progress_print(&runner->progress, "%s\n", shell_join(arena, work->spec.argv));
    Error err;
    if (!prepare(work, &err)) {
        fail_work(work, bytes_of(""), &err);
    } else if (kind == RULE_CUDA || kind == RULE_DEVICE_LINK || kind == RULE_HOST) {
        work->spec.priority += kind == RULE_HOST ? node->own_time : 0;
        job_start(runner->session, &work->spec);
    } else {
        /* A linker that outlives a killed cubuild keeps the next one waiting until it is done. A
         * generator does not, since it might start a server. */
        Command command = {work->spec.argv, .one_stream = true,
                           .keep_open = kind == RULE_COMMAND ? 0 : runner->options->lock};
        if (kind != RULE_COMMAND) {
            remove_outputs(runner->graph, action);
            const char *folder = session_folder(runner->session, arena, NULL);
            if (folder)
                VEC_PUSH(arena, &command.env, str_format(arena, "TMPDIR=%s", folder));
        }
        pool_submit(runner->session->pool, arena, command, node->own_time + node->time_after,
                    on_command_done, work);
    }
}

/* Keeps about two actions going for each slot, so that the pool has stages to choose from. Returns
 * true when it has left some for later, to let the pool see to its processes. */
static bool admit(Runner *runner) {
    size_t room = 2 * (size_t)pool_limit(runner->session->pool) + 1;
    int64_t deadline = clock_now() + 10 * MILLISECOND;
    Node *node;
    while (!runner->stopped && runner->active < room && (node = schedule_take(&runner->schedule))) {
        if (!node->reason)
            node->reason = schedule_check(&runner->schedule, node->action);
        if (node->reason) {
            start_work(runner, node);
        } else {
            explain(runner, node->action, "rung 5 held (unchanged: the bytes of its inputs)");
            runner->progress.total--;
            schedule_complete(&runner->schedule, node);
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
        if (runner->latest)
            progress_update(&runner->progress, verb_of(runner, runner->latest),
                            runner->latest->label, pool_running(pool));
        runner->stopped |= pool_signal(pool) != 0;
        bool can_admit = !runner->stopped && runner->schedule.ready.len &&
                         runner->active <= 2 * (size_t)pool_limit(pool);
        if (!more && !can_admit)
            pool_step(pool, true);
        busy = runner->active || (!runner->stopped && runner->schedule.ready.len);
    }
}

static int conclude(Runner *runner, int64_t started) {
    int signal = pool_signal(runner->session->pool);
    const Cache *cache = runner->session->cache;
    progress_clear(&runner->progress);
    session_close(runner->session);
    journal_close(runner->schedule.journal);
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

static void print_dry_run(Runner *runner) {
    VEC_EACH (item, runner->schedule.pending) {
        const Node *node = *item;
        const char *reason =
            node->reason ? node->reason : schedule_check(&runner->schedule, node->action);
        explain(runner, node->action, reason ? reason : "something that it needs will be rebuilt");
        progress_finish(&runner->progress, verb_of(runner, node->action), node->action->label,
                        false, bytes_of(""));
        if (runner->options->verbose)
            puts(shell_join(runner->arena,
                            graph_command(runner->arena, runner->graph, node->action)));
    }
}

static Journal *open_journal(Arena *arena, const Graph *graph) {
    return journal_open(arena, path_join(arena, graph->build_dir, JOURNAL), graph->root);
}

int runner_build(Arena *arena, const Graph *graph, FileIds goals, const RunOptions *options) {
    int64_t started = clock_now();
    Runner runner = {arena, graph, options,
                     .progress =
                         progress_new(options->verbose || options->explain || options->dry_run)};
    Error err;
    Slots slots;
    if (chdir(graph->root) != 0) {
        error_system(&err, "enter", graph->root);
        return error_report(&err);
    }
    setenv("PWD", graph->root, 1);
    if (!schedule_plan(arena, graph, open_journal(arena, graph), goals, &runner.schedule, &err))
        return error_report(&err);
    runner.progress.total = runner.schedule.pending.len;
    if (!runner.progress.total)
        puts("cubuild: nothing to do");
    if (options->dry_run)
        print_dry_run(&runner);
    if (!runner.progress.total || options->dry_run)
        return STATUS_OK;

    if (!slots_for_runner(arena, options->jobs, &slots, &err) ||
        !(runner.session = session_open(arena, slots, graph->root, options->no_cache, &err)))
        return error_report(&err);
    runner.session->keep_open = options->lock;
    emit_revoke_claims(arena, graph);
    clock_settle();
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
