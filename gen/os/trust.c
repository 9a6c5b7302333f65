#include "os/trust.h"

#include "base/path.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_trusted(const struct stat *st, const char *trusted_file) {
    struct stat file;
    if (st->st_uid == geteuid() || st->st_uid == 0)
        return true;
    if (trusted_file && stat(trusted_file, &file) == 0 && file.st_uid == st->st_uid)
        return true;
    return S_ISDIR(st->st_mode) && (st->st_mode & S_IWGRP) &&
           (st->st_gid == getegid() || group_member(st->st_gid));
}

const char *trust_planted_folder(Arena *arena, const char *path, const char *trusted_file) {
    for (; *path == '/' && !str_eq(path, "/"); path = path_dir(arena, path)) {
        struct stat st, parent;
        if (lstat(path, &st) == 0 && !is_trusted(&st, trusted_file) &&
            stat(path_dir(arena, path), &parent) == 0 && (parent.st_mode & S_ISVTX) &&
            (parent.st_mode & S_IWOTH))
            return path;
    }
    return NULL;
}
