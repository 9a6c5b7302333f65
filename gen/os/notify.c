#include "os/notify.h"

#include "base/path.h"
#include "os/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#define LISTING_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE)
#define EVENTS (LISTING_EVENTS | IN_CLOSE_WRITE | IN_ATTRIB | IN_DELETE_SELF | IN_MOVE_SELF)
/* As many as the kernel follows in one path. */
enum { MAX_LINKS = 40 };

typedef struct {
    Notify *notify;
    Map watches; /* by real path; 0 for a folder that cannot be watched */
    Map places;  /* for each path, the real path of the folder that it leads to, or NULL */
    int links;   /* that are being followed */
    bool is_full;
} Walk;

Notify notify_new(const char *home) {
    return (Notify){home, .fd = -1, .arena = arena_new()};
}

void notify_close(Notify *notify) {
    if (notify->fd >= 0)
        close(notify->fd);
    arena_free(notify->arena);
}

static void add_concern(Walk *walk, const char *folder, const char *name) {
    Notify *notify = walk->notify;
    Arena *arena = notify->arena;
    bool added;
    MapEntry *entry = map_put(arena, &walk->watches, folder, &added);
    if (added) {
        int watch = inotify_add_watch(notify->fd, folder, EVENTS | IN_ONLYDIR | IN_EXCL_UNLINK);
        walk->is_full |= watch < 0 && (errno == ENOSPC || errno == ENOMEM);
        entry->number = watch > 0 ? (uint64_t)watch : 0;
        if (watch > 0 && map_add(arena, &notify->concerns, str_format(arena, "%d", watch)))
            VEC_PUSH(arena, &notify->watches, watch);
    }
    if (entry->number)
        map_add(arena, &notify->concerns, str_format(arena, "%d/%s", (int)entry->number, name));
}

static const char *reach(Walk *walk, const char *path);

/* The folder is watched before its entry is looked at, so that no change falls between the two. */
static const char *step(Walk *walk, const char *folder, const char *name) {
    Arena *arena = walk->notify->arena;
    if (!*name || str_among(name, ". .."))
        return path_resolve(arena, folder, name);
    const char *path = path_join(arena, folder, name);
    const char *way_home = path_under(walk->notify->home, path);
    if (way_home && *way_home)
        return path;
    add_concern(walk, folder, name);
    const char *target = file_link_target(arena, path);
    if (!target)
        return file_info(path).is_folder ? path : NULL;
    walk->links++;
    const char *end =
        walk->links <= MAX_LINKS ? reach(walk, path_join(arena, folder, target)) : NULL;
    walk->links--;
    return end;
}

/* Goes along the path as the kernel would, as far as it exists. */
static const char *reach(Walk *walk, const char *path) {
    Arena *arena = walk->notify->arena;
    if (*path != '/' || !path[1])
        return *path == '/' ? "/" : NULL;
    MapEntry *known = map_find(&walk->places, path);
    if (known)
        return known->pointer;
    const char *folder = reach(walk, path_dir(arena, path));
    const char *place = folder ? step(walk, folder, path_base(path)) : NULL;
    map_put(arena, &walk->places, path, NULL)->pointer = place ? str_copy(arena, place) : NULL;
    return place;
}

static bool refuse(Arena *arena, const char *what, const char *limit, Error *err) {
    Bytes value = bytes_of("unknown");
    file_read(arena, path_join(arena, "/proc/sys/fs/inotify", limit), &value, NULL);
    return error_set(err, STATUS_FAILED,
                     "cannot watch the project, since this user has run out of inotify %s; end "
                     "another program that watches files, or raise the sysctl fs.inotify.%s, "
                     "which is %.*s",
                     what, limit, (int)strcspn(value.data, "\n"), value.data);
}

bool notify_follow(Notify *notify, Strs paths, Strs folders, Error *err) {
    if (notify->fd < 0)
        notify->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    if (notify->fd < 0)
        return errno == EMFILE ? refuse(notify->arena, "instances", "max_user_instances", err)
                               : error_system(err, "watch", notify->home);
    Notify old = *notify;
    *notify = (Notify){old.home, old.fd, .arena = arena_new()};
    Walk walk = {.notify = notify};
    VEC_EACH (path, paths)
        reach(&walk, *path);
    VEC_EACH (path, folders) {
        const char *folder = reach(&walk, *path);
        if (folder)
            add_concern(&walk, folder, "");
    }
    VEC_EACH (watch, old.watches)
        if (!map_find(&notify->concerns, str_format(old.arena, "%d", *watch)))
            inotify_rm_watch(notify->fd, *watch);
    arena_free(old.arena);
    return !walk.is_full || refuse(notify->arena, "watches", "max_user_watches", err);
}

static bool has_concern(const Notify *notify, int watch, const char *slash, const char *name) {
    char key[NAME_MAX + 16];
    snprintf(key, sizeof key, "%d%s%s", watch, slash, name);
    return map_find(&notify->concerns, key);
}

static bool concerns(const Notify *notify, const struct inotify_event *event) {
    if (!event->len)
        return (event->mask & IN_Q_OVERFLOW) || has_concern(notify, event->wd, "", "");
    return has_concern(notify, event->wd, "/", event->name) ||
           ((event->mask & LISTING_EVENTS) && has_concern(notify, event->wd, "/", ""));
}

bool notify_read(Notify *notify) {
    _Alignas(struct inotify_event) char events[65536];
    /* Only one read, so that a flood of events cannot keep the caller from its other work. */
    ssize_t len = notify->fd < 0 ? 0 : read(notify->fd, events, sizeof events);
    for (ssize_t at = 0; at < len;) {
        const struct inotify_event *event = (const void *)(events + at);
        if (concerns(notify, event))
            return true;
        at += (ssize_t)(sizeof *event + event->len);
    }
    return false;
}
