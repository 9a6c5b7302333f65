#include "os/group.h"

#include "os/clock.h"
#include "os/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE (2 * SECOND)
#define GAP "\n[cubuild: output left out here]\n"

/* How much of the start, and at least how much of the end, of an output is kept. */
enum { KEPT_BYTES = 4 << 20, CHUNK_BYTES = 1 << 16, CHUNKS_AT_ONCE = 16 };

typedef struct {
    Arena *arena;
    pid_t leader;
    int pipe; /* -1 after its end */
    Buf output;
    int64_t started, deadline;
    bool timed_out;
    GroupDone *done;
    void *context;
} Group;

struct Groups {
    Arena *arena;
    VEC(Group) running;
    sigset_t mask_before;
    int signals;
    bool killed_any;
};

Groups *groups_open(Arena *arena, Error *err) {
    Groups *groups = ARENA_NEW(arena, Groups);
    struct sigaction hangup;
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGCHLD);
    sigaddset(&held, SIGINT);
    sigaddset(&held, SIGTERM);
    if (sigaction(SIGHUP, NULL, &hangup) != 0 || hangup.sa_handler != SIG_IGN)
        sigaddset(&held, SIGHUP);
    groups->arena = arena;
    groups->signals = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    if (groups->signals < 0) {
        error_system(err, "wait for", "signals");
        return NULL;
    }
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &held, &groups->mask_before);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return groups;
}

/* The leader is reaped only after the kill, so its number cannot have gone to another group. */
static int end_group(const Group *group) {
    int status = 0;
    kill(-group->leader, SIGKILL);
    kill(group->leader, SIGKILL);
    waitpid(group->leader, &status, 0);
    return status;
}

static void free_group(const Group *group) {
    if (group->pipe >= 0)
        close(group->pipe);
    arena_free(group->arena);
}

void groups_close(Groups *groups) {
    VEC_EACH (group, groups->running) {
        end_group(group);
        free_group(group);
    }
    /* What left the group of a killed command has fallen to us. */
    if (groups->killed_any || groups->running.len)
        process_end_descendants();
    close(groups->signals);
    sigprocmask(SIG_SETMASK, &groups->mask_before, NULL);
}

static _Noreturn void become(const Groups *groups, const Command *command, int output) {
    Error err;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing > 0)
        dup2(nothing, STDIN_FILENO);
    sigprocmask(SIG_SETMASK, &groups->mask_before, NULL);
    if (command->cwd && chdir(command->cwd) != 0) {
        error_system(&err, "enter", command->cwd);
        error_report(&err);
    } else {
        environ = process_environment(groups->arena, command->env);
        process_become(groups->arena, command->argv);
    }
    _exit(127);
}

bool groups_spawn(Groups *groups, const Command *command, int64_t limit, GroupDone *done,
                  void *context, Error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_system(err, "run", command->argv.items[0]);
    fflush(NULL);
    pid_t leader = fork();
    if (!leader)
        become(groups, command, ends[1]);
    if (leader < 0)
        error_system(err, "run", command->argv.items[0]);
    close(ends[1]);
    if (leader < 0) {
        close(ends[0]);
        return false;
    }
    /* On both sides, since either may run first. */
    setpgid(leader, leader);
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    Arena *arena = arena_new();
    int64_t now = clock_now();
    VEC_PUSH(
        groups->arena, &groups->running,
        (Group){arena, leader, ends[0], buf_new(arena), now, now + limit, false, done, context});
    return true;
}

static void drop_middle(Buf *output) {
    char *gap = output->data + KEPT_BYTES;
    memcpy(gap, GAP, sizeof GAP);
    memmove(gap + strlen(GAP), output->data + output->len - KEPT_BYTES, KEPT_BYTES + 1);
    output->len = 2 * (size_t)KEPT_BYTES + strlen(GAP);
}

/* Takes no more than a pipe can hold, so that an endless writer cannot keep us from the clock. */
static void read_output(Group *group) {
    char chunk[CHUNK_BYTES];
    for (int i = 0; group->pipe >= 0 && i < CHUNKS_AT_ONCE; i++) {
        ssize_t len = read(group->pipe, chunk, sizeof chunk);
        if (len < 0)
            return;
        buf_add(&group->output, chunk, (size_t)len);
        if (group->output.len > 3 * (size_t)KEPT_BYTES)
            drop_middle(&group->output);
        if (!len) {
            close(group->pipe);
            group->pipe = -1;
        }
    }
}

static bool leader_ended(const Group *group) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)group->leader, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid;
}

static void finish(Group *group) {
    int status = end_group(group);
    read_output(group);
    GroupEnd end = {WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                    WIFSIGNALED(status) ? WTERMSIG(status) : 0, group->timed_out,
                    buf_bytes(&group->output), clock_now() - group->started};
    group->done(group->context, &end);
    free_group(group);
}

static void sleep_on(const Groups *groups, int milliseconds) {
    Arena *arena = arena_new();
    VEC(struct pollfd) watched = {0};
    VEC_PUSH(arena, &watched, (struct pollfd){groups->signals, POLLIN, 0});
    VEC_EACH (group, groups->running) {
        int64_t left = (group->deadline - clock_now()) / MILLISECOND + 1;
        if (left < milliseconds)
            milliseconds = left > 0 ? (int)left : 0;
        VEC_PUSH(arena, &watched, (struct pollfd){group->pipe, POLLIN, 0});
    }
    poll(watched.items, watched.len, milliseconds);
    arena_free(arena);
}

int groups_wait(Groups *groups, int milliseconds) {
    sleep_on(groups, milliseconds);
    for (struct signalfd_siginfo info; read(groups->signals, &info, sizeof info) > 0;)
        if (info.ssi_signo != SIGCHLD)
            return (int)info.ssi_signo;
    for (size_t i = groups->running.len; i-- > 0;) {
        Group *group = &groups->running.items[i];
        read_output(group);
        bool late = clock_now() >= group->deadline;
        if (leader_ended(group) || (late && group->timed_out)) {
            Group ended = *group;
            *group = groups->running.items[--groups->running.len];
            finish(&ended);
        } else if (late) {
            kill(-group->leader, SIGTERM);
            group->timed_out = groups->killed_any = true;
            group->deadline = clock_now() + GRACE;
        }
    }
    return 0;
}
