#include "graph/watch.h"

#include "os/clock.h"
#include "os/file_clock.h"
#include "os/glob.h"
#include "os/process.h"

static Digest see_file(const char *path) {
    return (Digest){file_info(path).stamp, 0};
}

static Digest see_env(const char *name) {
    const char *value = env_get(name);
    return digest_of(bytes_of(value ? value : ""));
}

Digest watch_see_files(Strs files) {
    Digest seen = {0};
    digest_add_strs(&seen, files);
    return seen;
}

/* Unset when a folder changed at or after `moment`, since the glob may have missed that. */
static Digest stamp_folders(Strs folders, int64_t moment) {
    Digest stamp = {0};
    VEC_EACH (folder, folders) {
        FileInfo info = file_info(*folder);
        if (file_changed_since(*folder, info, moment))
            return (Digest){0};
        digest_add_number(&stamp, info.stamp);
    }
    return stamp;
}

static void add_once(Graph *graph, WatchKind kind, const char *subject) {
    Map *watched = kind == WATCH_FILE ? &graph->watched_files : &graph->watched_variables;
    if (map_find(watched, subject))
        return;
    Watch watch = {kind, str_copy(graph->arena, subject), "",
                   .seen = kind == WATCH_FILE ? see_file(subject) : see_env(subject)};
    map_add(graph->arena, watched, watch.subject);
    VEC_PUSH(graph->arena, &graph->watches, watch);
}

void watch_file(Graph *graph, const char *path) {
    add_once(graph, WATCH_FILE, path);
}

const char *watch_env(Graph *graph, const char *name) {
    add_once(graph, WATCH_ENV, name);
    return env_get(name);
}

Strs watch_glob(Graph *graph, const char *folder, const char *pattern) {
    Arena *arena = graph->arena;
    Watch watch = {WATCH_GLOB, str_copy(arena, pattern), .folder = str_copy(arena, folder)};
    int64_t before = clock_file_time();
    Glob glob = glob_expand(arena, watch.folder, watch.subject);
    watch.seen = watch_see_files(glob.files);
    watch.folders = glob.folders;
    watch.folders_stamp = stamp_folders(glob.folders, before);
    VEC_PUSH(arena, &graph->watches, watch);
    /* What such a link names can appear without a change to any of those folders. */
    VEC_EACH (link, glob.dangling)
        watch_file(graph, *link);
    return glob.files;
}

static bool glob_holds(const Watch *watch) {
    if (digest_is_set(watch->folders_stamp) &&
        digest_eq(watch->folders_stamp, stamp_folders(watch->folders, INT64_MAX)))
        return true;
    Arena *arena = arena_new();
    Glob glob = glob_expand(arena, watch->folder, watch->subject);
    /* A new folder counts even when it is empty: emitted files must learn to watch it. */
    bool holds = digest_eq(watch->seen, watch_see_files(glob.files)) &&
                 digest_eq(watch_see_files(watch->folders), watch_see_files(glob.folders));
    arena_free(arena);
    return holds;
}

const Watch *watch_first_changed(const Graph *graph) {
    VEC_EACH (watch, graph->watches) {
        bool holds = watch->kind == WATCH_GLOB   ? glob_holds(watch)
                     : watch->kind == WATCH_FILE ? digest_eq(watch->seen, see_file(watch->subject))
                                                 : digest_eq(watch->seen, see_env(watch->subject));
        if (!holds)
            return watch;
    }
    return NULL;
}
