#include "pool/executors/resume.h"

#include "base/codec.h"
#include "os/clock.h"
#include "os/family.h"
#include "os/file.h"
#include "os/process.h"

#include <unistd.h>

/* Both files are read only by the program that wrote them, and go with the job's folder. */
#define ORDER_FORMAT "cubuild resume order"
#define REPORT_FORMAT "cubuild resume report"

static const char *folder_of(Arena *arena, const Task *task) {
    return str_format(arena, "%s.resume%zu", task->requirements.resumable.text, task->id);
}

static const char *report_path(Arena *arena, const char *folder) {
    return str_format(arena, "%s.report", folder);
}

static void put_optional(Buf *buf, const char *text) {
    put_str(buf, text ? text : "");
}

static const char *get_optional(Reader *reader) {
    const char *text = get_str(reader);
    return *text ? text : NULL;
}

/* The order. */

static Bytes encode_order(Arena *arena, const ResumeOrder *order) {
    const Resumable *resumable = &order->resumable;
    Buf buf = buf_new(arena);
    put_strs(&buf, order->command.argv);
    put_strs(&buf, order->command.env);
    put_optional(&buf, order->command.line_buffered);
    put_number(&buf, resumable->kind);
    put_str(&buf, resumable->text);
    put_optional(&buf, resumable->side_file);
    put_optional(&buf, resumable->source_options);
    put_optional(&buf, resumable->variables);
    put_optional(&buf, resumable->rejection);
    put_optional(&buf, resumable->breakdown);
    put_str(&buf, resumable->source);
    put_digest(&buf, resumable->tools);
    put_number(&buf, resumable->is_forced);
    put_str(&buf, order->folder);
    put_number(&buf, order->may_hold);
    return codec_seal(arena, ORDER_FORMAT, 1, buf_bytes(&buf));
}

bool resume_read_order(Arena *arena, const char *path, ResumeOrder *order) {
    Bytes file = {0};
    file_read(arena, path, &file, NULL);
    Reader reader = codec_open(file, ORDER_FORMAT, 1);
    Resumable *resumable = &order->resumable;
    *order = (ResumeOrder){0};
    order->command.argv = get_strs(&reader, arena);
    order->command.env = get_strs(&reader, arena);
    order->command.line_buffered = get_optional(&reader);
    resumable->kind = (ResumeKind)get_number(&reader);
    resumable->text = get_str(&reader);
    resumable->side_file = get_optional(&reader);
    resumable->source_options = get_str(&reader);
    resumable->variables = get_str(&reader);
    resumable->rejection = get_optional(&reader);
    resumable->breakdown = get_optional(&reader);
    resumable->source = get_str(&reader);
    resumable->tools = get_digest(&reader);
    resumable->is_forced = get_number(&reader);
    order->folder = get_str(&reader);
    order->may_hold = get_number(&reader);
    return !reader.failed;
}

/* The helper gets the command's variables in its order only, since their LD_LIBRARY_PATH could give
 * it a toolkit's libraries in place of its own. */
bool resume_wrap(const Task *task, bool may_hold, Command *command) {
    Arena *arena = task->arena;
    if (!task->requirements.resumable.kind || task->requirements.memory == BUDGET_ALL)
        return false;
    ResumeOrder order = {*command, task->requirements.resumable, folder_of(arena, task), may_hold};
    const char *path = str_format(arena, "%s.order", order.folder);
    unlink(report_path(arena, order.folder));
    if (!file_write(path, encode_order(arena, &order), NULL))
        return false;
    *command = (Command){.dies_with_us = true};
    VEC_PUSH(arena, &command->argv, "/proc/self/exe");
    VEC_PUSH(arena, &command->argv, RESUME_COMMAND);
    VEC_PUSH(arena, &command->argv, path);
    return true;
}

/* The report. */

void resume_write_report(const ResumeOrder *order, const ResumeReport *report) {
    Arena *arena = arena_new();
    Buf buf = buf_new(arena);
    put_number(&buf, (uint64_t)report->pid);
    put_number(&buf, report->is_final);
    put_number(&buf, (uint64_t)report->cpu);
    put_number(&buf, report->peak_memory);
    put_number(&buf, report->resumption.resumed);
    put_number(&buf, (uint64_t)report->resumption.fresh_time);
    put_optional(&buf, report->resumption.obstacle);
    file_write(report_path(arena, order->folder),
               codec_seal(arena, REPORT_FORMAT, 1, buf_bytes(&buf)), NULL);
    arena_free(arena);
}

static void keep_outcome(void *context, const Outcome *outcome) {
    *(Outcome *)context = *outcome;
}

Outcome resume_run_tool(Arena *arena, const ResumeOrder *order, const Command *command) {
    Outcome outcome = {0};
    Loop *loop = loop_new();
    int pid = loop_spawn(loop, arena, command, keep_outcome, &outcome);
    resume_write_report(order, &(ResumeReport){.pid = pid});
    loop_run(loop);
    loop_free(loop);
    resume_write_report(order, &(ResumeReport){0});
    return outcome;
}

/* All zero if there is none, or if it is just being written. */
static ResumeReport read_report(Arena *arena, const Task *task) {
    Bytes file = {0};
    file_read(arena, report_path(arena, folder_of(arena, task)), &file, NULL);
    Reader reader = codec_open(file, REPORT_FORMAT, 1);
    ResumeReport report = {.pid = (int)get_number(&reader)};
    report.is_final = get_number(&reader);
    report.cpu = (int64_t)get_number(&reader);
    report.peak_memory = get_number(&reader);
    report.resumption.resumed = get_number(&reader);
    report.resumption.fresh_time = (int64_t)get_number(&reader);
    report.resumption.obstacle = get_optional(&reader);
    return report;
}

int resume_compile_pid(const Task *task) {
    Arena *arena = arena_new();
    int pid = read_report(arena, task).pid;
    arena_free(arena);
    return pid;
}

bool resume_take_report(const Task *task, Outcome *outcome) {
    ResumeReport report = read_report(task->arena, task);
    /* The helper was killed. Its compile must not go on to write files that a new one will. */
    if (report.pid > 0) {
        family_kill(report.pid);
        process_await_end(report.pid, 5 * SECOND);
    }
    outcome->usage.cpu += report.cpu;
    outcome->resumption = report.resumption;
    if (report.peak_memory)
        outcome->usage.peak_memory = report.peak_memory;
    for (size_t i = 0; !report.is_final && i < task->requirements.outputs.len; i++)
        unlink(task->requirements.outputs.items[i]);
    return report.is_final;
}

/* Holders in the memory budget. */

uint64_t resume_choose_dismissals(Holders holders, uint64_t free, uint64_t limit, bool *dismissed) {
    uint64_t room = free < limit / 2 ? free : limit / 2;
    for (size_t i = holders.len; i-- > 0;) {
        const Holder *holder = &holders.items[i];
        dismissed[i] = holder->label && holder->memory > room;
        if (holder->label && !dismissed[i])
            room -= holder->memory;
    }
    return room;
}

uint64_t resume_make_room(Budget *budget, uint64_t wanted) {
    Arena *arena = arena_new();
    Holders holders = holders_list(arena, holders_folder(arena));
    uint64_t limit = budget->limit;
    /* A limit that follows the machine leaves out what the holders have. */
    VEC_EACH (holder, holders)
        limit += holder->label && !budget->fixed ? holder->memory : 0;
    uint64_t taken = budget_total(budget, LEDGER_RESERVED) + wanted;
    bool *dismissed = ARENA_ARRAY(arena, bool, holders.len);
    uint64_t room =
        resume_choose_dismissals(holders, taken < limit ? limit - taken : 0, limit, dismissed);
    for (size_t i = 0; i < holders.len; i++) {
        const Holder *holder = &holders.items[i];
        if (dismissed[i])
            holder_dismiss(holder);
        /* One that is still parsing counts as the task that started it, but will outlast that. */
        if (!holder->label)
            room -= holder->memory < room ? holder->memory : room;
    }
    arena_free(arena);
    return room;
}
