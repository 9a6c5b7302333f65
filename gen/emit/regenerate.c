#include "emit/regenerate.h"

#include "base/path.h"
#include "os/file.h"
#include "os/process.h"

/* An absent file's arrival shows in the nearest folder above it. */
static void add_input(Arena *arena, Strs *inputs, const char *path) {
    while (!file_exists(path) && !str_eq(path, "/"))
        path = path_dir(arena, path);
    VEC_PUSH(arena, inputs, path);
}

Strs regenerate_inputs(const Emit *emit) {
    Strs inputs = {0};
    VEC_EACH (watch, emit->graph->watches) {
        if (watch->kind == WATCH_FILE)
            add_input(emit->arena, &inputs, watch->subject);
        VEC_EACH (folder, watch->folders)
            add_input(emit->arena, &inputs, *folder);
    }
    strs_sort_unique(&inputs);
    return inputs;
}

Strs regenerate_command(const Emit *emit, const char *format) {
    Arena *arena = emit->arena;
    const Graph *graph = emit->graph;
    Strs command = {0}, values = {0};
    VEC_PUSH(arena, &command, "env");
    VEC_EACH (watch, graph->watches) {
        if (watch->kind != WATCH_ENV)
            continue;
        const char *value = env_get(watch->subject);
        if (value)
            VEC_PUSH(arena, &values, str_format(arena, "%s=%s", watch->subject, value));
        else
            VEC_PUSH(arena, &command, str_format(arena, "-u%s", watch->subject));
    }
    strs_append(arena, &command, values);
    const char *gen[] = {emit->program, "gen", format, "-C", graph->root, "-B", graph->build_dir};
    strs_append(arena, &command, (Strs){gen, COUNT(gen), 0});
    return command;
}
