/* Each job slot is a thread of one process, and the critical path one of another. Events are dumped
 * one by one, since a tree of them all would take many times the memory. */
#include "report/forms.h"

enum { SLOTS_PROCESS = 1, PATH_PROCESS };

static void put_event(Buf *trace, json_t *event) {
    buf_puts(trace, trace->len ? ",\n" : "[\n");
    report_put_json(trace, event, JSON_COMPACT);
}

static json_int_t microseconds(int64_t nanoseconds) {
    return nanoseconds / 1000;
}

static void put_name(Buf *trace, const char *what, int process, int thread, json_t *name) {
    put_event(trace, json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", process,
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

/* Threads are numbered apart from each other and from the processes, as a kernel's are. */
static int slot_thread(uint32_t slot) {
    return (int)slot + PATH_PROCESS + 1;
}

Bytes report_trace(Arena *arena, const Analysis *analysis) {
    Buf trace = buf_new(arena);
    put_name(&trace, "process_name", SLOTS_PROCESS, SLOTS_PROCESS, json_string("Job slots"));
    put_name(&trace, "process_name", PATH_PROCESS, PATH_PROCESS, json_string("Critical path"));
    put_name(&trace, "thread_name", PATH_PROCESS, PATH_PROCESS, json_string("stages"));
    int digits = snprintf(NULL, 0, "%u", analysis->slots_used);
    for (uint32_t slot = 0; slot < analysis->slots_used; slot++)
        put_name(&trace, "thread_name", SLOTS_PROCESS, slot_thread(slot),
                 json_sprintf("slot %0*u", digits, slot + 1));
    VEC_EACH (slice, analysis->slices) {
        put_slice(&trace, analysis, slice, SLOTS_PROCESS, slot_thread(slice->slot));
        if (slice->critical)
            put_slice(&trace, analysis, slice, PATH_PROCESS, PATH_PROCESS);
    }
    VEC_EACH (load, analysis->loads) {
        put_counter(&trace, "running", "stages", load->at, load->running);
        put_counter(&trace, "memory", "bytes", load->at, load->memory);
    }
    buf_puts(&trace, "\n]\n");
    return buf_bytes(&trace);
}
