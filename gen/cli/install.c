/* cubuild install: carries out the list that rules/install/plan.lua saves. After its format and the
 * extensions of headers, that holds a kind, a source and a destination for each entry. */
#include "base/map.h"
#include "base/path.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/trial.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LIST_FORMAT "cubuild install list 1"
#define INSTALL_TARGET "install/files"

enum { HEAD_FIELDS = 2, ENTRY_FIELDS = 3, DATA_MODE = 0644, PROGRAM_MODE = 0755 };

typedef struct {
    const char *kind;   /* "file", "program", "link" or "text" */
    const char *source; /* a path, a link's target or the text */
    const char *destination;
} Copy;

typedef struct {
    Arena *arena;
    const char *prefix; /* with DESTDIR */
    const char *header_extensions;
    const char *package; /* a folder that every prefix with our headers has, or NULL */
    VEC(Copy) copies;
    Map sources; /* by destination */
    bool dry_run;
} Installation;

static bool read_list(Arena *arena, const Options *options, Strs *fields, Error *err) {
    const char *path = path_join(arena, options->build_dir, STATE_FOLDER "/install");
    if (options->dry_run && !options->no_build)
        path = trial_or_real(arena, options->build_dir, path);
    Bytes saved = {"", 0};
    (void)file_read(arena, path, &saved, NULL);
    for (const char *field = saved.data; field < saved.data + saved.len; field += strlen(field) + 1)
        VEC_PUSH(arena, fields, field);
    if (fields->len < HEAD_FIELDS || !str_eq(fields->items[0], LIST_FORMAT) ||
        (fields->len - HEAD_FIELDS) % ENTRY_FIELDS) {
        error_set(err, STATUS_USAGE, "this cubuild has not configured %s; leave out --no-build",
                  options->build_dir);
        return false;
    }
    return fields->len > HEAD_FIELDS ||
           error_set(err, STATUS_USAGE, "nothing to install: no target has install = true");
}

static bool add_copy(Installation *installation, Copy copy, Error *err) {
    Arena *arena = installation->arena;
    bool is_new;
    MapEntry *entry = map_put(arena, &installation->sources, copy.destination, &is_new);
    if (!is_new)
        return error_set(err, STATUS_USAGE, "both %s and %s would be installed as %s",
                         (const char *)entry->pointer, copy.source, copy.destination);
    entry->pointer = (void *)copy.source;
    if (!installation->dry_run && str_among(copy.kind, "file program") && !file_exists(copy.source))
        return error_set(err, STATUS_FAILED, "%s is not built; leave out --no-build", copy.source);
    VEC_PUSH(arena, &installation->copies, copy);
    return true;
}

/* Whether `file` is in the include/ of another prefix of this project, somewhere below `folder`. */
static bool was_installed(const Installation *installation, const char *folder, const char *file) {
    Arena *arena = installation->arena;
    const char *at = file + strlen(folder);
    while (installation->package && (at = strstr(at + 1, "/include/")))
        if (file_exists(path_join(arena, arena_copy(arena, file, (size_t)(at - file)),
                                  installation->package)))
            return true;
    return false;
}

static bool add_headers(Installation *installation, Copy folder, Error *err) {
    Arena *arena = installation->arena;
    const char *installed = path_join(arena, installation->prefix, folder.destination);
    Strs files = glob_expand(arena, folder.source, "**/*").files;
    if (!glob_check(files, err))
        return false;
    VEC_EACH (file, files) {
        const char *extension = path_extension(*file);
        bool is_header = str_eq(folder.kind, "folder") ||
                         (*extension && str_among(extension + 1, installation->header_extensions));
        if (!is_header || path_under(*file, installed) ||
            was_installed(installation, folder.source, *file))
            continue;
        const char *name = path_join(arena, folder.destination, path_under(*file, folder.source));
        if (!add_copy(installation, (Copy){"file", *file, name}, err))
            return false;
    }
    return true;
}

static bool place_link(const char *target, const char *path, Error *err) {
    unlink(path);
    return folder_create_for(path, err) &&
           (symlink(target, path) == 0 || error_system(err, "create", path));
}

/* A file is replaced and not written into, since a running program may have it mapped. */
static bool place_file(Copy copy, const char *path, Error *err) {
    Arena *scratch = arena_new();
    Bytes content = bytes_of(copy.source);
    bool ok = (str_eq(copy.kind, "text") || file_read(scratch, copy.source, &content, err)) &&
              file_update(path, content, err);
    arena_free(scratch);
    mode_t mode = str_eq(copy.kind, "program") ? PROGRAM_MODE : DATA_MODE;
    return ok && (chmod(path, mode) == 0 || error_system(err, "set the mode of", path));
}

static const char *full_prefix(Arena *arena, const Options *options) {
    const char *here = folder_current(arena), *staging = env_get("DESTDIR");
    here = here ? here : options->root;
    const char *prefix = path_join(arena, here, options->prefix ? options->prefix : "/usr/local");
    if (staging)
        prefix = str_format(arena, "%s%s", path_join(arena, here, staging), prefix);
    return path_clean(arena, prefix);
}

/* Nothing is written until all of it is known to be there. */
static bool copy_all(Arena *arena, const Options *options, Error *err) {
    Strs fields = {0};
    if (!read_list(arena, options, &fields, err))
        return false;
    Installation installation = {arena, full_prefix(arena, options),
                                 .header_extensions = fields.items[1], .dry_run = options->dry_run};
    for (size_t at = HEAD_FIELDS; at < fields.len; at += ENTRY_FIELDS)
        if (str_starts(fields.items[at + 2], "lib/cmake/") && !installation.package)
            installation.package = path_dir(arena, fields.items[at + 2]);
    for (size_t at = HEAD_FIELDS; at < fields.len; at += ENTRY_FIELDS) {
        Copy copy = {fields.items[at], fields.items[at + 1], fields.items[at + 2]};
        if (str_eq(copy.kind, "refusal"))
            return error_set(err, STATUS_USAGE, "%s", copy.source);
        if (!(str_among(copy.kind, "folder headers") ? add_headers : add_copy)(&installation, copy,
                                                                               err))
            return false;
    }
    umask(S_IWGRP | S_IWOTH);
    VEC_EACH (copy, installation.copies) {
        const char *path = path_join(arena, installation.prefix, copy->destination);
        printf("INSTALL %s\n", path);
        if (options->dry_run)
            continue;
        bool is_link = str_eq(copy->kind, "link");
        if (!(is_link ? place_link(copy->source, path, err) : place_file(*copy, path, err)))
            return false;
    }
    return true;
}

/* A project with nothing to install has no such target, and the list then says so. */
static int build_first(Arena *arena, const Options *options, int lock) {
    Error err;
    const Graph *graph = configure_load(arena, options, &err);
    if (!graph)
        return error_report(&err);
    VEC_EACH (target, graph->targets)
        if (str_eq(target->name, INSTALL_TARGET))
            return cli_run_goals(arena, options, graph, target->files, lock);
    return STATUS_OK;
}

int cli_install(Arena *arena, const Options *options) {
    Error err;
    if (options->words.len) {
        error_set(&err, STATUS_USAGE, "install takes no argument such as '%s'; use --prefix DIR",
                  options->words.items[0]);
        return error_report(&err);
    }
    int lock = cli_lock_build_folder(arena, options, &err);
    if (lock == LOCK_FAILED)
        return error_report(&err);
    int status = options->no_build ? STATUS_OK : build_first(arena, options, lock);
    if (status == STATUS_OK && !copy_all(arena, options, &err))
        status = error_report(&err);
    lock_release(lock);
    return status;
}
