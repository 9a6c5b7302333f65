#include "build/runner.h"

#include "base/path.h"
#include "base/shell.h"
#include "base/units.h"
#include "build/fixed_names.h"
#include "build/runner_state.h"
#include "emit/claim.h"
#include "os/clock.h"
#include "os/file_clock.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
    size_t room = session_room(runner->session);
    int64_t deadline = clock_now() + 10 * MILLISECOND;
    for (Part *part; runner->active < room && (part = next_part(runner));) {
        Node *node = schedule_take(&part->schedule);
        if (!node->reason)
            node->reason = schedule_check(&part->schedule, node->action);
        (node->reason ? work_start : work_skip)(runner, part, node);
        if (clock_now() > deadline)
            return true;
    }
    return false;
}

static void run(Runner *runner) {
    Pool *pool = runner->session->pool;
    for (bool busy = true; busy;) {
        bool more = admit(runner);
        session_step(runner->session, false);
        /* That step may have queued more, which the progress line should count. */
        pool_start_tasks(pool);
        if (runner->latest_verb)
            progress_update(&runner->progress, runner->latest_verb, runner->latest_label,
                            pool_running(pool));
        runner->stopped |= pool_signal(pool) != 0;
        bool can_admit = next_part(runner) && runner->active < session_room(runner->session);
        if (!more && !can_admit)
            session_step(runner->session, true);
        busy = runner->active || next_part(runner);
    }
}

static int conclude(Runner *runner, int64_t started) {
    int signal = pool_signal(runner->session->pool);
    const Cache *cache = runner->session->store.cache;
    progress_clear(&runner->progress);
    recorder_close(runner->recorder, recorder_ending(signal ? STATUS_CANCELLED : !!runner->failed));
    session_close(runner->session);
    fixed_folders_close(runner->session->site.paths.fixed);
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
        work_explain(runner, part, node->action,
                     reason ? reason : "something that it needs will be rebuilt");
        progress_finish(&runner->progress, work_verb(part, node->action), node->action->label,
                        false, bytes_of(""));
        if (runner->options->verbose)
            puts(
                shell_join(runner->arena, graph_command(runner->arena, part->graph, node->action)));
    }
}

static Journal *open_journal(Arena *arena, const Graph *graph) {
    return journal_open(arena, path_join(arena, graph->build_dir, JOURNAL_FILE), graph->root);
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

    FixedFolders *fixed = fixed_folders_new(arena, &err);
    if (fixed)
        runner.session = session_open(arena, &options->pool, graph->root, options->no_cache, &err);
    if (!runner.session)
        return error_report(&err);
    /* Another machine has none of our descriptors. */
    runner.session->site.paths.fixed = pool_shared_folder(runner.session->pool) ? NULL : fixed;
    VEC_EACH (part, runner.parts)
        fixed_names_give(runner.session->site.paths.fixed, arena, part->graph);
    runner.session->keep_open = options->lock;
    VEC_EACH (part, runner.parts)
        if (part->left)
            emit_revoke_claims(arena, part->graph);
    file_clock_measure(path_join(arena, graph->build_dir, STATE_FOLDER));
    clock_settle();
    runner.recorder = open_record(&runner);
    run(&runner);
    return conclude(&runner, started);
}
