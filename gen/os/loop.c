#include "os/loop.h"

#include "os/child.h"
#include "os/clock.h"
#include "os/preload.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <uv.h>

static const int CAUGHT[] = {SIGINT, SIGTERM, SIGHUP};

#define GAP "\n[cubuild: output left out here]\n"
enum { GRACE_MILLISECONDS = 2000, MAX_PIPE_BYTES = 1 << 20 };

typedef struct Run Run;

struct Loop {
    Arena *arena;
    uv_loop_t uv;
    uv_timer_t timer;
    uv_poll_t poll;
    bool has_poll;
    Wake *wake, *interrupted;
    void *wake_context, *interrupted_context;
    uv_signal_t signals[COUNT(CAUGHT)];
    int signal;
    uv_signal_t child_signal;
    Run *running; /* those whose child has not been reaped */
    char scratch[65536];
};

typedef struct {
    uv_pipe_t pipe;
    Run *run;
    Buf text;
    int fd; /* the end that we read, or -1 */
} Stream;

/* One command, from its start until `done` is called. */
struct Run {
    Loop *loop;
    Child child;
    Run *next;
    uv_timer_t timer; /* for the timeout. Closing it also defers `done` until the loop runs. */
    size_t keep_bytes;
    Stream streams[2];
    int open_handles;
    Outcome outcome;
    ProcessDone *done;
    void *context;
};

static void reap(uv_signal_t *handle, int signal);

Loop *loop_new(void) {
    Arena *arena = arena_new();
    Loop *loop = ARENA_NEW(arena, Loop);
    loop->arena = arena;
    uv_loop_init(&loop->uv);
    loop->uv.data = loop;
    uv_timer_init(&loop->uv, &loop->timer);
    uv_signal_init(&loop->uv, &loop->child_signal);
    uv_signal_start(&loop->child_signal, reap, SIGCHLD);
    uv_unref((uv_handle_t *)&loop->child_signal);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child, NULL);
    return loop;
}

static void close_any(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, NULL);
}

void loop_free(Loop *loop) {
    uv_walk(&loop->uv, close_any, NULL);
    loop_run(loop);
    uv_loop_close(&loop->uv);
    arena_free(loop->arena);
}

uv_loop_t *loop_uv(Loop *loop) {
    return &loop->uv;
}

void loop_run(Loop *loop) {
    uv_run(&loop->uv, UV_RUN_DEFAULT);
}

void loop_step(Loop *loop, bool wait) {
    /* Signals do not keep a loop alive, and a loop with nothing alive would not look for them. */
    uv_ref((uv_handle_t *)&loop->signals[0]);
    uv_run(&loop->uv, wait ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    uv_unref((uv_handle_t *)&loop->signals[0]);
}

static void on_closed(uv_handle_t *handle) {
    Run *run = handle->type == UV_TIMER ? handle->data : ((Stream *)handle->data)->run;
    if (--run->open_handles)
        return;
    run->outcome.out = buf_bytes(&run->streams[0].text);
    run->outcome.err = buf_bytes(&run->streams[1].text);
    run->done(run->context, &run->outcome);
}

static void capture(Stream *stream, const char *data, size_t len) {
    Buf *text = &stream->text;
    size_t keep = stream->run->keep_bytes;
    buf_add(text, data, len);
    if (!keep || text->len <= 3 * keep || text->len <= 2 * keep + strlen(GAP))
        return;
    memmove(text->data + keep + strlen(GAP), text->data + text->len - keep, keep + 1);
    memcpy(text->data + keep, GAP, sizeof GAP - 1);
    text->len = 2 * keep + strlen(GAP);
}

static void on_alloc(uv_handle_t *handle, size_t wanted, uv_buf_t *buf) {
    (void)wanted;
    Loop *loop = handle->loop->data;
    *buf = uv_buf_init(loop->scratch, sizeof loop->scratch);
}

static void on_read(uv_stream_t *pipe, ssize_t len, const uv_buf_t *buf) {
    if (len > 0)
        capture(pipe->data, buf->base, (size_t)len);
    else if (len < 0)
        uv_read_stop(pipe);
}

/* Takes what the pipe holds now, without waiting for its end. A server that the child started may
 * keep it open, or keep writing to it, for ever. */
static void close_stream(Loop *loop, Stream *stream) {
    for (size_t total = 0; total < MAX_PIPE_BYTES;) {
        ssize_t len = read(stream->fd, loop->scratch, sizeof loop->scratch);
        if (len <= 0)
            break;
        capture(stream, loop->scratch, (size_t)len);
        total += (size_t)len;
    }
    uv_close((uv_handle_t *)&stream->pipe, on_closed);
}

static void finish(Run *run) {
    Outcome *outcome = &run->outcome;
    outcome->status = run->child.status;
    outcome->signal = run->child.signal;
    outcome->usage.wall = clock_now() - outcome->usage.started;
    outcome->usage.cpu = run->child.cpu;
    outcome->usage.peak_memory = run->child.peak_memory;
    for (int i = 0; i < 2; i++)
        if (run->streams[i].fd >= 0)
            close_stream(run->loop, &run->streams[i]);
    uv_close((uv_handle_t *)&run->timer, on_closed);
}

static void reap(uv_signal_t *handle, int signal) {
    (void)signal;
    Loop *loop = handle->loop->data;
    for (Run **link = &loop->running; *link;) {
        Run *run = *link;
        if (child_reap(&run->child)) {
            *link = run->next;
            finish(run);
        } else {
            link = &run->next;
        }
    }
    if (!loop->running)
        uv_unref((uv_handle_t *)handle);
}

/* Called at the timeout, and again after the grace period. */
static void on_timeout(uv_timer_t *timer) {
    Run *run = timer->data;
    /* The child may have ended in time while the loop was busy. */
    if (child_reap(&run->child))
        return;
    child_signal(&run->child, run->outcome.timed_out ? SIGKILL : SIGTERM);
    run->outcome.timed_out = true;
}

/* Returns the end for the child, or -1. This is a real pipe, because libuv's own are sockets, on
 * which a child's >/dev/stdout fails. */
static int open_stream(Loop *loop, Stream *stream) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    stream->fd = ends[0];
    stream->run->open_handles++;
    uv_pipe_init(&loop->uv, &stream->pipe, 0);
    stream->pipe.data = stream;
    uv_pipe_open(&stream->pipe, ends[0]);
    uv_read_start((uv_stream_t *)&stream->pipe, on_alloc, on_read);
    return ends[1];
}

static bool start(Run *run, Arena *arena, const Command *command, Error *err) {
    Strs env =
        command->line_buffered ? preload_line_buffering(arena, command->line_buffered) : (Strs){0};
    strs_append(arena, &env, command->env);
    ChildSpec spec = {command->argv, process_environment(arena, env), .cwd = command->cwd,
                      .keep_open = command->keep_open};
    VEC_EACH (entry, command->env)
        spec.search = spec.search ? spec.search : str_after(*entry, "PATH=");
    if (command->own_group)
        spec.placement = CHILD_IN_NEW_GROUP;
    if (command->own_group || command->dies_with_us)
        spec.death_signal = SIGKILL;
    spec.third = command->folder ? open(command->folder, O_PATH | O_CLOEXEC) : -1;
    if (command->shares_streams) {
        spec.input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
        spec.out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        spec.err = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    } else {
        spec.out = open_stream(run->loop, &run->streams[0]);
        spec.err = command->one_stream ? spec.out : open_stream(run->loop, &run->streams[1]);
    }
    bool started = spec.out >= 0 && spec.err >= 0
                       ? child_start(&run->child, &spec, err)
                       : error_system(err, "run", command->argv.items[0]);
    run->outcome.lacked_resources =
        !started && (errno == EMFILE || errno == ENFILE || errno == EAGAIN || errno == ENOMEM);
    if (spec.input > 0)
        close(spec.input);
    close(spec.out);
    if (spec.err != spec.out)
        close(spec.err);
    if (spec.third >= 0)
        close(spec.third);
    return started;
}

int loop_spawn(Loop *loop, Arena *arena, const Command *command, ProcessDone *done, void *context) {
    Run *run = ARENA_NEW(arena, Run);
    *run = (Run){loop,
                 .child.status = CHILD_NOT_STARTED,
                 .keep_bytes = command->keep_bytes,
                 .open_handles = 1,
                 .outcome.usage.started = clock_now(),
                 .done = done,
                 .context = context};
    uv_timer_init(&loop->uv, &run->timer);
    run->timer.data = run;
    for (int i = 0; i < 2; i++)
        run->streams[i] = (Stream){.run = run, .text = buf_new(arena), .fd = -1};
    Error err;
    if (!start(run, arena, command, &err)) {
        run->outcome.start_error = str_copy(arena, err.message);
        buf_printf(&run->streams[!command->one_stream].text, "cubuild: %s\n", err.message);
        finish(run);
        return 0;
    }
    if (command->timeout) {
        uv_update_time(&loop->uv);
        uv_timer_start(&run->timer, on_timeout, (uint64_t)(command->timeout / MILLISECOND),
                       GRACE_MILLISECONDS);
    }
    run->next = loop->running;
    loop->running = run;
    uv_ref((uv_handle_t *)&loop->child_signal);
    return run->child.pid;
}

void loop_keep_outcome(void *context, const Outcome *outcome) {
    *(Outcome *)context = *outcome;
}

Outcome process_run(Arena *arena, const Command *command) {
    Outcome outcome = {0};
    Loop *loop = loop_new();
    loop_spawn(loop, arena, command, loop_keep_outcome, &outcome);
    loop_run(loop);
    loop_free(loop);
    return outcome;
}

void loop_cancel_wake(Loop *loop) {
    uv_timer_stop(&loop->timer);
    if (loop->has_poll)
        uv_poll_stop(&loop->poll);
}

static void on_timer(uv_timer_t *timer) {
    Loop *loop = timer->loop->data;
    loop_cancel_wake(loop);
    /* libuv runs a timer that is already due before it polls, and would then go on waiting. */
    uv_stop(&loop->uv);
    loop->wake(loop->wake_context);
}

static void on_readable(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    on_timer(&((Loop *)poll->loop->data)->timer);
}

void loop_wake_on(Loop *loop, int fd, int milliseconds, Wake *wake, void *context) {
    loop->wake = wake;
    loop->wake_context = context;
    if (fd >= 0 && !loop->has_poll)
        loop->has_poll = uv_poll_init(&loop->uv, &loop->poll, fd) == 0;
    if (fd >= 0 && loop->has_poll)
        uv_poll_start(&loop->poll, UV_READABLE, on_readable);
    else if (loop->has_poll)
        uv_poll_stop(&loop->poll);
    uv_update_time(&loop->uv);
    uv_timer_start(&loop->timer, on_timer, (uint64_t)milliseconds, 0);
}

static void on_signal(uv_signal_t *handle, int signal) {
    Loop *loop = handle->loop->data;
    if (loop->signal)
        return;
    loop->signal = signal;
    loop->interrupted(loop->interrupted_context);
    process_end_descendants();
}

void loop_catch_signals(Loop *loop, Wake *interrupted, void *context) {
    loop->interrupted = interrupted;
    loop->interrupted_context = context;
    /* We adopt orphans in place of init, so that process_end_descendants finds them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* A closed output or a file size limit must fail a write, not end us before we clean up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT(CAUGHT); i++) {
        struct sigaction inherited;
        sigaction(CAUGHT[i], NULL, &inherited);
        if (CAUGHT[i] == SIGHUP && inherited.sa_handler == SIG_IGN)
            continue; /* nohup */
        uv_signal_init(&loop->uv, &loop->signals[i]);
        uv_signal_start(&loop->signals[i], on_signal, CAUGHT[i]);
        uv_unref((uv_handle_t *)&loop->signals[i]);
    }
}

int loop_signal(const Loop *loop) {
    return loop->signal;
}
