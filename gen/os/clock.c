#include "os/clock.h"

#include <time.h>

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t clock_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_file_time(void) {
    return read_clock(CLOCK_REALTIME_COARSE);
}

void clock_settle(void) {
    clock_settle_past(clock_now());
}

void clock_settle_past(int64_t moment) {
    int64_t ago = clock_now() - moment, present = read_clock(CLOCK_REALTIME) - ago;
    /* Bounded, in case the clock is set back meanwhile. */
    for (int tries = 0; tries < 60 && clock_file_time() <= present; tries++)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND / 2}, NULL);
}
