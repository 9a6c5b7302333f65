/* cubuild build and cubuild clean */
#include "base/path.h"
#include "build/runner.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "graph/saved.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/lock.h"

#include <stdio.h>

/* A name is a target's, or an output's path from the root or the build folder. */
static bool add_goal(Arena *arena, Graph *graph, const char *name, FileIds *goals, Error *err) {
    Strs names = {0};
    VEC_EACH (target, graph->targets) {
        VEC_PUSH(arena, &names, target->name);
        if (!str_eq(target->name, name))
            continue;
        VEC_EACH (file, target->files)
            VEC_PUSH(arena, goals, *file);
        return true;
    }
    const char *folders[] = {graph->root, graph->build_dir};
    for (size_t i = 0; i < COUNT(folders); i++) {
        FileId file = graph_find_file(graph, path_clean(arena, path_join(arena, folders[i], name)));
        if (file != GRAPH_NONE && graph->files.items[file].producer != GRAPH_NONE) {
            VEC_PUSH(arena, goals, file);
            return true;
        }
    }
    bool more = names.len > 20;
    names.len = more ? 20 : names.len;
    return error_set(err, STATUS_USAGE, "there is no command or target '%s'; the targets are: %s%s",
                     name, strs_join(arena, names, ", "), more ? ", ..." : "");
}

RunOptions cli_run_options(const Options *options, int lock) {
    return (RunOptions){options->pool,
                        options->keep_going,
                        options->dry_run,
                        options->verbose,
                        options->explain,
                        options->no_cache,
                        lock};
}

int cli_run_goals(Arena *arena, const Options *options, const Graph *graph, FileIds goals,
                  int lock) {
    RunOptions run = cli_run_options(options, lock);
    return runner_build(arena, graph, goals, &run);
}

static int build(Arena *arena, const Options *options, int lock) {
    Error err;
    Graph *graph = configure_load(arena, options, &err);
    if (!graph)
        return error_report(&err);
    FileIds goals = {0};
    VEC_EACH (name, options->words)
        if (!add_goal(arena, graph, *name, &goals, &err))
            return error_report(&err);
    if (!options->words.len)
        goals = graph_default_files(arena, graph);
    return cli_run_goals(arena, options, graph, goals, lock);
}

/* Works from the saved graph, so that a description that is broken now does not stand in its way.
 */
static int clean(Arena *arena, const Options *options, int lock) {
    (void)lock;
    const Graph *graph =
        graph_load(arena, path_join(arena, options->build_dir, STATE_FOLDER "/graph"));
    Error err;
    /* A copied build folder still names the files of the one that it was copied from. */
    if (!graph || !str_eq(graph->build_dir, options->build_dir))
        graph = configure_load(arena, options, &err);
    if (!graph)
        return error_report(&err);
    size_t count = runner_clean(arena, graph, options->dry_run);
    printf("cubuild: %s %zu file%s\n", options->dry_run ? "would remove" : "removed", count,
           count == 1 ? "" : "s");
    return STATUS_OK;
}

static int with_lock(Arena *arena, const Options *options,
                     int (*run)(Arena *, const Options *, int)) {
    Error err;
    int lock = cli_lock_build_folder(arena, options, &err);
    if (lock == LOCK_FAILED)
        return error_report(&err);
    int status = run(arena, options, lock);
    lock_release(lock);
    return status;
}

int cli_build(Arena *arena, const Options *options) {
    return with_lock(arena, options, build);
}

int cli_clean(Arena *arena, const Options *options) {
    Error err;
    if (options->words.len) {
        error_set(&err, STATUS_USAGE, "clean takes no target: it removes every output");
        return error_report(&err);
    }
    if (file_exists(path_join(arena, options->build_dir, STATE_FOLDER)))
        return with_lock(arena, options, clean);
    printf("cubuild: nothing was built in %s\n", path_display(options->build_dir, options->root));
    return STATUS_OK;
}
