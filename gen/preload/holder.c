#include "preload/holder.h"

#include "preload/library.h"
#include "preload/placeholders.h"
#include "preload/regions.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_COMPILES = 256, CHECK_MILLISECONDS = 1000 };

/* A client. Its `pid` is 0 until its request has come, and its `fd` is -1 once it has hung up. */
typedef struct {
    int fd;
    pid_t pid;
} Compile;

static struct {
    const char *label;
    char socket_path[PATH_MAX], info_path[PATH_MAX], tool_path[PATH_MAX];
    char oom_score[16];
    struct stat tool;
    int info, listener, signals;
    sigset_t tool_mask;
    int64_t head_start;
    Regions regions;
    Compile compiles[MAX_COMPILES];
    int count;
} holder;

/* If our files were removed, their names may be another holder's by now. */
static void remove_own(const char *path) {
    struct stat info;
    if (fstat(holder.info, &info) == 0 && info.st_nlink)
        unlink(path);
}

static void stop_listening(void) {
    remove_own(holder.socket_path);
    close(holder.listener);
    holder.listener = -1;
}

static void require(bool condition) {
    if (!condition)
        _exit(EXIT_FAILURE);
}

/* Counts the entries of a folder of /proc whose number is above `last`. With `closes`, they are
 * descriptors, and are closed. */
static int count_above(const char *path, int last, bool closes) {
    DIR *folder = opendir(path);
    int count = 0;
    require(folder);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        bool counts = entry->d_name[0] != '.' && number > last;
        count += counts;
        if (counts && closes && number != dirfd(folder))
            close(number);
    }
    closedir(folder);
    return count;
}

/* By the name that it was started under, so that a link which now leads elsewhere is a change. */
static void note_tool(void) {
    const char *path = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    char folder[PATH_MAX] = "";
    require(*path == '/' || getcwd(folder, sizeof folder));
    require(snprintf(holder.tool_path, PATH_MAX, "%s/%s", folder, path) < PATH_MAX &&
            stat(holder.tool_path, &holder.tool) == 0);
}

/* The address goes through a descriptor, since the folder's path may be too long for it. */
static void listen_on(const char *path) {
    const char *name = strrchr(path, '/');
    char folder_path[PATH_MAX];
    require(name);
    snprintf(folder_path, sizeof folder_path, "%.*s", (int)(name - path), path);
    int folder = open(folder_path, O_PATH | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s", folder, name);
    unlink(path);
    holder.listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    require(bind(holder.listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(holder.listener, MAX_COMPILES) == 0);
    close(folder);
}

void holder_open(const char *socket_path, const char *label) {
    count_above("/proc/self/fd", HOLD_FOLDER_FD, true);
    holder.label = label ? label : "?";
    snprintf(holder.socket_path, sizeof holder.socket_path, "%s", socket_path);
    snprintf(holder.info_path, sizeof holder.info_path, "%s" HOLD_INFO_SUFFIX, socket_path);
    holder.info = open(holder.info_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    require(holder.info >= 0);
    note_tool();
    struct stat info;
    if (fcntl(holder.info, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 ||
        fstat(holder.info, &info) != 0 || !info.st_nlink)
        _exit(HOLD_STATUS_TAKEN);
    require(ftruncate(holder.info, 0) == 0);
    listen_on(socket_path);
}

/* When to leave. */

static bool is_memory_short(void) {
    char text[256] = "";
    int fd = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    const char *total = strstr(text, "MemTotal:"), *available = strstr(text, "MemAvailable:");
    return is_read && total && available &&
           strtoull(strchr(available, ':') + 1, NULL, 10) <
               strtoull(strchr(total, ':') + 1, NULL, 10) / 10;
}

static bool should_leave(void) {
    struct stat info, tool;
    return fstat(holder.info, &info) != 0 || !info.st_nlink ||
           (!holder.count && llabs(time(NULL) - info.st_mtime) > HOLD_IDLE_SECONDS) ||
           stat(holder.tool_path, &tool) != 0 || tool.st_ino != holder.tool.st_ino ||
           tool.st_ctime != holder.tool.st_ctime || is_memory_short();
}

/* The higher it is, the sooner the kernel kills us for memory. `before` may be NULL. */
static void set_oom_score(const char *score, char *before, size_t size) {
    int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    if (!before || read(fd, before, size - 1) > 0)
        dprintf(fd, "%s", score);
    close(fd);
}

/* One compile. */

static int64_t cpu_of(const struct rusage *usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * INT64_C(1000000000) +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

static void reply(const Compile *compile, HoldReply message) {
    message.pid = compile->pid;
    message.head_start = holder.head_start;
    if (compile->fd >= 0)
        send(compile->fd, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
    futimens(holder.info, NULL);
}

/* What the tool printed before it was held belongs to every compile. */
static void take_over_stream(int stream, int fd) {
    static char block[1 << 16];
    ssize_t len;
    for (off_t at = 0; (len = pread(stream, block, sizeof block, at)) > 0; at += len)
        require(write(fd, block, (size_t)len) == len);
    require(!len && dup2(fd, stream) >= 0);
}

static void become_compile(const int *fds, int input, off_t position, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    require(getppid() == parent);
    for (int i = 0; i < holder.count; i++)
        if (holder.compiles[i].fd >= 0)
            close(holder.compiles[i].fd);
    close(holder.info);
    close(holder.listener);
    close(holder.signals);
    take_over_stream(STDOUT_FILENO, fds[REQUEST_OUT]);
    take_over_stream(STDERR_FILENO, fds[REQUEST_ERR]);
    int text = openat(fds[REQUEST_FOLDER], HOLD_TEXT, O_RDONLY);
    int values = openat(fds[REQUEST_FOLDER], HOLD_VALUES, O_RDONLY);
    require(input < 0 || (lseek(text, position, SEEK_SET) == position && dup2(text, input) >= 0));
    require(text >= 0 && values >= 0 && dup2(fds[REQUEST_FOLDER], HOLD_FOLDER_FD) >= 0 &&
            fchdir(fds[REQUEST_CWD]) == 0 && placeholders_fill(values));
    close(text);
    close(values);
    set_oom_score(holder.oom_score, NULL, 0);
    sigprocmask(SIG_SETMASK, &holder.tool_mask, NULL);
}

static bool receive_request(int fd, int *fds) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(REQUEST_FDS * sizeof(int))];
    } control = {0};
    char byte;
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (recvmsg(fd, &message, MSG_DONTWAIT) != 1 ||
        control.header.cmsg_len != CMSG_LEN(REQUEST_FDS * sizeof(int)))
        return false;
    memcpy(fds, CMSG_DATA(&control.header), REQUEST_FDS * sizeof(int));
    return true;
}

/* Handles a request or a hang-up. Returns true in the child that is to compile. */
static bool hear(Compile *compile, bool has_hung_up, int input, off_t position) {
    int fds[REQUEST_FDS];
    if (compile->pid) {
        kill(compile->pid, SIGKILL);
    } else if (!has_hung_up && receive_request(compile->fd, fds)) {
        pid_t parent = getpid(), pid = fork();
        if (!pid)
            become_compile(fds, input, position, parent);
        for (int i = 0; i < REQUEST_FDS; i++)
            close(fds[i]);
        if (pid >= 0) {
            compile->pid = pid;
            if (pid)
                reply(compile, (HoldReply){0});
            return !pid;
        }
    }
    close(compile->fd);
    compile->fd = -1;
    return false;
}

static void reap(void) {
    for (int i = holder.count; i-- > 0;) {
        Compile *compile = &holder.compiles[i];
        struct rusage usage;
        int status;
        if (compile->pid && wait4(compile->pid, &status, WNOHANG, &usage) == compile->pid)
            reply(compile, (HoldReply){.wait_status = status,
                                       .cpu = cpu_of(&usage),
                                       .peak_memory = (uint64_t)usage.ru_maxrss << 10});
        else if (compile->pid || compile->fd >= 0)
            continue;
        if (compile->fd >= 0)
            close(compile->fd);
        *compile = holder.compiles[--holder.count];
    }
}

static void accept_client(void) {
    int fd = accept4(holder.listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (holder.count < MAX_COMPILES && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.uid == geteuid())
        holder.compiles[holder.count++] = (Compile){fd, 0};
    else
        close(fd);
}

/* Stopping, and serving. */

/* A child would lack other threads, and would share the position in any other open file. */
static void settle(int input) {
    int expected_fds = 3 + (input >= 0); /* our two, the one that lists them, and the input */
    require(count_above("/proc/self/task", 0, false) == 1 &&
            count_above("/proc/self/fd", HOLD_FOLDER_FD, false) == expected_fds &&
            regions_list(&holder.regions) && placeholders_find(&holder.regions));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    holder.head_start = cpu_of(&usage);
    /* Standard input is /dev/null. This lets go of the build's files, and keeps their numbers. */
    require((input < 0 || dup2(STDIN_FILENO, input) >= 0) &&
            dup2(STDIN_FILENO, HOLD_FOLDER_FD) >= 0 && chdir("/") == 0);
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    sigaddset(&caught, SIGTERM);
    sigaddset(&caught, SIGUSR1);
    sigprocmask(SIG_BLOCK, &caught, &holder.tool_mask);
    holder.signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    require(holder.signals >= 0 && dprintf(holder.info, "%s", holder.label) > 0);
    set_oom_score("1000", holder.oom_score, sizeof holder.oom_score);
    prctl(PR_SET_PDEATHSIG, 0);
}

/* The child becomes the holder, and is an orphan. Compiles could not follow it. */
static void leave_parent(void) {
    require(!holder.count);
    if (fork())
        _exit(EXIT_SUCCESS);
    require(fcntl(holder.info, F_SETLKW, &(struct flock){.l_type = F_WRLCK}) == 0);
}

/* Returns whether we were asked to leave. */
static bool take_signals(void) {
    bool asked = false;
    for (struct signalfd_siginfo info; read(holder.signals, &info, sizeof info) == sizeof info;) {
        asked |= info.ssi_signo == SIGTERM;
        if (info.ssi_signo == SIGUSR1)
            leave_parent();
    }
    return asked;
}

/* A holder that leaves lets its compiles finish first. */
void holder_serve(int input) {
    off_t position = lseek(input, 0, SEEK_CUR);
    settle(input);
    while (holder.listener >= 0 || holder.count) {
        struct pollfd polls[2 + MAX_COMPILES] = {{holder.signals, POLLIN, 0},
                                                 {holder.listener, POLLIN, 0}};
        for (int i = 0; i < holder.count; i++)
            polls[2 + i] = (struct pollfd){holder.compiles[i].fd, POLLIN, 0};
        poll(polls, 2 + (nfds_t)holder.count, CHECK_MILLISECONDS);
        for (int i = 0; i < holder.count; i++)
            if (polls[2 + i].revents &&
                hear(&holder.compiles[i], polls[2 + i].revents & POLLHUP, input, position))
                return;
        if (polls[1].revents)
            accept_client();
        bool was_asked = take_signals();
        reap();
        if (holder.listener >= 0 && (was_asked || should_leave()))
            stop_listening();
    }
    remove_own(holder.info_path);
    _exit(EXIT_SUCCESS);
}
