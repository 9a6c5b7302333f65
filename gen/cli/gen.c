/* cubuild gen */
#include "build/clean.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/folder.h"
#include "emit/emit.h"
#include "os/file.h"
#include "os/lock.h"

static bool generate(Arena *arena, const Options *options, const char *format, Error *err) {
    Emit emit = {arena, .program = file_own_program(arena), .standalone = options->standalone};
    if (!emit.program)
        return error_system(err, "find", "cubuild's own file");
    if (str_eq(format, "cmake")) {
        Bytes project;
        emit.graph = configure_through(arena, options, "rules.cmake.project", &project, err);
        return emit.graph && emit_cmake(&emit, project, err);
    }
    emit.graph = configure_load(arena, options, err);
    return emit.graph && clean_check_folders(emit.graph, err) &&
           (str_eq(format, "ninja") ? emit_ninja : emit_make)(&emit, err);
}

/* The file is for any machine, so it takes no remembered setting, and leaves no state behind. */
static bool generate_portable(Arena *arena, Options options, Error *err) {
    Emit emit = {arena, graph_new(arena, options.root, options.build_dir), .standalone = true};
    Bytes project;
    options.fresh = true;
    return folder_check_description(arena, &options, err) &&
           configure_text(arena, &options, "rules.cmake.portable.project", &project, err) &&
           emit_cmake(&emit, project, err);
}

int cli_gen(Arena *arena, const Options *options) {
    Error err;
    const char *format = strs_join(arena, options->words, " ");
    if (options->words.len != 1 || !str_among(format, "ninja make cmake")) {
        error_set(&err, STATUS_USAGE, "gen takes one format: ninja, make or cmake%s",
                  *format ? str_format(arena, ", not '%s'", format) : "");
        return error_report(&err);
    }
    if (str_eq(format, "cmake") && options->standalone && str_eq(options->build_dir, options->root))
        return generate_portable(arena, *options, &err) ? STATUS_OK : error_report(&err);
    int lock = cli_lock_build_folder(arena, options, &err);
    if (lock == LOCK_FAILED)
        return error_report(&err);
    bool ok = generate(arena, options, format, &err);
    lock_release(lock);
    return ok ? STATUS_OK : error_report(&err);
}
