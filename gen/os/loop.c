#include "os/loop.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <uv.h>

static const int CAUGHT[] = {SIGINT, SIGTERM, SIGHUP};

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
    char scratch[65536];
};

typedef struct Child Child;

typedef struct {
    uv_pipe_t pipe;
    Child *child;
    Buf text;
    int fd; /* the end that we read, or -1 */
} Stream;

struct Child {
    uv_process_t process;
    Stream streams[2];
    int open_handles;
    int64_t started;
    Outcome outcome;
    ProcessDone *done;
    void *context;
};

Loop *loop_new(void) {
    Arena *arena = arena_new();
    Loop *loop = ARENA_NEW(arena, Loop);
    loop->arena = arena;
    uv_loop_init(&loop->uv);
    loop->uv.data = loop;
    uv_timer_init(&loop->uv, &loop->timer);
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
    Child *child = handle->type == UV_PROCESS ? handle->data : ((Stream *)handle->data)->child;
    if (--child->open_handles)
        return;
    child->outcome.out = buf_bytes(&child->streams[0].text);
    child->outcome.err = buf_bytes(&child->streams[1].text);
    child->done(child->context, &child->outcome);
}

static void on_alloc(uv_handle_t *handle, size_t wanted, uv_buf_t *buf) {
    (void)wanted;
    Loop *loop = handle->loop->data;
    *buf = uv_buf_init(loop->scratch, sizeof loop->scratch);
}

static void on_read(uv_stream_t *pipe, ssize_t len, const uv_buf_t *buf) {
    Stream *stream = pipe->data;
    if (len > 0)
        buf_add(&stream->text, buf->base, (size_t)len);
    else if (len < 0)
        uv_read_stop(pipe);
}

/* Takes what the pipes hold now, without waiting for their end: a server that the child started
 * may keep them open for ever. */
static void finish(Child *child) {
    Loop *loop = child->process.loop->data;
    child->outcome.nanoseconds = clock_now() - child->started;
    for (Stream *stream = child->streams; stream < child->streams + 2; stream++) {
        if (stream->fd < 0)
            continue;
        for (ssize_t len; (len = read(stream->fd, loop->scratch, sizeof loop->scratch)) > 0;)
            buf_add(&stream->text, loop->scratch, (size_t)len);
        uv_close((uv_handle_t *)&stream->pipe, on_closed);
    }
    uv_close((uv_handle_t *)&child->process, on_closed);
}

static void on_child_exit(uv_process_t *process, int64_t status, int signal) {
    Child *child = process->data;
    child->outcome.status = signal ? STATUS_SIGNAL + signal : (int)status;
    finish(child);
}

/* Returns the end for the child, or -1. A real pipe, because libuv's own are sockets, on which
 * a child's >/dev/stdout fails. */
static int open_stream(Loop *loop, Stream *stream) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    stream->fd = ends[0];
    stream->child->open_handles++;
    uv_pipe_init(&loop->uv, &stream->pipe, 0);
    stream->pipe.data = stream;
    uv_pipe_open(&stream->pipe, ends[0]);
    uv_read_start((uv_stream_t *)&stream->pipe, on_alloc, on_read);
    return ends[1];
}

void loop_spawn(Loop *loop, Arena *arena, const Command *command, ProcessDone *done,
                void *context) {
    Child *child = ARENA_NEW(arena, Child);
    *child = (Child){.open_handles = 1, .started = clock_now(), .done = done, .context = context};
    for (int i = 0; i < 2; i++)
        child->streams[i] = (Stream){.child = child, .text = buf_new(arena), .fd = -1};
    int out = open_stream(loop, &child->streams[0]);
    int err = command->one_stream ? out : open_stream(loop, &child->streams[1]);

    int folder = command->folder ? open(command->folder, O_PATH | O_CLOEXEC) : -1;
    int held = folder >= 0 ? folder : command->keep_open;
    int stdio_count = held > 2 ? 4 : 3;

    uv_stdio_container_t stdio[] = {{.flags = UV_IGNORE},
                                    {UV_INHERIT_FD, {.fd = out}},
                                    {UV_INHERIT_FD, {.fd = err}},
                                    {UV_INHERIT_FD, {.fd = held}}};
    uv_process_options_t options = {.exit_cb = on_child_exit,
                                    .file = command->argv.items[0],
                                    .args = process_argv(arena, command->argv),
                                    .env = process_environment(arena, command->env),
                                    .cwd = command->cwd,
                                    .stdio_count = stdio_count,
                                    .stdio = stdio};
    int failure = uv_spawn(&loop->uv, &child->process, &options);
    child->process.data = child;
    close(out);
    if (folder >= 0)
        close(folder);
    if (err != out)
        close(err);
    if (failure) {
        buf_printf(&child->streams[!command->one_stream].text, "cubuild: cannot run %s: %s\n",
                   options.file, uv_strerror(failure));
        child->outcome.status = 127;
        finish(child);
    }
}

void loop_cancel_wake(Loop *loop) {
    uv_timer_stop(&loop->timer);
    if (loop->has_poll)
        uv_poll_stop(&loop->poll);
}

static void on_timer(uv_timer_t *timer) {
    Loop *loop = timer->loop->data;
    loop_cancel_wake(loop);
    /* libuv runs a timer that is already due before it polls, and would then wait on. */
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
    uv_timer_start(&loop->timer, on_timer, (uint64_t)milliseconds, 0);
}

static void on_signal(uv_signal_t *handle, int signal) {
    Loop *loop = handle->loop->data;
    if (loop->signal)
        return;
    loop->signal = signal;
    process_end_descendants();
    loop->interrupted(loop->interrupted_context);
}

void loop_catch_signals(Loop *loop, Wake *interrupted, void *context) {
    loop->interrupted = interrupted;
    loop->interrupted_context = context;
    /* Orphans fall to us and not to init, so that process_end_descendants finds them. */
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
