#include "os/attended.h"

#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void attend(Child *child, const sigset_t *held) {
    while (!child_reap(child)) {
        siginfo_t info;
        /* What the terminal sends goes to the whole group, so the command has it already. */
        if (sigwaitinfo(held, &info) > 0 && info.si_signo != SIGCHLD &&
            (info.si_code != SI_KERNEL || info.si_signo == SIGHUP))
            child_signal(child, info.si_signo);
    }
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
