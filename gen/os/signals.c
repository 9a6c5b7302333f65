#include "os/signals.h"

#include "os/clock.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

bool signals_open(Signals *signals, Error *err) {
    static const int HELD[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < COUNT(HELD); i++) {
        struct sigaction inherited;
        sigaction(HELD[i], NULL, &inherited);
        if (HELD[i] != SIGHUP || inherited.sa_handler != SIG_IGN)
            sigaddset(&held, HELD[i]);
    }
    signals->fd = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return error_system(err, "wait for", "signals");
    /* While it is ignored, a child that ends leaves no status. */
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &held, &signals->before);
    return true;
}

void signals_close(Signals *signals) {
    close(signals->fd);
    sigprocmask(SIG_SETMASK, &signals->before, NULL);
}

int signals_wait(const Signals *signals, int first, int second, int64_t deadline) {
    struct pollfd fds[] = {{signals->fd, POLLIN, 0}, {first, POLLIN, 0}, {second, POLLIN, 0}};
    int64_t left = deadline - clock_now();
    poll(fds, COUNT(fds), !deadline ? -1 : left <= 0 ? 0 : (int)(left / MILLISECOND) + 1);
    for (struct signalfd_siginfo info; read(signals->fd, &info, sizeof info) == sizeof info;)
        if (info.ssi_signo != SIGCHLD)
            return (int)info.ssi_signo;
    return 0;
}
