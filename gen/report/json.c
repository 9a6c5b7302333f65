#include "os/clock.h"
#include "report/forms.h"
#include "report/shown.h"

#include <time.h>

static double seconds(int64_t nanoseconds) {
    int64_t microseconds = nanoseconds / 1000;
    return (double)microseconds / 1e6;
}

static json_t *tallies_json(Tallies tallies) {
    json_t *rows = json_array();
    VEC_EACH (row, tallies)
        json_array_append_new(rows,
                              json_pack("{ss sI sI sf sf sI}", "name", row->name, "ran",
                                        (json_int_t)row->ran, "reused", (json_int_t)row->reused,
                                        "seconds", seconds(row->wall), "cpu_seconds",
                                        seconds(row->cpu), "peak_memory", (json_int_t)row->memory));
    return rows;
}

static json_t *slice_json(const Analysis *analysis, const Slice *slice) {
    if (!slice)
        return json_null();
    const StageRun *run = slice->run;
    return json_pack("{ss ss sf sf sf sI}", "command", analysis->titles.items[slice->action],
                     "stage", slice->label, "start", seconds(run->started), "seconds",
                     seconds(run->wall), "cpu_seconds", seconds(run->cpu), "peak_memory",
                     (json_int_t)run->memory);
}

static json_t *path_json(const Analysis *analysis) {
    json_t *stages = json_array();
    VEC_EACH (slice, analysis->critical_path)
        json_array_append_new(stages, slice_json(analysis, *slice));
    return json_pack("{sf sf so}", "seconds", seconds(analysis->critical_wall), "cpu_seconds",
                     seconds(analysis->critical_cpu), "stages", stages);
}

static json_t *commands_json(const Analysis *analysis) {
    json_t *failures = json_array();
    for (size_t i = 0; i < analysis->titles.len; i++)
        if (analysis->recording->actions.items[i].ending == ENDING_FAILED)
            json_array_append_new(failures, json_string(analysis->titles.items[i]));
    return json_pack("{sI sI sI so}", "total", (json_int_t)analysis->titles.len, "ok",
                     (json_int_t)analysis->by_ending[ENDING_OK], "cancelled",
                     (json_int_t)analysis->by_ending[ENDING_STOPPED], "failed", failures);
}

static json_t *reuse_json(const Analysis *analysis) {
    json_t *rungs = json_array(), *declined = json_array();
    for (Rung rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        json_array_append_new(rungs, json_pack("{si ss sI}", "rung", (int)rung, "unchanged",
                                               rung_meaning(rung), "commands",
                                               (json_int_t)analysis->by_rung[rung]));
    VEC_EACH (row, analysis->declined)
        json_array_append_new(
            declined, json_pack("{ss sI}", "reason", row->name, "commands", (json_int_t)row->ran));
    return json_pack("{sf sI sI sI so so}", "saved_seconds", seconds(analysis->saved), "stages_run",
                     (json_int_t)analysis->total.ran, "stages_reused",
                     (json_int_t)analysis->total.reused, "skipped",
                     (json_int_t)analysis->by_ending[ENDING_SKIPPED], "rungs", rungs, "not_cached",
                     declined);
}

static json_t *headers_json(HeaderCosts headers) {
    json_t *rows = json_array();
    VEC_EACH (header, headers)
        json_array_append_new(rows, json_pack("{ss sb sI sf}", "path", header->path, "own",
                                              header->own, "compiles", (json_int_t)header->compiles,
                                              "seconds", seconds(header->time)));
    return rows;
}

static json_t *strings_json(Strs list) {
    json_t *array = json_array();
    VEC_EACH (item, list)
        json_array_append_new(array, json_string(*item));
    return array;
}

static json_t *surpluses_json(Arena *arena, Surpluses surpluses) {
    json_t *rows = json_array();
    VEC_EACH (surplus, surpluses) {
        const Spare *spare = &surplus->spare;
        json_array_append_new(
            rows, json_pack("{ss so sI so so sI sf sf ss}", "name", spare->name, "same_as",
                            strings_json(spare->same_as), "objects", (json_int_t)spare->modules,
                            "needed_by", strings_json(surplus->needed), "kept",
                            strings_json(spare->kept), "bytes", (json_int_t)spare->stored,
                            "seconds", seconds(surplus->wall), "cpu_seconds", seconds(surplus->cpu),
                            "advice", analysis_advice(arena, surplus)));
    }
    return rows;
}

static json_t *forecasts_json(const Analysis *analysis) {
    json_t *rows = json_array();
    VEC_EACH (forecast, analysis->forecasts) {
        const Simulated *by = forecast->by_model;
        json_t *row = json_pack("{si sf sf sf sI}", "cores", (int)forecast->cores, "stages_seconds",
                                seconds(by[MODEL_STAGES].wall), "files_seconds",
                                seconds(by[MODEL_FILES].wall), "threads_seconds",
                                seconds(by[MODEL_THREADS].wall), "stages_peak_memory",
                                (json_int_t)by[MODEL_STAGES].memory);
        if (forecast->cores == analysis->slots)
            json_object_set_new(row, "measured_seconds",
                                json_real(seconds(analysis->recording->ended)));
        json_array_append_new(rows, row);
    }
    return rows;
}

json_t *report_json(Arena *arena, const Analysis *analysis) {
    const Recording *recording = analysis->recording;
    char date[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){recording->date / SECOND}, &parts))
        strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", &parts);
    json_t *cautions = strings_json(analysis_cautions(arena, analysis));
    json_t *all = json_pack(
        "{ss ss ss so si si sf sf sf sf sf}", "root", shown(arena, shown_folder(arena, recording)),
        "started", date, "result", analysis_ending_name(recording->ending), "cautions", cautions,
        "slots", (int)analysis->slots, "cores", (int)recording->cores, "wall_seconds",
        seconds(recording->ended), "cpu_seconds", seconds(analysis->total.cpu + recording->own_cpu),
        "own_cpu_seconds", seconds(recording->own_cpu), "slot_use", analysis_slot_use(analysis),
        "core_use", analysis_core_use(analysis));
    json_object_set_new(all, "commands", commands_json(analysis));
    json_object_set_new(all, "peak_memory",
                        json_pack("{sI so}", "at_once", (json_int_t)analysis->peak_memory,
                                  "largest", slice_json(analysis, analysis->largest)));
    json_object_set_new(all, "critical_path", path_json(analysis));
    json_object_set_new(all, "reuse", reuse_json(analysis));
    json_object_set_new(all, "stages", tallies_json(analysis->by_stage));
    json_object_set_new(all, "architectures", tallies_json(analysis->by_arch));
    json_object_set_new(all, "spare_architectures", surpluses_json(arena, analysis->surpluses));
    json_object_set_new(all, "sources", tallies_json(analysis->by_source));
    json_object_set_new(all, "headers", headers_json(analysis->headers));
    json_object_set_new(all, "simulated", forecasts_json(analysis));
    return all;
}

static int add_to_buf(const char *text, size_t len, void *buf) {
    buf_add(buf, text, len);
    return 0;
}

void report_put_json(Buf *buf, json_t *json, size_t flags) {
    json_dump_callback(json, add_to_buf, buf, flags | JSON_REAL_PRECISION(12));
    json_decref(json);
}
