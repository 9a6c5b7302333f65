#include "os/holders.h"

#include "base/path.h"
#include "os/family.h"
#include "os/file.h"
#include "os/scratch.h"
#include "preload/library.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

const char *holders_folder(Arena *arena) {
    const char *user = scratch_user_folder(arena);
    const char *folder = user ? path_join(arena, user, "held-v1") : NULL;
    if (folder)
        mkdir(folder, 0700);
    return folder;
}

static void remove_files(const char *folder, const char *name) {
    Arena *arena = arena_new();
    unlink(path_join(arena, folder, name));
    unlink(str_format(arena, "%s/%s" HOLD_INFO_SUFFIX, folder, name));
    arena_free(arena);
}

/* A holder's files are removed only under its lock, or a new holder could lose them. */
static bool look_at(Arena *arena, const char *folder, Holder *holder) {
    const char *path = str_format(arena, "%s/%s" HOLD_INFO_SUFFIX, folder, holder->name);
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return false;
    struct flock lock = {.l_type = F_WRLCK};
    struct stat info;
    bool lives = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (!lives && fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 &&
        fstat(fd, &info) == 0 && info.st_nlink)
        remove_files(folder, holder->name);
    close(fd);
    Bytes label;
    if (!lives || !file_read(arena, path, &label, NULL))
        return false;
    Family alone = family_of(arena, (Family){0}, lock.l_pid);
    holder->label = label.len ? label.data : NULL;
    holder->pid = lock.l_pid;
    holder->memory = alone.len ? alone.items[0].resident : 0;
    holder->last_use = file_info(path).mtime;
    return true;
}

static int by_last_use(const void *a, const void *b) {
    int64_t first = ((const Holder *)a)->last_use, second = ((const Holder *)b)->last_use;
    return (first > second) - (first < second);
}

Holders holders_list(Arena *arena, const char *folder) {
    Holders holders = {0};
    Strs names = folder ? folder_list(arena, folder) : (Strs){0};
    VEC_EACH (name, names) {
        if (!str_ends(*name, HOLD_INFO_SUFFIX))
            continue;
        Holder holder = {.name =
                             arena_copy(arena, *name, strlen(*name) - strlen(HOLD_INFO_SUFFIX))};
        if (look_at(arena, folder, &holder))
            VEC_PUSH(arena, &holders, holder);
    }
    if (holders.len)
        qsort(holders.items, holders.len, sizeof(Holder), by_last_use);
    return holders;
}

void holder_dismiss(const Holder *holder) {
    if (holder->pid > 0)
        kill(holder->pid, SIGTERM);
}

/* One that we cannot signal leaves within a second of losing its files. */
void holder_kill(const char *folder, const Holder *holder) {
    remove_files(folder, holder->name);
    if (holder->pid > 0)
        kill(holder->pid, SIGKILL);
}

void holders_disown(void) {
    Arena *arena = arena_new();
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    Holders holders = holders_list(arena, holders_folder(arena));
    VEC_EACH (holder, holders) {
        Family alone = family_of(arena, (Family){0}, holder->pid);
        if (alone.len && alone.items[0].parent == getpid()) {
            kill(holder->pid, SIGUSR1);
            kill(holder->pid, SIGCONT);
            TEMP_FAILURE_RETRY(waitpid(holder->pid, NULL, 0));
        }
    }
    while (waitpid(-1, NULL, WNOHANG) > 0) {
    }
    arena_free(arena);
}

int holder_connect(const char *folder, const char *name) {
    int folder_fd = open(folder, O_PATH | O_CLOEXEC);
    if (folder_fd < 0)
        return -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", folder_fd, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        close(fd);
        fd = -1;
    }
    close(folder_fd);
    return fd;
}
