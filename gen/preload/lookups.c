#include "preload/lookups.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Some file systems keep times to two seconds. */
enum { RECENT_SECONDS = 2 };

typedef struct Lookup {
    struct Lookup *earlier;
    Finding finding;
    const char *real_path; /* NULL unless that was asked for */
    char path[];
} Lookup;

static Lookup *latest;

Finding finding_at(const char *path) {
    Finding finding = {0};
    if (statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &finding.info) != 0)
        finding.error = errno;
    return finding;
}

bool finding_is_same_file(const Finding *a, const Finding *b) {
    return !a->error && !b->error && a->info.stx_dev_major == b->info.stx_dev_major &&
           a->info.stx_dev_minor == b->info.stx_dev_minor && a->info.stx_ino == b->info.stx_ino;
}

bool finding_is_recent(const Finding *finding) {
    return !finding->error && !S_ISDIR(finding->info.stx_mode) &&
           finding->info.stx_ctime.tv_sec >= time(NULL) - RECENT_SECONDS;
}

static bool is_same_time(struct statx_timestamp a, struct statx_timestamp b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* What a folder holds matters only where it was looked at. */
static bool is_unchanged(const Finding *then, const Finding *now) {
    if (then->error)
        return then->error == now->error;
    return finding_is_same_file(then, now) && then->info.stx_mode == now->info.stx_mode &&
           (S_ISDIR(then->info.stx_mode) ||
            (then->info.stx_size == now->info.stx_size &&
             is_same_time(then->info.stx_mtime, now->info.stx_mtime) &&
             is_same_time(then->info.stx_ctime, now->info.stx_ctime)));
}

bool lookups_add(const char *path, const Finding *finding) {
    if (latest && strcmp(latest->path, path) == 0 && is_unchanged(&latest->finding, finding))
        return true;
    size_t size = strlen(path) + 1;
    Lookup *lookup = malloc(sizeof *lookup + size);
    if (!lookup)
        return false;
    lookup->earlier = latest;
    lookup->finding = *finding;
    lookup->real_path = NULL;
    memcpy(lookup->path, path, size);
    latest = lookup;
    return true;
}

bool lookups_add_real_path(const char *real_path) {
    if (!latest->real_path)
        latest->real_path = strdup(real_path);
    return latest->real_path && strcmp(latest->real_path, real_path) == 0;
}

bool lookups_hold(void) {
    char real[PATH_MAX];
    for (const Lookup *lookup = latest; lookup; lookup = lookup->earlier) {
        Finding now = finding_at(lookup->path);
        if (!is_unchanged(&lookup->finding, &now) ||
            (lookup->real_path &&
             (!realpath(lookup->path, real) || strcmp(real, lookup->real_path) != 0)))
            return false;
    }
    return true;
}

bool lookups_have(const Finding *file) {
    for (const Lookup *lookup = latest; lookup; lookup = lookup->earlier)
        if (finding_is_same_file(&lookup->finding, file))
            return true;
    return false;
}
