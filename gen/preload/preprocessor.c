/* The library that holds gcc's preprocessor (os/preload.h). gcc reads the whole source at once, but
 * works through it line by line. So it gets the source's first lines with blank room after them, is
 * stopped when it comes to a header that those include, and each compile fills in the room. */
#include "preload/holder.h"
#include "preload/library.h"
#include "preload/lookups.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_FDS = 256 };

static enum {
    PHASE_OURS,     /* this library's own code is running */
    PHASE_STARTING, /* gcc has not opened the source yet */
    PHASE_READING,
    PHASE_RESUMED
} phase;

static const char *source, *stop;
static int source_fd = -1;
static char *room;
static bool has_checked_folders; /* so we do see gcc look, and can look ourselves */
static char *opened[MAX_FDS];    /* the path that each descriptor was last opened with */
static Finding real_source;

static void require(bool condition) {
    if (!condition)
        _exit(EXIT_FAILURE);
}

__attribute__((constructor)) static void start(void) {
    const char *socket_path = getenv(HOLD_VARIABLE);
    if (!socket_path)
        return;
    source = getenv(HOLD_SOURCE_VARIABLE);
    stop = getenv(HOLD_STOP_VARIABLE);
    require(source && stop);
    holder_open(socket_path, getenv(HOLD_LABEL_VARIABLE));
    phase = PHASE_STARTING;
}

/* gcc leaves a header open if it has found it but not read it, as after __has_include. */
static void close_unread(void) {
    for (int fd = 0; fd < MAX_FDS; fd++) {
        off_t position = opened[fd] ? lseek(fd, 0, SEEK_CUR) : -1;
        if (position < 0)
            opened[fd] = NULL;
        else
            require(!position && close(fd) == 0);
    }
}

static void reopen_unread(void) {
    for (int fd = 0; fd < MAX_FDS; fd++) {
        int again = opened[fd] ? openat(AT_FDCWD, opened[fd], O_RDONLY | O_NOCTTY) : fd;
        require(again == fd || (again >= 0 && dup2(again, fd) == fd && close(again) == 0));
    }
}

static bool is_room_untouched(void) {
    size_t sign = strlen(HOLD_ROOM_SIGN);
    return memcmp(room, HOLD_ROOM_SIGN, sign) == 0 &&
           strspn(room + sign, " ") == HOLD_ROOM - sign - 1 && room[HOLD_ROOM - 1] == '\n';
}

static void fill_room(void) {
    int text = openat(AT_FDCWD, HOLD_FOLDER "/" HOLD_TEXT, O_RDONLY);
    require(text >= 0 && pread(text, room, HOLD_ROOM, 0) == HOLD_ROOM && close(text) == 0);
}

static void hold(void) {
    phase = PHASE_OURS;
    require(has_checked_folders && is_room_untouched());
    close_unread();
    holder_serve(-1);
    if (!lookups_hold()) {
        kill(getppid(), SIGTERM);
        _exit(HOLD_STATUS_OUTDATED);
    }
    real_source = finding_at(source);
    require(!lookups_have(&real_source));
    reopen_unread();
    fill_room();
    phase = PHASE_RESUMED;
}

/* Comes before each use of a path. gcc has seen another file in the source's place, so it would not
 * know the source again if a header included it. */
static void look_at(const char *path, bool opens) {
    if (phase == PHASE_OURS)
        return;
    int error = errno;
    require(!strstr(path, HOLD_MAGIC));
    Finding finding = phase != PHASE_RESUMED || opens ? finding_at(path) : (Finding){ENOENT, {0}};
    if (phase != PHASE_RESUMED && (finding_is_recent(&finding) || strcmp(path, stop) == 0)) {
        require(room);
        hold();
        finding = finding_at(path);
    }
    require(phase == PHASE_RESUMED ? !finding_is_same_file(&finding, &real_source)
                                   : lookups_add(path, &finding));
    errno = error;
}

static int open_path(const char *path, int flags) {
    if (phase == PHASE_STARTING && strcmp(path, source) == 0) {
        phase = PHASE_READING;
        return source_fd = openat(AT_FDCWD, HOLD_FOLDER "/" HOLD_TEXT, flags);
    }
    require(phase == PHASE_OURS || (flags & O_ACCMODE) == O_RDONLY);
    look_at(path, true);
    int fd = openat(AT_FDCWD, path, flags, 0600);
    if (fd >= 0 && phase != PHASE_OURS && phase != PHASE_RESUMED) {
        require(fd < MAX_FDS);
        free(opened[fd]);
        opened[fd] = strdup(path);
        require(opened[fd]);
    }
    return fd;
}

static int stat_path(const char *path, struct stat *info) {
    has_checked_folders |= phase == PHASE_STARTING && !finding_at(path).error;
    look_at(path, false);
    return fstatat(AT_FDCWD, path, info, 0);
}

static int stat_path_of_old(int version, const char *path, struct stat *info) {
    (void)version;
    return stat_path(path, info);
}

/* gcc names a system header by its real path, where that is shorter. */
static char *resolve(const char *path, char *resolved) {
    static char *(*real)(const char *, char *, size_t);
    if (!real)
        *(void **)&real = dlsym(RTLD_NEXT, "__realpath_chk");
    require(real);
    look_at(path, false);
    char *answer = real(path, resolved, PATH_MAX);
    require(!answer || phase == PHASE_OURS || phase == PHASE_RESUMED ||
            lookups_add_real_path(answer));
    return answer;
}

static char *resolve_anew(const char *path) {
    return resolve(path, NULL);
}

static ssize_t read_file(int fd, char *buffer, size_t size) {
    ssize_t len = syscall(SYS_read, fd, buffer, size);
    if (fd == source_fd) {
        require(len >= HOLD_ROOM);
        room = buffer + len - HOLD_ROOM;
        source_fd = -1;
    }
    return len;
}

/* As a gcc calls it that was built with _FORTIFY_SOURCE=3, such as Ubuntu's. */
static ssize_t read_file_checked(int fd, char *buffer, size_t size, size_t capacity) {
    require(size <= capacity);
    return read_file(fd, buffer, size);
}

/* gcc does not get this far with the date, or with a file that is no header. */
static void refuse(void) {
    _exit(EXIT_FAILURE);
}

/* Takes the place of a function of the C library. Which of its names gcc uses depends on how and
 * where that was built. */
#define REPLACE(name, ours)                                                                        \
    extern __typeof__(ours) as_##name __asm__(#name)                                               \
        __attribute__((alias(#ours), visibility("default")))

/* NOLINTBEGIN(*reserved-identifier,cert-dcl*) */
REPLACE(open, open_path);
REPLACE(open64, open_path);
REPLACE(stat, stat_path);
REPLACE(stat64, stat_path);
REPLACE(__xstat, stat_path_of_old);
REPLACE(__xstat64, stat_path_of_old);
REPLACE(realpath, resolve);
REPLACE(__realpath_chk, resolve);
REPLACE(canonicalize_file_name, resolve_anew);
REPLACE(read, read_file);
REPLACE(__read_chk, read_file_checked);
REPLACE(fopen, refuse);
REPLACE(fopen64, refuse);
REPLACE(localtime, refuse);
REPLACE(localtime_r, refuse);
/* NOLINTEND(*reserved-identifier,cert-dcl*) */
