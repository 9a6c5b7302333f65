/* Tells when something may have happened to a set of paths, through inotify. It watches folders
 * and not files, so it makes no difference whether a path exists, or how it is replaced. */
#ifndef CUBUILD_OS_NOTIFY_H
#define CUBUILD_OS_NOTIFY_H

#include "base/error.h"
#include "base/map.h"
#include "base/str.h"

/* Start with notify_new. */
typedef struct {
    const char *home;
    int fd; /* readable when there is something for notify_read; -1 before the first set */
    Arena *arena;
    VEC(int) watches;
    Map concerns; /* "WATCH/NAME" for an entry, "WATCH/" for a listing, "WATCH" for a folder */
} Notify;

/* `home` is a real path. The folders that hold it are taken to stay where they are. */
Notify notify_new(const char *home);
void notify_close(Notify *notify);

/* Replaces the set with these absolute paths, the folders and links that lead to them, and the
 * listings of `folders`. What happened before the call may go untold, so look at the paths after
 * it. Call it again after each event, since the way to a path may have changed. Fails at one of
 * the kernel's limits. */
bool notify_follow(Notify *notify, Strs paths, Strs folders, Error *err);
/* Takes the events that are waiting, and returns whether any concerns the set. A file that is being
 * written counts when it is closed. */
bool notify_read(Notify *notify);

#endif
