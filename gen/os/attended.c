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

/* How long after us the witness may get a signal that was sent to both. */
#define WITNESS_DELAY (100 * MILLISECOND)

/* A signal to our whole process group, as from the terminal, reaches the command by itself, and
 * must not reach it twice. Nothing in a signal says that it was one. So an idle shell in our group
 * dies of it. It is another program, so that `pkill cubuild` passes it by, and it ends when our
 * pipe closes. */
static void start_witness(Child *witness, int input) {
    const char *argv[] = {"/bin/sh", "-c", "trap 'exit 131' QUIT; read line"};
    child_start(witness,
                &(ChildSpec){{argv, COUNT(argv), 0},
                             (char *[]){NULL},
                             .input = input,
                             .out = STDERR_FILENO,
                             .err = STDERR_FILENO},
                NULL);
}

static bool went_to_group(Child *witness, int input, int signal) {
    if (!witness->pid)
        return false;
    for (int64_t deadline = clock_now() + WITNESS_DELAY; !child_reap(witness); poll(NULL, 0, 2))
        if (clock_now() > deadline)
            return false;
    bool is_same = witness->status == STATUS_SIGNAL + signal;
    start_witness(witness, input);
    return is_same;
}

static void attend(Child *child, const sigset_t *held) {
    Child witness = {0};
    int ends[2] = {-1, -1};
    if (pipe2(ends, O_CLOEXEC) == 0)
        start_witness(&witness, ends[0]);
    while (!child_reap(child)) {
        int signal = sigwaitinfo(held, NULL);
        if (signal > 0 && signal != SIGCHLD &&
            (!went_to_group(&witness, ends[0], signal) || getpgid(child->pid) != getpgrp()))
            child_signal(child, signal);
        /* Somebody has ended only the witness. */
        if (signal == SIGCHLD && witness.pid && child_reap(&witness) && witness.signal)
            start_witness(&witness, ends[0]);
    }
    child_kill(&witness);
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
