/* Names stand last in their rows, so that no width of theirs moves a column. */
#include "base/units.h"
#include "os/clock.h"
#include "report/forms.h"
#include "report/shown.h"

#include <time.h>

enum { MOST_ROWS = 10, MOST_OTHER_HEADERS = 3, MOST_PATH_STAGES = 30 };

static const char *duration(const Buf *out, int64_t nanoseconds) {
    return analysis_duration(out->arena, nanoseconds);
}

static const char *counted(const Buf *out, size_t count, const char *noun) {
    return str_format(out->arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static double ratio(int64_t part, int64_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static void put_more(Buf *out, size_t count, size_t most) {
    if (count > most)
        buf_printf(out, "  and %zu more\n", count - most);
}

static void put_summary(Buf *out, const Analysis *analysis) {
    const Recording *recording = analysis->recording;
    Arena *arena = out->arena;
    char date[32] = "";
    struct tm parts;
    if (localtime_r(&(time_t){recording->date / SECOND}, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &parts);
    buf_printf(out, "The build of %s in %s\n", date, shown(arena, shown_folder(arena, recording)));
    Strs cautions = analysis_cautions(arena, analysis);
    VEC_EACH (caution, cautions)
        buf_printf(out, "%s\n", *caution);
    for (size_t i = 0, failed = 0; i < analysis->titles.len; i++)
        if (recording->actions.items[i].ending == ENDING_FAILED && failed++ < MOST_ROWS)
            buf_printf(out, "  FAILED: %s\n", analysis->titles.items[i]);
    put_more(out, analysis->by_ending[ENDING_FAILED], MOST_ROWS);
    buf_printf(out, "\nWall time      %s for %s, with %s %.0f%% busy\n",
               duration(out, recording->ended), counted(out, analysis->titles.len, "command"),
               counted(out, analysis->slots, "job slot"), 100 * analysis_slot_use(analysis));
    buf_printf(out, "CPU time       %s, or %.0f%% of %s; cubuild's own was %s\n",
               duration(out, analysis->total.cpu + recording->own_cpu),
               100 * analysis_core_use(analysis), counted(out, recording->cores, "core"),
               duration(out, recording->own_cpu));
    buf_printf(out, "Critical path  %s\n", duration(out, analysis->critical_wall));
    const Slice *largest = analysis->largest;
    if (largest)
        buf_printf(out, "Peak memory    at most %s at once; %s in %s of %s\n",
                   units_size(arena, analysis->peak_memory),
                   units_size(arena, largest->run->memory), largest->label,
                   analysis->titles.items[largest->action]);
    buf_printf(out, "Saved by reuse %s of CPU time\n", duration(out, analysis->saved));
}

static void put_tallies(Buf *out, const Analysis *analysis, const char *name, Tallies tallies,
                        size_t most) {
    if (tallies.len)
        buf_printf(out, "\n%12s%7s%13s%10s%8s%8s  %s\n", "Time", "Share", "CPU", "Memory", "Ran",
                   "Reused", name);
    for (size_t i = 0; i < tallies.len && i < most; i++) {
        const Tally *row = &tallies.items[i];
        buf_printf(out, "%12s%6.0f%%%13s%10s%8zu%8zu  %s\n", duration(out, row->wall),
                   100 * ratio(row->wall, analysis->total.wall), duration(out, row->cpu),
                   units_size(out->arena, row->memory), row->ran, row->reused, row->name);
    }
    put_more(out, tallies.len, most);
}

static void put_critical_path(Buf *out, const Analysis *analysis) {
    if (analysis->critical_path.len)
        buf_printf(out, "\n%12s%13s  %s\n", "Time", "Start", "Critical path");
    for (size_t i = 0; i < analysis->critical_path.len && i < MOST_PATH_STAGES; i++) {
        const Slice *slice = analysis->critical_path.items[i];
        buf_printf(out, "%12s%13s  %-22s %s\n", duration(out, slice->run->wall),
                   duration(out, slice->run->started), slice->label,
                   analysis->titles.items[slice->action]);
    }
    put_more(out, analysis->critical_path.len, MOST_PATH_STAGES);
}

static void put_reuse(Buf *out, const Analysis *analysis) {
    buf_printf(out, "\n%12s  %s\n", "Commands", "Reuse");
    for (Rung rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        if (analysis->by_rung[rung])
            buf_printf(out, "%12zu  %s\n", analysis->by_rung[rung], rung_in_words(rung));
    if (analysis->by_ending[ENDING_SKIPPED])
        buf_printf(out, "%12zu  skipped (unchanged: the bytes of its inputs)\n",
                   analysis->by_ending[ENDING_SKIPPED]);
    buf_printf(out, "%12zu  ran in full\n", analysis->by_rung[RUNG_NONE]);
    VEC_EACH (row, analysis->declined)
        buf_printf(out, "%12zu  not cached (%s)\n", row->ran, row->name);
}

static void put_headers(Buf *out, HeaderCosts headers, bool own) {
    size_t count = 0, most = own ? MOST_ROWS : MOST_OTHER_HEADERS;
    VEC_EACH (header, headers) {
        if (header->own != own)
            continue;
        if (!count)
            buf_printf(out, "\n%12s%10s  An edit to %s\n", "CPU", "Compiles",
                       own ? "the project's header" : "another header");
        if (count++ < most)
            buf_printf(out, "%12s%10zu  %s\n", duration(out, header->time), header->compiles,
                       header->path);
    }
    put_more(out, count, most);
}

static const char *against(const Buf *out, const Forecast *forecast, Model model) {
    int64_t wall = forecast->by_model[model].wall;
    return str_format(out->arena, "%s (%.2fx)", duration(out, wall),
                      ratio(wall, forecast->by_model[MODEL_STAGES].wall));
}

static void put_forecasts(Buf *out, const Analysis *analysis) {
    const Recording *recording = analysis->recording;
    buf_printf(out, "\nSimulated from the recorded times, not measured\n%12s%13s%10s%22s%22s\n",
               "Cores", "By stages", "Memory", "By whole files", "With --threads");
    int64_t check = 0;
    VEC_EACH (forecast, analysis->forecasts) {
        const Simulated *ours = &forecast->by_model[MODEL_STAGES];
        buf_printf(out, "%12u%13s%10s%22s%22s\n", forecast->cores, duration(out, ours->wall),
                   units_size(out->arena, ours->memory), against(out, forecast, MODEL_FILES),
                   against(out, forecast, MODEL_THREADS));
        check = forecast->cores == analysis->slots ? ours->wall : check;
    }
    buf_printf(out, "Check: with %s, %s simulated and %s measured (%+.1f%%)\n",
               counted(out, analysis->slots, "job slot"), duration(out, check),
               duration(out, recording->ended),
               100 * ratio(check - recording->ended, recording->ended));
}

Bytes report_text(Arena *arena, const Analysis *analysis) {
    Buf out = buf_new(arena);
    put_summary(&out, analysis);
    put_tallies(&out, analysis, "Stage", analysis->by_stage, SIZE_MAX);
    if (analysis->by_arch.len > 1)
        put_tallies(&out, analysis, "Architecture", analysis->by_arch, SIZE_MAX);
    VEC_EACH (surplus, analysis->surpluses)
        buf_printf(&out, "\n%s\n", analysis_advice(arena, surplus));
    put_tallies(&out, analysis, "Source", analysis->by_source, MOST_ROWS);
    put_critical_path(&out, analysis);
    put_reuse(&out, analysis);
    put_headers(&out, analysis->headers, true);
    put_headers(&out, analysis->headers, false);
    if (analysis->forecasts.len)
        put_forecasts(&out, analysis);
    return buf_bytes(&out);
}
