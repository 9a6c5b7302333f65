#include "os/companion.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void close_held(int *fd) {
    if (*fd > 0)
        close(*fd);
    *fd = 0;
}

/* In the child. Other threads may have held locks at the fork, so this makes system calls only. */
static void become(const char *program, char **argv, char **env, int input, int output,
                   pid_t parent) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (getppid() == parent && dup2(input, 0) == 0 && dup2(output, 1) == 1 && dup2(output, 2) == 2)
        execve(program, argv, env);
    _exit(127);
}

static pid_t spawn(const char *program, char **argv, char **env, int input, int output) {
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become(program, argv, env, input, output, parent);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}

bool companion_start(Companion *companion, Strs argv, Strs env, bool with_input, Error *err) {
    Arena *arena = arena_new();
    const char *program = file_find_program(arena, argv.items[0], NULL);
    /* A file and not a pipe, so that writing neither blocks it nor fails once we are gone. */
    int output = memfd_create("output", MFD_CLOEXEC), ends[2] = {-1, -1};
    pid_t pid = -1;
    if (!program)
        errno = ENOENT;
    else if (output >= 0 && fcntl(output, F_SETFL, O_APPEND) == 0 && pipe2(ends, O_CLOEXEC) == 0)
        pid = spawn(program, process_argv(arena, argv), process_argv(arena, env), ends[0], output);
    if (pid < 0)
        error_system(err, "run", argv.items[0]);
    arena_free(arena);
    close_held(&ends[0]);
    int id = pid < 0 ? 0 : pid;
    *companion = (Companion){id, id, 127, output, ends[1], .heard_at = clock_now()};
    if (!with_input)
        companion_close_input(companion);
    if (pid < 0)
        companion_close(companion);
    return pid > 0;
}

static bool reap(Companion *companion, int how) {
    int status = 0;
    if (companion->pid && waitpid(companion->pid, &status, how) == companion->pid) {
        companion->pid = 0;
        companion->status =
            WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return !companion->pid;
}

bool companion_has_ended(Companion *companion) {
    return reap(companion, WNOHANG);
}

static int64_t output_size(const Companion *companion) {
    struct stat st;
    return companion->output > 0 && fstat(companion->output, &st) == 0 ? st.st_size : 0;
}

const char *companion_output(const Companion *companion, Arena *arena) {
    size_t size = (size_t)output_size(companion);
    char *text = arena_alloc(arena, size + 1);
    return size && pread(companion->output, text, size, 0) > 0 ? text : "";
}

int64_t companion_silence(Companion *companion) {
    int64_t size = output_size(companion);
    if (size != companion->heard)
        companion->heard_at = clock_now();
    companion->heard = size;
    return clock_now() - companion->heard_at;
}

void companion_close_input(Companion *companion) {
    close_held(&companion->input);
}

void companion_signal(const Companion *companion, int signal) {
    if (companion->pid)
        kill(companion->pid, signal);
}

bool companion_await(Companion *companion, int64_t deadline) {
    while (!companion_has_ended(companion) && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
    return !companion->pid;
}

void companion_close(Companion *companion) {
    companion_signal(companion, SIGKILL);
    reap(companion, 0);
    companion->pid = 0;
    close_held(&companion->input);
    close_held(&companion->output);
}

bool companion_reap_orphans(int group) {
    pid_t pid = -1;
    while (group && (pid = waitpid(-group, NULL, WNOHANG)) > 0) {
    }
    return pid < 0;
}
