/* Children that hold something elsewhere, and must live to give it back. Each has a session of its
 * own, out of reach of signals to our group, and gets SIGTERM when we die, however we die. Nothing
 * here needs the event loop, which wakes when one of them ends. */
#ifndef CUBUILD_OS_COMPANION_H
#define CUBUILD_OS_COMPANION_H

#include "base/error.h"
#include "base/str.h"

/* A zeroed one has ended, and is closed. */
typedef struct {
    int pid;    /* 0 once it has ended */
    int group;  /* its id, for good */
    int status; /* then, as in Outcome */
    int output; /* both streams; 0 for none */
    int input;  /* our end of its standard input; 0 for none */
    int64_t heard, heard_at;
} Companion;

/* `env` is its whole environment. With `with_input`, its input stays open until we close it or die.
 */
bool companion_start(Companion *companion, Strs argv, Strs env, bool with_input, Error *err);
bool companion_has_ended(Companion *companion);
/* All that it has written so far. */
const char *companion_output(const Companion *companion, Arena *arena);
/* The nanoseconds since it started, or was last seen to have written. */
int64_t companion_silence(Companion *companion);

void companion_close_input(Companion *companion);
void companion_signal(const Companion *companion, int signal);
/* False when it still runs at `deadline`, a time by clock_now. */
bool companion_await(Companion *companion, int64_t deadline);
/* Kills it, if it still runs. */
void companion_close(Companion *companion);
/* Reaps the orphans that an ended companion's `group` has left to us. False while one still runs.
 */
bool companion_reap_orphans(int group);

#endif
