#include "os/attended.h"

#include "os/clock.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* How far apart we and the witness may get a signal that was sent to both. */
#define WITNESS_DELAY (100 * MILLISECOND)

/* A signal to our whole process group, as from the terminal, reaches the command by itself, and
 * must not reach it twice. Nothing in a signal says that it was one. So an idle shell in our group
 * dies of it. It is another program, so that `pkill cubuild` passes it by, and it ends when our
 * pipe closes. It misses the second of two signals that come at once, which we then pass on: that
 * is better than to lose one. */
typedef struct {
    Child shell;
    int input;
    int signal;      /* of which it last died, until we have had that one too */
    int64_t died_at; /* or rather, when we saw that */
} Witness;

static void start_witness(Witness *witness) {
    const char *argv[] = {"/bin/sh", "-c", "trap 'exit 131' QUIT; read line"};
    child_start(&witness->shell,
                &(ChildSpec){{argv, COUNT(argv), 0},
                             (char *[]){NULL},
                             .input = witness->input,
                             .out = STDERR_FILENO,
                             .err = STDERR_FILENO},
                NULL);
}

static void check_witness(Witness *witness) {
    Child *shell = &witness->shell;
    if (!shell->pid || !child_reap(shell) || shell->status <= STATUS_SIGNAL)
        return;
    witness->signal = shell->status - STATUS_SIGNAL;
    witness->died_at = clock_now();
    start_witness(witness);
}

static bool went_to_group(Witness *witness, int signal) {
    for (int64_t start = clock_now();; poll(NULL, 0, 2)) {
        check_witness(witness);
        if (witness->signal == signal && witness->died_at > start - WITNESS_DELAY) {
            witness->signal = 0;
            return true;
        }
        if (clock_now() > start + WITNESS_DELAY)
            return false;
    }
}

static void attend(Child *child, const sigset_t *held) {
    int ends[2] = {-1, -1};
    bool has_pipe = pipe2(ends, O_CLOEXEC) == 0;
    Witness witness = {.input = ends[0]};
    if (has_pipe)
        start_witness(&witness);
    while (!child_reap(child)) {
        int signal = sigwaitinfo(held, NULL);
        if (signal == SIGCHLD)
            check_witness(&witness);
        else if (signal > 0 &&
                 (!went_to_group(&witness, signal) || getpgid(child->pid) != getpgrp()))
            child_signal(child, signal);
    }
    child_kill(&witness.shell);
    close(ends[0]);
    close(ends[1]);
}

bool attended_run(Arena *arena, Strs argv, Child *child, Error *err) {
    static const int HELD[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT(HELD); i++)
        sigaddset(&held, HELD[i]);
    int ends[2], error = 0; /* the child writes its errno there if it cannot run the command */
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(err, "run", argv.items[0]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &held, &before);
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(argv.items[0], process_argv(arena, argv));
        error = errno;
        _exit(write(ends[1], &error, sizeof error) > 0 ? CHILD_NOT_STARTED : STATUS_FAILED);
    }
    error = pid < 0 ? errno : 0;
    close(ends[1]);
    bool started = pid > 0 && read(ends[0], &error, sizeof error) == 0;
    close(ends[0]);
    *child = (Child){.pid = pid > 0 ? pid : 0};
    attend(child, &held);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (started)
        return true;
    errno = error;
    error_system(err, "run", argv.items[0]);
    err->status = error == ENOENT ? 127 : 126;
    return false;
}
