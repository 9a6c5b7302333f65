#include "os/attended.h"

#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* How long after us the witness may get a signal that was sent to both. */
enum { WITNESS_MILLISECONDS = 100 };

/* A signal to our whole process group, as from the terminal, reaches the command by itself, and
 * must not reach it twice. Nothing in a signal says that it was one. So an idle process in our
 * group reports each that it gets. Returns the descriptor to read those from, or -1. */
static int start_witness(Child *witness, const sigset_t *held) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t parent = getpid(), pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (int number = 0; getppid() == parent;)
            if ((number = sigwaitinfo(held, NULL)) > 0 &&
                write(ends[1], &number, sizeof number) < 0)
                break;
        _exit(0);
    }
    close(ends[1]);
    *witness = (Child){.pid = pid > 0 ? pid : 0};
    return ends[0];
}

static bool went_to_group(int reports, int signal) {
    struct pollfd wanted = {reports, POLLIN, 0};
    for (int number;
         poll(&wanted, 1, WITNESS_MILLISECONDS) > 0 && read(reports, &number, sizeof number) > 0;)
        if (number == signal)
            return true;
    return false;
}

static void attend(Child *child, const sigset_t *held) {
    Child witness = {0};
    int reports = start_witness(&witness, held);
    while (!child_reap(child)) {
        int signal = sigwaitinfo(held, NULL);
        if (signal > 0 && signal != SIGCHLD &&
            (!went_to_group(reports, signal) || getpgid(child->pid) != getpgrp()))
            child_signal(child, signal);
    }
    child_kill(&witness);
    if (reports >= 0)
        close(reports);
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
