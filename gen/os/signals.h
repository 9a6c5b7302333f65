/* Signals as events, for a process that only supervises others and needs no event loop. */
#ifndef CUBUILD_OS_SIGNALS_H
#define CUBUILD_OS_SIGNALS_H

#include "base/error.h"

#include <signal.h>

typedef struct {
    int fd;
    sigset_t before;
} Signals;

/* Holds back SIGCHLD and the signals that ask us to end. A SIGHUP that is ignored stays so. */
bool signals_open(Signals *signals, Error *err);
void signals_close(Signals *signals);
/* Sleeps until a signal comes, one of the two descriptors (or -1) is readable, or clock_now reaches
 * `deadline` (or 0 for none). Returns the signal if it asks us to end, and otherwise 0. */
int signals_wait(const Signals *signals, int first, int second, int64_t deadline);

#endif
