#include "preload/lookups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Some file systems keep times to two seconds. */
enum { RECENT_SECONDS = 2 };

typedef struct Lookup {
    struct Lookup *earlier;
    Finding finding;
    char path[];
} Lookup;

static Lookup *latest;

Finding finding_at(const char *path) {
    Finding finding = {0};
    if (fstatat(AT_FDCWD, path, &finding.info, 0) != 0)
        finding.error = errno;
    return finding;
}

bool finding_is_same_file(const Finding *a, const Finding *b) {
    return !a->error && !b->error && a->info.st_dev == b->info.st_dev &&
           a->info.st_ino == b->info.st_ino;
}

bool finding_is_recent(const Finding *finding) {
    return !finding->error && !S_ISDIR(finding->info.st_mode) &&
           finding->info.st_ctime >= time(NULL) - RECENT_SECONDS;
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* What a folder holds matters only where it was looked at. */
static bool is_unchanged(const Finding *then, const Finding *now) {
    if (then->error)
        return then->error == now->error;
    return finding_is_same_file(then, now) && then->info.st_mode == now->info.st_mode &&
           (S_ISDIR(then->info.st_mode) || (then->info.st_size == now->info.st_size &&
                                            is_same_time(then->info.st_mtim, now->info.st_mtim) &&
                                            is_same_time(then->info.st_ctim, now->info.st_ctim)));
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
    memcpy(lookup->path, path, size);
    latest = lookup;
    return true;
}

bool lookups_hold(void) {
    for (const Lookup *lookup = latest; lookup; lookup = lookup->earlier) {
        Finding now = finding_at(lookup->path);
        if (!is_unchanged(&lookup->finding, &now))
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
