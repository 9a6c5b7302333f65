#include "os/keeper.h"

#include "os/clock.h"
#include "os/process.h"
#include "os/signals.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void reap_orphans(int worker) {
    for (;;) {
        siginfo_t info = {0};
        waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
        if (!info.si_pid || info.si_pid == worker)
            return;
        waitpid(info.si_pid, NULL, 0);
    }
}

static void keep(Keeper *keeper, const Signals *signals) {
    int64_t deadline = 0;
    do {
        int signal = signals_wait(signals, -1, -1, deadline);
        if (signal && !deadline) {
            deadline = clock_now() + keeper->grace;
            /* The terminal has sent its own to the worker too, which may be acting on it. */
            if (signal != SIGINT && signal != SIGQUIT)
                child_signal(&keeper->worker, SIGTERM);
        } else if (deadline && clock_now() >= deadline) {
            child_kill(&keeper->worker);
        }
        reap_orphans(keeper->worker.pid);
    } while (!child_reap(&keeper->worker));
    keeper->was_stopped = deadline;
    if (keeper->was_stopped || keeper->worker.signal || !keeper->spares_orphans) {
        process_end_descendants();
        reap_orphans(0);
    }
}

static bool fail(Keeper *keeper, const Error *err) {
    keeper->worker = (Child){.status = error_report(err)};
    return false;
}

bool keeper_split(Keeper *keeper) {
    Signals signals;
    Error err;
    if (!signals_open(&signals, &err))
        return fail(keeper, &err);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fflush(NULL);
    pid_t parent = getpid(), pid = fork();
    if (pid < 0) {
        error_system(&err, "start", "a process");
        return fail(keeper, &err);
    }
    if (pid) {
        keeper->worker = (Child){.pid = pid};
        keep(keeper, &signals);
        return false;
    }
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent)
        _exit(STATUS_SIGNAL + SIGTERM);
    signals_close(&signals);
    return true;
}
