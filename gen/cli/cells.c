#include "cli/cells.h"

#include "base/path.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/settings.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/lock.h"

#include <jansson.h>
#include <sys/resource.h>

static const char *text_of(Arena *arena, const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? str_copy(arena, text) : NULL;
}

static Cell read_cell(Arena *arena, const Options *options, const json_t *json) {
    Cell cell = {text_of(arena, json, "name"), *options, text_of(arena, json, "problem"),
                 .lock = LOCK_FAILED};
    Options *own = &cell.options;
    own->build_dir = str_format(arena, "%s/cells/%s", options->build_dir, cell.name);
    own->arch = text_of(arena, json, "arch");
    own->profile = text_of(arena, json, "profile");
    own->toolkit = text_of(arena, json, "toolkit");
    own->cxx = text_of(arena, json, "cxx");
    own->cudacxx = text_of(arena, json, "cudacxx");
    own->target = text_of(arena, json, "target");
    own->sysroot = text_of(arena, json, "sysroot");
    own->emulator = text_of(arena, json, "emulator");
    own->python = text_of(arena, json, "python");
    own->defines = (Strs){0};
    const json_t *defines = json_object_get(json, "defines");
    for (size_t i = 0; i < json_array_size(defines); i++)
        VEC_PUSH(arena, &own->defines,
                 str_copy(arena, json_string_value(json_array_get(defines, i))));
    return cell;
}

bool cells_list(Arena *arena, const Options *options, Cells *cells, Error *err) {
    Bytes text;
    if (!configure_text(arena, options, "rules.matrix.plan", &text, err))
        return false;
    json_error_t problem;
    json_t *json = json_loadb(text.data, text.len, 0, &problem);
    if (!json)
        return error_set(err, STATUS_FAILED, "cannot read the list of cells: %s", problem.text);
    for (size_t i = 0; i < json_array_size(json); i++)
        VEC_PUSH(arena, cells, read_cell(arena, options, json_array_get(json, i)));
    json_decref(json);
    /* Marks the build folder as one, so that no glob walks into it. */
    return folder_create(path_join(arena, options->build_dir, STATE_FOLDER), err);
}

/* A cell's folder must remember nothing but the cell, and keep its graph while that is so. */
static bool remembers_only(Arena *arena, const Options *options) {
    Options alone = *options;
    alone.fresh = true;
    Request request;
    Bytes remembered;
    return settings_merge(arena, &alone, &request, NULL) &&
           file_read(arena, settings_path(arena, options), &remembered, NULL) &&
           bytes_eq(remembered, settings_encode(arena, &request));
}

static void configure_cell(Arena *arena, Cell *cell) {
    Error err;
    cell->lock = cli_lock_build_folder(arena, &cell->options, &err);
    if (cell->lock != LOCK_FAILED) {
        cell->options.fresh |= !remembers_only(arena, &cell->options);
        cell->graph = configure_load(arena, &cell->options, &err);
    }
    if (!cell->graph)
        cell->problem = str_copy(arena, err.message);
}

/* Each cell keeps its lock and its journal open, and the usual limit is 1024 files. */
static void allow_open_files(size_t cells) {
    struct rlimit limit;
    rlim_t needed = 2 * cells + 512;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed)
        return;
    limit.rlim_cur = needed < limit.rlim_max ? needed : limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

/* In the order of their names, so that two runs never wait for each other. */
void cells_configure(Arena *arena, Cells cells) {
    Strs names = {0};
    Map by_name = {0};
    VEC_EACH (cell, cells) {
        map_put(arena, &by_name, cell->name, NULL)->pointer = cell;
        if (!cell->problem)
            VEC_PUSH(arena, &names, cell->name);
    }
    strs_sort_unique(&names);
    allow_open_files(names.len);
    VEC_EACH (name, names)
        configure_cell(arena, map_get(&by_name, *name));
}

void cells_unlock(Cells cells) {
    VEC_EACH (cell, cells)
        lock_release(cell->lock);
}
