/* Limits on the CPU time and the memory of a Lua state. A timer enforces them, so that they hold
 * inside C functions too. Passing one ends the process, since a description could catch an error.
 * The time of child processes does not count. */
#ifndef CUBUILD_SCRIPT_LIMITS_H
#define CUBUILD_SCRIPT_LIMITS_H

#include "base/error.h"

#include <lua.h>
#include <signal.h>
#include <time.h>

typedef struct {
    lua_State *volatile lua;
    int seconds;
    uint64_t bytes;
    const char *size; /* `bytes`, for the message */
    int64_t started;
    uint64_t resident; /* at the start */
    volatile sig_atomic_t factor, passed;
    timer_t timer;
    bool has_timer;
    struct sigaction old_action;
    sigset_t old_mask;
} Limits;

/* Creates `limits->lua`. The caller stores its Native there, then calls limits_start. */
bool limits_open(Arena *arena, Limits *limits, Error *err);
void limits_start(Limits *limits);
/* The description has run. Turning it into commands may take longer. */
void limits_relax(Limits *limits);
/* Closes the state. */
void limits_close(Limits *limits);

/* Writes "FILE:LINE: " for the innermost running line of a description, or else "". */
void limits_place(lua_State *lua, char *place, size_t size);

#endif
