#include "base/path.h"
#include "base/shell.h"
#include "build/clean.h"
#include "build/fixed_names.h"
#include "build/link_list.h"
#include "build/messages.h"
#include "build/runner_state.h"
#include "drivers/drivers.h"
#include "engine/peaks.h"
#include "os/clock.h"

#include <unistd.h>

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
    const char *link_list; /* or NULL */
    int64_t since;         /* the file time before a link began */
} Work;

const char *work_verb(const Part *part, const Action *action) {
    const char *verb = graph_rule(part->graph, action)->verb, *name = part->build->name;
    return name ? str_format(part->schedule.arena, "%s: %s", name, verb) : verb;
}

void work_explain(Runner *runner, const Part *part, const Action *action, const char *text) {
    if (runner->options->explain)
        progress_print(&runner->progress, "explain: %s %s: %s\n", work_verb(part, action),
                       action->label, text);
}

static void explain_reuse(Work *work, const JobResult *result) {
    Buf text = buf_new(work->arena);
    if (result->declined)
        buf_printf(&text, "not cached (%s)", result->declined);
    else
        buf_puts(&text, rung_in_words(result->rung));
    if (result->unstaged && !result->declined)
        buf_printf(&text, "; not staged (%s)", result->unstaged);
    if (result->timeline.reused.len)
        buf_printf(&text, "; reused %s", strs_join(work->arena, result->timeline.reused, ", "));
    if (result->timeline.ran.len)
        buf_printf(&text, "; ran %s", strs_join(work->arena, result->timeline.ran, ", "));
    if (result->timeline.resumed.len)
        buf_printf(&text, "; resumed %s", strs_join(work->arena, result->timeline.resumed, ", "));
    VEC_EACH (reason, result->timeline.reasons)
        buf_printf(&text, "; %s", *reason);
    work_explain(work->runner, work->part, work->node->action, text.data);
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

static bool add_to_journal(Work *work, const JobResult *result, Error *err) {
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
    progress_finish(&runner->progress, work_verb(work->part, action), action->label, true,
                    messages);
    const char *hint = kind == RULE_LINK || kind == RULE_DEVICE_LINK ? messages_link_hint(messages)
                       : kind == RULE_CUDA                           ? messages_cuda_hint(messages)
                                                                     : NULL;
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
        clean_remove_outputs(work->part->graph, action);
    if (!status) {
        progress_finish(&runner->progress, work_verb(work->part, action), action->label, false,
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
    Bytes messages = messages_merge(work->arena, result->messages);
    Error err;
    if (!result->status && !add_to_journal(work, result, &err))
        fail_work(work, messages, &err, result);
    else
        end_work(work, result->status, messages, result);
}

static void on_job_done(void *context, const JobResult *result) {
    Work *work = context;
    JobResult real = fixed_names_undo(work->runner->session->site.paths.fixed, work->arena, result);
    if (!real.status) {
        explain_reuse(work, &real);
        work->runner->reused += real.rung != RUNG_NONE;
    }
    finish_work(work, &real);
}

static void on_command_done(void *context, const Outcome *outcome) {
    Work *work = context;
    Message printed = {0, outcome->out, outcome->err};
    RuleKind kind = graph_rule(work->part->graph, work->node->action)->kind;
    const char *label = kind == RULE_LINK ? "link" : kind == RULE_ARCHIVE ? "archive" : "command";
    Span span = {label, .usage = outcome->usage};
    /* What a generator wrote must look older than the compiles that will read it. */
    if (kind == RULE_COMMAND)
        clock_settle();
    else if (!outcome->status)
        peaks_end_link(&work->peaks, outcome->usage.peak_memory);
    if (work->link_list) {
        link_list_add(work->arena, work->link_list, work->since, &work->files);
        unlink(work->link_list);
    }
    finish_work(work, &(JobResult){.status = outcome->status,
                                   .messages = {&printed, 1, 0},
                                   .timeline.spans = {&span, outcome->usage.started != 0, 0},
                                   .nanoseconds = outcome->usage.wall});
}

static bool prepare(Work *work, Error *err) {
    const Graph *graph = work->part->graph;
    const Action *action = work->node->action;
    return clean_make_way(work->arena, graph, work->part->schedule.journal, action, err) &&
           add_files(work, action->inputs, "is missing", err) &&
           add_files(work, action->implicit, "is missing", err);
}

void work_start(Runner *runner, Part *part, Node *node) {
    const Action *action = node->action;
    RuleKind kind = graph_rule(part->graph, action)->kind;
    Arena *arena = arena_new();
    Work *work = ARENA_NEW(arena, Work);
    *work = (Work){arena, runner, part, node,
                   .spec = {.argv = graph_command(arena, part->graph, action),
                            .driver = drivers_for_rule(graph_rule(part->graph, action)),
                            .caller = FOR_RUNNER,
                            .priority = node->time_after,
                            .done = on_job_done,
                            .context = work}};
    work->spec.seed = action->seed && *action->seed ? action->seed : NULL;
    work->opened = clock_now();
    runner->active++;
    runner->latest_verb = work_verb(part, action);
    runner->latest_label = action->label;
    work_explain(runner, part, action, node->reason);
    if (runner->options->verbose)
        progress_print(&runner->progress, "%s\n", shell_join(arena, work->spec.argv));
    Error err;
    if (!prepare(work, &err)) {
        fail_work(work, bytes_of(""), &err, &(JobResult){0});
    } else if (work->spec.driver) {
        work->spec.priority += kind == RULE_HOST ? node->own_time : 0;
        job_start(runner->session, &work->spec);
    } else {
        /* A linker that outlives a killed cubuild keeps the next one waiting until it is done. A
         * generator does not, since it might start a server. */
        Command command = {work->spec.argv, .one_stream = true,
                           .keep_open = kind == RULE_COMMAND ? 0 : part->build->lock};
        Requirements requirements = {.priority = node->own_time + node->time_after};
        if (kind != RULE_COMMAND) {
            requirements.memory =
                peaks_begin_link(&work->peaks, runner->session->store.cache, arena,
                                 graph_path(part->graph, action->outputs.items[0]));
            VEC_EACH (output, action->outputs)
                VEC_PUSH(arena, &requirements.outputs, graph_path(part->graph, *output));
            clean_remove_outputs(part->graph, action);
            work->link_list = graph_link_list(arena, part->graph, action);
            work->since = clock_file_time();
            const char *folder = session_folder(runner->session, arena, NULL);
            if (folder)
                VEC_PUSH(arena, &command.env, str_format(arena, "TMPDIR=%s", folder));
        }
        pool_submit(runner->session->pool, arena, command, requirements, on_command_done, work);
    }
}

void work_skip(Runner *runner, Part *part, Node *node) {
    work_explain(runner, part, node->action, "skipped: its inputs have the same bytes (rung 5)");
    runner->progress.total--;
    add_to_record(runner, part, node, clock_now(), ENDING_SKIPPED,
                  &(JobResult){.saved = node->own_time});
    complete(part, node);
}
