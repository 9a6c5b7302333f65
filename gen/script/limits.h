/* Limits on the CPU time and the memory of a Lua state. A timer enforces them, so that they hold
 * inside C functions too. Passing a limit ends the process, because a description could catch an
 * error. The time of child processes does not count. */
#ifndef CUBUILD_SCRIPT_LIMITS_H
#define CUBUILD_SCRIPT_LIMITS_H

#include "base/error.h"

#include <lua.h>
#include <signal.h>
#include <time.h>

typedef enum { LIMIT_NONE, LIMIT_TIME, LIMIT_RELAXED_TIME, LIMIT_MEMORY, LIMIT_COUNT } Limit;

typedef struct {
    lua_State *volatile lua;
    int seconds;
    uint64_t bytes;
    const char *messages[LIMIT_COUNT]; /* formatted ahead, because a signal handler prints them */
    int64_t cpu_at_start;
    uint64_t resident_at_start;
    int64_t cpu_at_pause;
    volatile sig_atomic_t relaxed, paused;
    volatile sig_atomic_t passed; /* a Limit */
    int ticks_since_passed;
    char slow_call[1024]; /* the place of the slow library call that is under way, or "" */
    timer_t timer;
    bool has_timer;
    struct sigaction old_action;
    sigset_t old_mask;
} Limits;

/* Creates `limits->lua`. The caller stores its Native there, then calls limits_start. */
bool limits_open(Arena *arena, Limits *limits, Error *err);
void limits_start(Limits *limits);
/* Makes the library functions that can run for long note their caller, for the message. */
void limits_watch_libraries(lua_State *lua);
/* Raises the time limit once the description has run, since making its commands may take longer. */
void limits_relax(Limits *limits);
/* Between these two, no limit is enforced and time does not count. They do not nest. */
void limits_pause(Limits *limits);
void limits_resume(Limits *limits);
/* Closes the state. */
void limits_close(Limits *limits);

/* Writes "FILE:LINE: " for the innermost running line of a description, or else "". Not for
 * use in a signal handler. */
void limits_place(lua_State *lua, char *place, size_t size);

#endif
