#include "os/glob.h"

#include "base/path.h"
#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

typedef struct {
    Arena *arena;
    Strs parts;
    Glob found;
    const char *loop; /* the first by name, so that the order of a listing does not matter */
} Walk;

/* Compares up to the next '/' of each. */
static bool name_matches(const char *pattern, const char *name) {
    const char *star = NULL, *resume = NULL;
    while (*name && *name != '/') {
        if (*pattern == '*') {
            star = ++pattern;
            resume = name;
        } else if (*pattern == *name) {
            pattern++, name++;
        } else if (star) {
            pattern = star;
            name = ++resume;
        } else {
            return false;
        }
    }
    pattern += strspn(pattern, "*");
    return !*pattern || *pattern == '/';
}

bool glob_match(const char *pattern, const char *path) {
    const char *next_pattern = strchr(pattern, '/'), *next_path = strchr(path, '/');
    if (str_eq(pattern, "**"))
        return true;
    if (str_starts(pattern, "**/"))
        return glob_match(pattern + 3, path) || (next_path && glob_match(pattern, next_path + 1));
    if (!name_matches(pattern, path))
        return false;
    if (next_pattern && next_path)
        return glob_match(next_pattern + 1, next_path + 1);
    return !next_pattern && !next_path;
}

static bool is_build_folder(Walk *walk, const char *path) {
    return file_exists(path_join(walk->arena, path, STATE_FOLDER)) ||
           file_exists(path_join(walk->arena, path, "CMakeCache.txt"));
}

static bool is_real_folder(const char *path, unsigned char type) {
    struct stat st;
    return type == DT_DIR || (type == DT_UNKNOWN && lstat(path, &st) == 0 && S_ISDIR(st.st_mode));
}

static void visit(Walk *walk, const char *folder, size_t depth);

/* A link that never ends, or one that a wildcard would follow back to where it came from. */
static bool is_loop(Walk *walk, const char *path, size_t depth) {
    struct stat st;
    if (stat(path, &st) != 0)
        return errno == ELOOP;
    if (!S_ISDIR(st.st_mode) || depth + 1 == walk->parts.len || !file_is_link(path))
        return false;
    const char *there = file_real_path(walk->arena, path);
    const char *here = file_real_path(walk->arena, path_dir(walk->arena, path));
    return there && here && path_under(here, there);
}

static void visit_match(Walk *walk, const char *path, unsigned char type, size_t depth) {
    if (type != DT_REG && type != DT_DIR && is_loop(walk, path, depth)) {
        if (!walk->loop || strcmp(path, walk->loop) < 0)
            walk->loop = path;
    } else if (type != DT_REG && type != DT_DIR && !file_exists(path) && file_is_link(path)) {
        VEC_PUSH(walk->arena, &walk->found.dangling, path);
    } else if (depth + 1 < walk->parts.len) {
        if (type != DT_REG && file_info(path).is_folder && !is_build_folder(walk, path))
            visit(walk, path, depth + 1);
    } else if (type == DT_REG || file_info(path).is_regular) {
        VEC_PUSH(walk->arena, &walk->found.files, path);
    }
}

static void visit_wildcard(Walk *walk, const char *folder, size_t depth) {
    const char *part = walk->parts.items[depth];
    bool recursive = str_eq(part, "**");
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    VEC_PUSH(walk->arena, &walk->found.folders, folder);
    if (recursive)
        visit(walk, folder, depth + 1);
    for (struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if ((*name == '.' && *part != '.') || str_among(name, ". ..") || !name_matches(part, name))
            continue;
        const char *path = path_join(walk->arena, folder, name);
        if (!recursive)
            visit_match(walk, path, entry->d_type, depth);
        else if (is_real_folder(path, entry->d_type) && !is_build_folder(walk, path))
            visit(walk, path, depth);
    }
    closedir(listing);
}

static void visit(Walk *walk, const char *folder, size_t depth) {
    const char *part = walk->parts.items[depth];
    if (strchr(part, '*')) {
        visit_wildcard(walk, folder, depth);
        return;
    }
    const char *path = path_clean(walk->arena, path_join(walk->arena, folder, part));
    if (depth + 1 < walk->parts.len && file_info(path).is_folder) {
        visit(walk, path, depth + 1);
        return;
    }
    VEC_PUSH(walk->arena, &walk->found.folders, folder);
    visit_match(walk, path, DT_UNKNOWN, depth);
}

Glob glob_expand(Arena *arena, const char *folder, const char *pattern) {
    Walk walk = {.arena = arena};
    Strs parts = str_split(arena, pattern, "/");
    /* A second "**" in a row matches nothing new, and would multiply the work. */
    for (size_t i = 0; i < parts.len; i++)
        if (!i || !str_eq(parts.items[i], "**") || !str_eq(parts.items[i - 1], "**"))
            VEC_PUSH(arena, &walk.parts, parts.items[i]);
    if (!walk.parts.len)
        return walk.found;
    if (str_eq(walk.parts.items[walk.parts.len - 1], "**"))
        VEC_PUSH(arena, &walk.parts, "*");
    visit(&walk, *pattern == '/' ? "/" : folder, 0);
    if (walk.loop) {
        /* No file's path ends in a slash. As a match, the loop is seen by whoever watches these. */
        walk.found.files.len = 0;
        VEC_PUSH(arena, &walk.found.files, str_format(arena, "%s/", walk.loop));
    }
    strs_sort_unique(&walk.found.files);
    strs_sort_unique(&walk.found.folders);
    strs_sort_unique(&walk.found.dangling);
    return walk.found;
}

bool glob_check(Strs files, Error *err) {
    return files.len != 1 || !str_ends(files.items[0], "/") ||
           error_set(err, STATUS_USAGE, "a glob runs into a loop of symbolic links at %.*s",
                     (int)strlen(files.items[0]) - 1, files.items[0]);
}
