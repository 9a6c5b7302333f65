/* cubuild report */
#include "base/path.h"
#include "build/journal.h"
#include "cli/cli.h"
#include "graph/saved.h"
#include "report/forms.h"
#include "report/recorder.h"
#include "report/shown.h"
#include "report/surplus.h"

#include <stdio.h>
#include <unistd.h>

enum { MOST_CORES = 1000000, MOST_SIMULATIONS = 64 };

static bool parse_cores(Arena *arena, const char *list, Indexes *cores, Error *err) {
    Strs words = str_split(arena, list, ", ");
    VEC_EACH (word, words) {
        int count;
        if (str_to_count(*word, &count) && count <= MOST_CORES)
            VEC_PUSH(arena, cores, (uint32_t)count);
    }
    return (words.len && words.len == cores->len && words.len <= MOST_SIMULATIONS) ||
           error_set(err, STATUS_USAGE,
                     "--cores takes up to %d numbers from 1 to %d, as in 16,64, not '%s'",
                     MOST_SIMULATIONS, MOST_CORES, list);
}

static bool same_file(Arena *arena, const char *first, const char *second) {
    if (!first || !second)
        return false;
    const char *a = file_real_path(arena, first), *b = file_real_path(arena, second);
    return str_eq(first, second) || (a && b && str_eq(a, b));
}

static bool check_options(Arena *arena, const Options *options, const char *path, Error *err) {
    if (options->words.len > 1)
        return error_set(err, STATUS_USAGE, "report takes one record, or none for the last build");
    if (same_file(arena, options->html, options->trace))
        return error_set(err, STATUS_USAGE, "--html and --trace name the same file");
    if (same_file(arena, options->html, path) || same_file(arena, options->trace, path))
        return error_set(err, STATUS_USAGE, "%s is the record, and would be overwritten", path);
    if (!options->words.len && !file_exists(path))
        return error_set(err, STATUS_FAILED,
                         "no build is recorded in %s; for a build through the launcher, set "
                         "CUBUILD_RECORD=FILE and run 'cubuild report FILE'",
                         path_display(options->build_dir, options->root));
    return true;
}

/* The journal does not say why a compile depends on a file. */
static bool is_tool(Map *known, Arena *arena, const char *path) {
    const char *extension = path_extension(path);
    if (*path != '/' || str_among(extension, ".h .hh .hpp .hxx .cuh .inl .inc"))
        return false;
    MapEntry *entry = map_find(known, path);
    if (!entry) {
        entry = map_put(arena, known, str_copy(arena, path), NULL);
        entry->number = str_among(extension, ".bc .profile") || file_is_program(path);
    }
    return entry->number;
}

static bool is_among(const Graph *graph, FileIds files, const char *path) {
    VEC_EACH (file, files)
        if (str_eq(path_display(graph_path(graph, *file), graph->root), path))
            return true;
    return false;
}

/* Of every compile in the folder, and not only of those that the last build ran. Counts the
 * headers, and appends the objects that can hold device code. False if the folder is unreadable. */
static bool survey_folder(HeaderCount *count, BuiltObjects *objects, const char *build_dir) {
    Arena *arena = arena_new();
    const Graph *graph = graph_load(arena, path_join(arena, build_dir, STATE_FOLDER "/graph"));
    const Journal *journal =
        graph ? journal_open(arena, path_join(arena, build_dir, JOURNAL_FILE), graph->root) : NULL;
    Map tools = {0};
    for (size_t i = 0; graph && i < graph->actions.len; i++) {
        const Action *action = &graph->actions.items[i];
        RuleKind kind = graph_rule(graph, action)->kind;
        const char *output = graph_path(graph, action->outputs.items[0]);
        const Record *record = journal_find(journal, output);
        if ((kind == RULE_CUDA || kind == RULE_DEVICE_LINK) && (record || file_exists(output)))
            VEC_PUSH(count->arena, objects,
                     (BuiltObject){str_copy(count->arena, output),
                                   str_copy(count->arena, action->label)});
        if (!record || (kind != RULE_CUDA && kind != RULE_HOST))
            continue;
        Arena *brief = arena_new();
        Strs paths = journal_contents(journal, brief, record);
        HeadersRead headers = {0};
        VEC_EACH (path, paths)
            if (!is_among(graph, action->inputs, *path) &&
                !is_among(graph, action->outputs, *path) && !is_tool(&tools, arena, *path))
                VEC_PUSH(brief, &headers,
                         (HeaderRead){*path, **path != '/' || path_under(*path, build_dir)});
        headers_add(count, headers, record->nanoseconds);
        arena_free(brief);
    }
    bool is_read = graph;
    arena_free(arena);
    return is_read;
}

/* Adds what the record does not hold. */
static void survey_folders(Arena *arena, Analysis *analysis) {
    const Recording *recording = analysis->recording;
    HeaderCount count = {.arena = arena};
    BuiltObjects objects = {0};
    bool all_read = true;
    headers_add_recorded(&count, recording);
    VEC_EACH (build_dir, recording->build_dirs)
        all_read &= survey_folder(&count, &objects, *build_dir);
    analysis->headers = headers_ranked(&count, shown_folder(arena, recording));
    if (all_read)
        analysis->surpluses = surplus_find(arena, recording, objects);
}

/* In place where it is a device or a link, such as /dev/stdout. */
static bool save(Arena *arena, const char *path, Bytes content, Error *err) {
    return folder_create_for(path, err) &&
           (file_can_be_replaced(arena, path) ? file_replace : file_write)(path, content, err);
}

static bool put_out(Arena *arena, const Options *options, const Analysis *analysis, Error *err) {
    if ((options->html && !save(arena, options->html, report_page(arena, analysis), err)) ||
        (options->trace && !save(arena, options->trace, report_trace(arena, analysis), err)))
        return false;
    Bytes text = {0};
    if (options->json) {
        Buf json = buf_new(arena);
        report_put_json(&json, report_json(arena, analysis), JSON_INDENT(2));
        buf_putc(&json, '\n');
        text = buf_bytes(&json);
    } else if (!options->html && !options->trace) {
        text = report_text(arena, analysis);
    }
    return file_write_all(STDOUT_FILENO, text) || error_system(err, "write", "the report");
}

int cli_report(Arena *arena, const Options *options) {
    const char *path = options->words.len ? options->words.items[0]
                                          : path_join(arena, options->build_dir, RECORD_FILE);
    Indexes cores = {0};
    Bytes file;
    Recording recording;
    Error err;
    if ((options->cores && !parse_cores(arena, options->cores, &cores, &err)) ||
        !check_options(arena, options, path, &err) || !file_read(arena, path, &file, &err) ||
        !record_read(arena, file, path, &recording, &err))
        return error_report(&err);
    Analysis analysis = analysis_new(arena, &recording);
    survey_folders(arena, &analysis);
    if (cores.len)
        analysis_forecast(arena, &analysis, cores);
    return put_out(arena, options, &analysis, &err) ? STATUS_OK : error_report(&err);
}
