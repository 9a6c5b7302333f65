#include "cli/configure.h"

#include "base/path.h"
#include "build/clean.h"
#include "cli/folder.h"
#include "cli/round.h"
#include "cli/settings.h"
#include "graph/saved.h"
#include "graph/watch.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/file_clock.h"
#include "os/glob.h"
#include "os/links.h"
#include "os/trial.h"

#include <stdio.h>
#include <unistd.h>

static const char *graph_file_path(Arena *arena, const Options *options) {
    return path_join(arena, options->build_dir, STATE_FOLDER "/graph");
}

/* The settings are written first and watched, so no graph outlives the settings that made it. */
static bool remember_settings(Graph *graph, const Options *options, const Request *request,
                              Error *err) {
    const char *settings = settings_path(graph->arena, options);
    if (!file_update(settings, settings_encode(graph->arena, request), err))
        return false;
    watch_file(graph, settings);
    return true;
}

/* Whether configuring may have found one of these files. */
static bool has_looked_at(const Graph *graph, Strs paths) {
    Map files = {0}, folders = {0};
    VEC_EACH (path, paths) {
        map_add(graph->arena, &files, *path);
        map_add(graph->arena, &folders, path_dir(graph->arena, *path));
    }
    VEC_EACH (watch, graph->watches) {
        if (watch->kind == WATCH_FILE && map_find(&files, watch->subject))
            return true;
        VEC_EACH (folder, watch->folders)
            if (map_find(&folders, *folder))
                return true;
    }
    return false;
}

/* Whether a variable that the saved graph was made from has another value now. */
static bool has_other_variables(Arena *arena, const Options *options) {
    Graph *saved = graph_load(arena, graph_file_path(arena, options));
    if (!saved)
        return false;
    size_t count = 0;
    VEC_EACH (watch, saved->watches)
        if (watch->kind == WATCH_ENV)
            saved->watches.items[count++] = *watch;
    saved->watches.len = count;
    return watch_first_changed(saved);
}

/* Whether the next build may want another configuration than this command does. */
static bool departs(Arena *arena, const Options *options, const Request *request) {
    return !settings_are_remembered(arena, options, request) || has_other_variables(arena, options);
}

/* Gives the build folder to a new graph. `cleaned` receives the outputs that it no longer has. */
static bool take_over(Graph *graph, const Options *options, const Request *request,
                      Cleaned *cleaned, Error *err) {
    /* The old graph must not outlive the inventory that lists its outputs. */
    unlink(graph_file_path(graph->arena, options));
    if (!clean_dropped(request->inventory, options->root, options->dry_run, cleaned, err))
        return false;
    for (size_t i = 0; !options->dry_run && i < cleaned->kept.len; i++)
        warn("%s is no longer built, but it stays, since it is not as cubuild left it",
             path_display(cleaned->kept.items[i], options->root));
    return remember_settings(graph, options, request, err);
}

Graph *configure_through(Arena *arena, const Options *options, const char *module, Bytes *output,
                         Error *err) {
    Request request;
    if (!settings_merge(arena, options, &request, err) ||
        !(request.inventory = clean_open_inventory(arena, options->build_dir, options->root, err)))
        return NULL;
    Graph *graph = graph_new(arena, options->root, options->build_dir);
    file_clock_measure(path_join(arena, options->build_dir, STATE_FOLDER));
    clock_settle();
    const char *program = file_own_program(arena);
    if (program)
        watch_file(graph, program);
    bool only_asks = options->dry_run && departs(arena, options, &request);
    /* A folder that was never configured has nothing to spare. */
    request.inventory->is_trial = only_asks && file_exists(settings_path(arena, options));
    request.inventory->is_dry_run = options->dry_run;
    request.no_cache = options->no_cache;
    trial_discard(arena, options->build_dir);
    bool ok = script_run(graph, module, &request, output, err) &&
              clean_claim(request.inventory, graph, err);
    round_tell_configured(options->round, graph, !ok);
    if (!ok)
        return NULL;
    if (only_asks || request.inventory->is_trial) {
        if (request.inventory->withheld.len)
            clean_outdate_readers(request.inventory, graph);
        return graph;
    }
    Cleaned cleaned = {0};
    if (!take_over(graph, options, &request, &cleaned, err))
        return NULL;
    /* Without a saved graph the next run configures, and removes what a dry run had to leave. */
    if (options->dry_run && cleaned.removed.len)
        return graph;
    /* The second time there is nothing left to remove. */
    if (cleaned.removed.len && has_looked_at(graph, cleaned.removed))
        return configure_through(arena, options, module, output, err);
    return graph_save(graph, graph_file_path(arena, options), err) ? graph : NULL;
}

static bool settings_hold(Arena *arena, const Options *options) {
    Request request;
    Bytes remembered;
    return !options->fresh && settings_merge(arena, options, &request, NULL) &&
           file_read(arena, settings_path(arena, options), &remembered, NULL) &&
           bytes_eq(remembered, settings_encode(arena, &request));
}

/* Its first watch is the program that made it. */
static bool is_for_this_run(Arena *arena, const Graph *graph, const Options *options) {
    const char *program = file_own_program(arena);
    return str_eq(graph->root, options->root) && str_eq(graph->build_dir, options->build_dir) &&
           program && graph->watches.len && str_eq(graph->watches.items[0].subject, program);
}

static void explain(const Graph *graph, const Watch *changed) {
    const char *what = changed->kind == WATCH_GLOB  ? "the matches of "
                       : changed->kind == WATCH_ENV ? "the variable "
                                                    : "";
    fprintf(stderr, "cubuild: configuring again, since %s%s changed\n", what,
            changed->kind == WATCH_FILE ? path_display(changed->subject, graph->root)
                                        : changed->subject);
}

Graph *configure_load(Arena *arena, const Options *options, Error *err) {
    Graph *saved =
        settings_hold(arena, options) ? graph_load(arena, graph_file_path(arena, options)) : NULL;
    if (saved && is_for_this_run(arena, saved, options)) {
        const Watch *changed = watch_first_changed(saved);
        if (!changed) {
            trial_discard(arena, options->build_dir);
            round_tell_configured(options->round, saved, false);
            return saved;
        }
        if (options->explain)
            explain(saved, changed);
    }
    return configure_through(arena, options, "rules.configure", NULL, err);
}

bool configure_aside(Arena *arena, Options *options, const char *folder, Error *err) {
    Request request;
    if (!settings_merge(arena, options, &request, err))
        return false;
    if (!departs(arena, options, &request))
        return true;
    options->build_dir = path_join(arena, options->build_dir, folder);
    options->fresh = false;
    const char *settings = settings_path(arena, options);
    return links_check_above(settings, err) &&
           file_update(settings, settings_encode(arena, &request), err);
}

bool configure_text(Arena *arena, const Options *options, const char *module, Bytes *output,
                    Error *err) {
    Request request;
    Graph *unused = graph_new(arena, options->root, options->build_dir);
    return folder_check_trust(arena, options, err) &&
           settings_merge(arena, options, &request, err) &&
           script_run(unused, module, &request, output, err);
}

int configure_print(Arena *arena, const Options *options, const char *module) {
    Bytes output;
    Error err;
    if (!configure_text(arena, options, module, &output, &err))
        return error_report(&err);
    fwrite(output.data, 1, output.len, stdout);
    return STATUS_OK;
}

bool configure_seems_to_have(const Options *options, const char *target) {
    Arena *arena = arena_new();
    Graph *saved = graph_load(arena, path_join(arena, options->build_dir, STATE_FOLDER "/graph"));
    Bytes text = bytes_of("");
    file_read(arena, path_join(arena, options->root, "cubuild.lua"), &text, NULL);
    bool has = (saved && graph_find_target(saved, target)) ||
               bytes_contain(text, str_format(arena, "\"%s\"", target)) ||
               bytes_contain(text, str_format(arena, "'%s'", target));
    arena_free(arena);
    return has;
}
