/* Children are started and reaped here and not by libuv, which does not tell what they used. */
#include "os/loop.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

static const int CAUGHT[] = {SIGINT, SIGTERM, SIGHUP};

typedef struct Child Child;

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
    Child *children; /* those not yet reaped */
    char scratch[65536];
};

typedef struct {
    uv_pipe_t pipe;
    Child *child;
    Buf text;
    int fd; /* the end that we read, or -1 */
} Stream;

struct Child {
    Loop *loop;
    int pid;
    Child *next;
    uv_idle_t alive; /* closing it puts `done` off until the loop runs */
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
    Child *child = handle->type == UV_IDLE ? handle->data : ((Stream *)handle->data)->child;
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
    Loop *loop = child->loop;
    child->outcome.usage.wall = clock_now() - child->outcome.usage.started;
    for (Stream *stream = child->streams; stream < child->streams + 2; stream++) {
        if (stream->fd < 0)
            continue;
        for (ssize_t len; (len = read(stream->fd, loop->scratch, sizeof loop->scratch)) > 0;)
            buf_add(&stream->text, loop->scratch, (size_t)len);
        uv_close((uv_handle_t *)&stream->pipe, on_closed);
    }
    uv_close((uv_handle_t *)&child->alive, on_closed);
}

static int64_t nanoseconds_of(struct timeval time) {
    return time.tv_sec * SECOND + time.tv_usec * 1000;
}

static void reap(uv_signal_t *handle, int signal) {
    (void)signal;
    Loop *loop = handle->loop->data;
    for (Child **place = &loop->children; *place;) {
        Child *child = *place;
        int status = 0;
        struct rusage usage;
        if (wait4(child->pid, &status, WNOHANG, &usage) != child->pid) {
            place = &child->next;
            continue;
        }
        *place = child->next;
        child->outcome.status =
            WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
        child->outcome.usage.cpu = nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime);
        child->outcome.usage.peak_memory = (uint64_t)usage.ru_maxrss << 10;
        finish(child);
    }
    if (!loop->children)
        uv_unref((uv_handle_t *)handle);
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

/* `fds` become the child's 1, 2 and, if above 2, 3. Returns 0 or an errno. */
static int start(Arena *arena, const Command *command, const int fds[3], int *pid) {
    if (fds[0] < 0 || fds[1] < 0)
        return EMFILE;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < (fds[2] > 2 ? 3 : 2); i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i], i + 1);
    /* Under its own number, since 3 may be a jobserver's. */
    if (command->keep_open > 2)
        posix_spawn_file_actions_adddup2(&actions, command->keep_open, command->keep_open);
    posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0);
    if (command->cwd)
        posix_spawn_file_actions_addchdir_np(&actions, command->cwd);
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

    const char *program = command->argv.items[0], *search = NULL;
    VEC_EACH (entry, command->env)
        search = search ? search : str_after(*entry, "PATH=");
    if (!strchr(program, '/'))
        program = file_find_program(arena, program, search);
    char **argv = process_argv(arena, command->argv);
    char **env = process_environment(arena, command->env);
    int failure = program ? posix_spawn(pid, program, &actions, &attributes, argv, env) : ENOENT;
    if (failure == ENOEXEC) { /* a script with no #! line, as a shell takes it */
        Strs words = {0};
        VEC_PUSH(arena, &words, "/bin/sh");
        strs_append(arena, &words, command->argv);
        words.items[1] = program;
        failure =
            posix_spawn(pid, "/bin/sh", &actions, &attributes, process_argv(arena, words), env);
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int loop_spawn(Loop *loop, Arena *arena, const Command *command, ProcessDone *done, void *context) {
    Child *child = ARENA_NEW(arena, Child);
    *child = (Child){loop, .open_handles = 1, .outcome.usage.started = clock_now(), .done = done,
                     .context = context};
    uv_idle_init(&loop->uv, &child->alive);
    child->alive.data = child;
    for (int i = 0; i < 2; i++)
        child->streams[i] = (Stream){.child = child, .text = buf_new(arena), .fd = -1};
    int out = open_stream(loop, &child->streams[0]);
    int err = command->one_stream ? out : open_stream(loop, &child->streams[1]);
    int folder = command->folder ? open(command->folder, O_PATH | O_CLOEXEC) : -1;
    int fds[] = {out, err, folder};
    int failure = start(arena, command, fds, &child->pid);
    close(out);
    if (folder >= 0)
        close(folder);
    if (err != out)
        close(err);
    if (failure) {
        buf_printf(&child->streams[!command->one_stream].text, "cubuild: cannot run %s: %s\n",
                   command->argv.items[0], uv_strerror(-failure));
        child->outcome.status = 127;
        finish(child);
        return 0;
    }
    child->next = loop->children;
    loop->children = child;
    uv_ref((uv_handle_t *)&loop->child_signal);
    return child->pid;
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
