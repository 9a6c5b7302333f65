/* The event loop. It supervises commands, and also offers one timer, one watched descriptor, and
 * the handling of signals. */
#ifndef CUBUILD_OS_LOOP_H
#define CUBUILD_OS_LOOP_H

#include "base/str.h"

typedef struct Loop Loop;

typedef struct {
    Strs argv;
    const char *cwd;     /* NULL for ours */
    Strs env;            /* NAME=value, on top of our environment */
    bool one_stream;     /* put standard error into `out`, in the order written */
    bool shares_streams; /* it has our three standard streams, and nothing is captured */
    int keep_open;       /* a descriptor above 2 for the child to hold, or 0 */
    const char *folder;  /* instead, a folder for the child to see as COMMAND_FOLDER; or NULL */
    /* Gives the command a process group of its own. What is left of the group is killed when the
     * command ends, and the command is killed when we die. */
    bool own_group;
    bool dies_with_us; /* it is killed when we die, even without a group of its own */
    /* Nanoseconds until the command gets SIGTERM, or 0 for no limit. SIGKILL follows two seconds
     * later. With `own_group`, both go to the whole group. */
    int64_t timeout;
    /* When not 0, a stream over three times this long loses its middle. At least this many bytes
     * remain at each end. */
    size_t keep_bytes;
    /* A file that the command should write line by line, so that it can be read before the command
     * ends; or NULL. This is a wish, which only a command that runs here may grant (preload.h). */
    const char *line_buffered;
} Command;

#define COMMAND_FOLDER "/proc/self/fd/3"

typedef struct {
    int64_t started;   /* by clock_now; 0 when nothing ran */
    int64_t wall, cpu; /* nanoseconds; `cpu` includes the children that it waited for */
    uint64_t peak_memory;
} Usage;

/* Whether a pool let a command go on from where its headers end. */
typedef struct {
    bool resumed;
    int64_t fresh_time;   /* the CPU time of the tool alone, with what a holder had done; or 0 */
    const char *obstacle; /* why one that could have been resumed ran afresh, or NULL */
} Resumption;

typedef struct {
    int status; /* the exit status; 128+N after signal N; 127 when it could not start */
    Bytes out, err;
    Usage usage;
    int signal; /* the signal that ended it, or 0 */
    bool timed_out;
    const char *start_error; /* why it could not start, or NULL. Its errors hold this too. */
    bool lacked_resources;   /* the cause was a lack of descriptors, processes or memory */
    int threads;             /* the number that a pool added to the command as an option, or 0 */
    Resumption resumption;
} Outcome;

typedef void ProcessDone(void *context, const Outcome *outcome);
typedef void Wake(void *context);

Loop *loop_new(void);
void loop_free(Loop *loop);
/* Lets the other files of this folder keep libuv handles of their own on the loop. */
struct uv_loop_s *loop_uv(Loop *loop);
/* Returns when nothing is left to wait for. */
void loop_run(Loop *loop);
/* Handles what has happened. With `wait`, first waits until something does. Only for a loop
 * that catches signals. */
void loop_step(Loop *loop, bool wait);

/* `done` is called exactly once, and never from inside this call. The output lives in `arena`.
 * Returns the process's id, or 0 when it could not start. */
int loop_spawn(Loop *loop, Arena *arena, const Command *command, ProcessDone *done, void *context);
/* A ProcessDone that copies the outcome to where `context` points. */
void loop_keep_outcome(void *context, const Outcome *outcome);
/* Runs a command to its end on a loop of its own, and captures its output. */
Outcome process_run(Arena *arena, const Command *command);

/* Calls `wake` once: when `fd` (or -1) is readable, or after `milliseconds`. Replaces the request
 * before it. */
void loop_wake_on(Loop *loop, int fd, int milliseconds, Wake *wake, void *context);
void loop_cancel_wake(Loop *loop);

/* From now on SIGINT, SIGTERM and SIGHUP call `interrupted`, and then end every process below
 * ours, however deep. */
void loop_catch_signals(Loop *loop, Wake *interrupted, void *context);
/* The signal that was caught, or 0. */
int loop_signal(const Loop *loop);

#endif
