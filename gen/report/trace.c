/* Each job slot is a thread of one process, and the critical path one of another. Events are dumped
 * one by one, since a tree of them all would take many times the memory. */
#include "report/forms.h"

enum { SLOTS_PROCESS = 1 };

static void put_event(Buf *trace, json_t *event) {
    buf_puts(trace, trace->len ? ",\n" : "[\n");
    report_put_json(trace, event, JSON_COMPACT);
}

static json_int_t microseconds(int64_t nanoseconds) {
    return nanoseconds / 1000;
}

static void put_name(Buf *trace, const char *what, int process, int thread, const char *name) {
    put_event(trace, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", what, "pid", process,
                               "tid", thread, "args", "name", name));
}

/* Both ends are rounded alike, so that slices which follow each other never overlap. */
static void put_slice(Buf *trace, const Analysis *analysis, const Slice *slice, int process,
                      int thread) {
    const StageRun *run = slice->run;
    const char *title = analysis->titles.items[slice->action];
    json_int_t start = microseconds(run->started);
    put_event(trace,
              json_pack("{ss so ss si si sI sI s{ss ss sI sI sb}}", "ph", "X", "name",
                        json_sprintf("%s: %s", slice->label, title), "cat", slice->kind, "pid",
                        process, "tid", thread, "ts", start, "dur",
                        microseconds(run->started + run->wall) - start, "args", "command", title,
                        "stage", slice->label, "cpu_us", microseconds(run->cpu), "peak_memory",
                        (json_int_t)run->memory, "critical", slice->critical));
}

static void put_counter(Buf *trace, const char *name, const char *unit, int64_t at,
                        uint64_t value) {
    put_event(trace, json_pack("{ss ss si sI s{sI}}", "ph", "C", "name", name, "pid", SLOTS_PROCESS,
                               "ts", microseconds(at), "args", unit, (json_int_t)value));
}

/* Perfetto shows a thread's number after its name, and wants no number used twice. */
Bytes report_trace(Arena *arena, const Analysis *analysis) {
    Buf trace = buf_new(arena);
    int path = (int)analysis->slots + 1;
    put_name(&trace, "process_name", SLOTS_PROCESS, SLOTS_PROCESS, "Job slots");
    put_name(&trace, "process_name", path, path, "Critical path");
    put_name(&trace, "thread_name", path, path, "Critical path");
    for (int slot = 1; slot <= (int)analysis->slots_used; slot++)
        put_name(&trace, "thread_name", SLOTS_PROCESS, slot, "slot");
    VEC_EACH (slice, analysis->slices) {
        put_slice(&trace, analysis, slice, SLOTS_PROCESS, (int)slice->slot + 1);
        if (slice->critical)
            put_slice(&trace, analysis, slice, path, path);
    }
    VEC_EACH (load, analysis->loads) {
        put_counter(&trace, "running", "stages", load->at, load->running);
        put_counter(&trace, "memory", "bytes", load->at, load->memory);
    }
    buf_puts(&trace, "\n]\n");
    return buf_bytes(&trace);
}
