#include "os/scratch.h"

#include "base/path.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PREFIX "cubuild.tmp."
#define LOCK_NAME "cubuild.lock"

static bool is_private_folder(const char *path) {
    struct stat st;
    return lstat(path, &st) == 0 && S_ISDIR(st.st_mode) && st.st_uid == geteuid() &&
           !(st.st_mode & 077);
}

/* A folder's lock file gets its name only once it is held, so a free one means a dead owner. */
static void sweep(Arena *arena, const char *parent) {
    Strs names = folder_list(arena, parent);
    VEC_EACH (name, names) {
        if (!str_starts(*name, PREFIX))
            continue;
        const char *folder = path_join(arena, parent, *name);
        const char *lock_path = path_join(arena, folder, LOCK_NAME);
        if (!is_private_folder(folder) || !file_exists(lock_path))
            continue;
        int lock = lock_try(lock_path, NULL);
        if (lock >= 0)
            folder_remove(folder);
        lock_release(lock);
    }
}

bool scratch_fits(const char *parent) {
    /* nvcc splits or expands a keep folder's name at these. */
    return !strpbrk(parent, "$`\"',=\\\n");
}

static const char *temporary_parent(Arena *arena) {
    const char *parent = env_get("TMPDIR") ? file_real_path(arena, env_get("TMPDIR")) : NULL;
    return parent && scratch_fits(parent) ? parent : "/tmp";
}

bool scratch_create(Arena *arena, Scratch *scratch, Error *err) {
    const char *parent = scratch->parent ? scratch->parent : temporary_parent(arena);
    sweep(arena, parent);
    char *path = str_format(arena, "%s/" PREFIX "XXXXXX", parent);
    if (!mkdtemp(path))
        return error_system(err, "create a temporary folder in", parent);
    const char *draft = path_join(arena, path, "new.lock");
    scratch->path = path;
    scratch->lock = lock_try(draft, NULL);
    if (scratch->lock >= 0)
        rename(draft, path_join(arena, path, LOCK_NAME));
    return true;
}

void scratch_remove(Scratch *scratch) {
    if (!scratch->path)
        return;
    folder_remove(scratch->path);
    lock_release(scratch->lock);
    /* NFS keeps an open file's folder from being removed. */
    rmdir(scratch->path);
    scratch->path = NULL;
}

bool scratch_is_full(const Scratch *scratch) {
    struct statvfs disk;
    return scratch->path && statvfs(scratch->path, &disk) == 0 && disk.f_blocks &&
           disk.f_bavail * disk.f_frsize < (1 << 20);
}

const char *scratch_user_folder(Arena *arena) {
    const char *parents[] = {env_get("XDG_RUNTIME_DIR"), "/tmp", env_get("TMPDIR")};
    for (size_t i = 0; i < COUNT(parents); i++) {
        if (!parents[i])
            continue;
        const char *path = str_format(arena, "%s/cubuild-%u", parents[i], (unsigned)geteuid());
        mkdir(path, 0700);
        if (is_private_folder(path))
            return path;
    }
    return NULL;
}
