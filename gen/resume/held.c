/* Resumes a front end by asking a holder (gen/preload) to fork, and starts that holder if need be.
 * A holder's name is FAMILY-BEGINNING-DIGEST, where the digest covers all that it has seen. */
#include "base/path.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/family.h"
#include "os/file.h"
#include "os/holders.h"
#include "os/preload.h"
#include "os/process.h"
#include "preload/library.h"
#include "resume/attempt.h"
#include "resume/disguise.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define START_TIMEOUT (5 * SECOND)
enum { REPLY_SECONDS = 5 };

/* A holder that exists, or that we may start. */
typedef struct {
    const char *name;
    size_t beginning;
    const Disguise *disguise;
} Target;

static Digest held_family(Arena *arena, const ResumeOrder *order, const char **obstacle) {
    const char *tool = order->command.argv.items[0];
    if (!preload_can_enter(tool))
        *obstacle = "the tool is a script or a static program";
    else if (env_get("LD_PRELOAD"))
        *obstacle = "LD_PRELOAD is set";
    else if (!preload_library())
        *obstacle = "this machine forbids preloading";
    const char *cwd = folder_current(arena);
    Digest family = disguise_family(arena, order);
    digest_add(&family, order->resumable.tools);
    digest_add_number(&family, file_info(tool).stamp);
    digest_add_str(&family, cwd ? cwd : "");
    digest_add(&family, preload_digest());
    digest_add(&family, process_confinement(arena));
    return family;
}

static Target target_at(const Attempt *attempt, size_t beginning, const Disguise *disguise) {
    Digest seen = attempt->family;
    digest_add(&seen, disguise->digest);
    digest_add(&seen, attempt->cuts.list.items[beginning - 1].digest);
    return (Target){str_format(attempt->arena, "%016" PRIx64 "-%zu-%s", attempt->family.low,
                               beginning, digest_hex(attempt->arena, seen)),
                    beginning, disguise};
}

/* The source's own code must be parsed under its own name. */
static bool can_share(const Attempt *attempt, size_t beginning, const Disguise *shared) {
    return shared->fits && beginning <= attempt->cuts.in_headers;
}

/* The one that has come furthest, or one at no beginning. Among equals, one of the source's own has
 * not stopped early. */
static Target find_holder(const Attempt *attempt, const Disguise *own, const Disguise *shared) {
    Holders holders = holders_list(attempt->arena, attempt->holders);
    Target best = {"", 0, own};
    VEC_EACH (holder, holders) {
        const char *dash = strchr(holder->name, '-');
        size_t beginning = dash ? strtoul(dash + 1, NULL, 10) : 0;
        if (!beginning || beginning > attempt->cuts.list.len || beginning < best.beginning)
            continue;
        Target target = target_at(attempt, beginning, own);
        if (!str_eq(target.name, holder->name) && beginning > best.beginning &&
            can_share(attempt, beginning, shared))
            target = target_at(attempt, beginning, shared);
        if (str_eq(target.name, holder->name))
            best = target;
    }
    return best;
}

/* Fills a new folder as library.h describes, and returns a descriptor of it or -1. */
static int lay_out(const Attempt *attempt, const Target *target, const char *name, Bytes rest) {
    Arena *arena = arena_new();
    const Disguise *disguise = target->disguise;
    const char *folder = path_join(arena, attempt->order->folder, name);
    Buf values = buf_new(arena);
    VEC_EACH (value, disguise->values)
        buf_add(&values, *value, strlen(*value) + 1);
    int text = folder_create(folder, NULL)
                   ? open(path_join(arena, folder, HOLD_TEXT), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    Bytes beginning = {attempt->cuts.body.data,
                       attempt->cuts.list.items[target->beginning - 1].size};
    bool ok = text >= 0 && file_write_all(text, disguise->first_line) &&
              file_write_all(text, beginning) && file_write_all(text, rest) && close(text) == 0 &&
              file_write(path_join(arena, folder, HOLD_VALUES), buf_bytes(&values), NULL) &&
              file_write(path_join(arena, folder, HOLD_SIDE_FILE), disguise->side, NULL);
    int fd = ok ? open(folder, O_PATH | O_CLOEXEC) : -1;
    arena_free(arena);
    return fd;
}

/* Until it has stopped parsing, the holder dies with us. */
static bool start_holder(const Attempt *attempt, const Target *target, bool is_own, Child *child) {
    Arena *arena = attempt->arena;
    const ResumeOrder *order = attempt->order;
    Strs env = {0};
    strs_append(arena, &env, target->disguise->env);
    VEC_PUSH(arena, &env, str_format(arena, "LD_PRELOAD=%s", preload_library()));
    VEC_PUSH(arena, &env,
             str_format(arena, HOLD_VARIABLE "=%s/%s", attempt->holders, target->name));
    VEC_PUSH(arena, &env,
             str_format(arena, HOLD_LABEL_VARIABLE "=%s %s %s",
                        path_base(order->command.argv.items[0]),
                        is_own ? "for" : "for sources like", order->resumable.source));
    ChildSpec spec = {target->disguise->argv,
                      process_argv(arena, env),
                      .out = memfd_create("out", MFD_CLOEXEC),
                      .err = memfd_create("err", MFD_CLOEXEC),
                      .third = lay_out(attempt, target, "holder", bytes_of("")),
                      .placement = CHILD_IN_NEW_SESSION,
                      .death_signal = SIGKILL};
    Error err;
    return spec.out >= 0 && spec.err >= 0 && spec.third >= 0 && child_start(child, &spec, &err);
}

/* Another helper may be starting the same holder, and then that one serves. */
static int await_holder(const Attempt *attempt, const Target *target, Child *child) {
    for (int64_t deadline = clock_now() + START_TIMEOUT; clock_now() < deadline;) {
        int fd = holder_connect(attempt->holders, target->name);
        if (fd >= 0 || (child_reap(child) && child->status != HOLD_STATUS_TAKEN))
            return fd;
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
    }
    return -1;
}

static bool send_request(int connection, const int *fds) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(REQUEST_FDS * sizeof(int))];
    } control = {.header = {.cmsg_len = CMSG_LEN(REQUEST_FDS * sizeof(int)),
                            .cmsg_level = SOL_SOCKET,
                            .cmsg_type = SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), fds, REQUEST_FDS * sizeof(int));
    struct msghdr message = {.msg_iov = &(struct iovec){(char[]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(connection, &message, MSG_NOSIGNAL) == 1;
}

/* Whether the holder owes us a reply: it has stopped parsing, or the compile `pid` has ended. */
static bool is_reply_due(const Attempt *attempt, const Target *target, int pid) {
    Arena *arena = arena_new();
    const char *info = str_format(arena, "%s/%s" HOLD_INFO_SUFFIX, attempt->holders, target->name);
    bool is_due = pid ? !family_of(arena, (Family){0}, pid).len : file_info(info).size > 0;
    arena_free(arena);
    return is_due;
}

/* `pid` is that of the last reply, or 0. A holder that someone has stopped would never answer. */
static bool receive_reply(const Attempt *attempt, const Target *target, int connection, int pid,
                          HoldReply *reply) {
    for (int overdue = 0; overdue < REPLY_SECONDS; overdue += is_reply_due(attempt, target, pid))
        if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, 1000) > 0)
            return recv(connection, reply, sizeof *reply, 0) == sizeof *reply;
    return false;
}

static Bytes content_of(Arena *arena, int fd) {
    Bytes content = bytes_of(HOLD_MAGIC);
    file_read(arena, str_format(arena, "/proc/self/fd/%d", fd), &content, NULL);
    return content;
}

static bool outputs_show_disguise(const Disguise *disguise) {
    bool shows = false;
    VEC_EACH (path, disguise->files) {
        Arena *arena = arena_new();
        Bytes content;
        shows |= file_read(arena, *path, &content, NULL) && disguise_shows(content);
        arena_free(arena);
    }
    return shows;
}

/* A failure counts only if the tool says that it has found errors in the code. */
static void judge(const Attempt *attempt, const Target *target, Resumed *resumed) {
    const Outcome *outcome = &resumed->outcome;
    const Resumable *tool = &attempt->order->resumable;
    bool is_rejection = tool->rejection && bytes_contain(outcome->err, tool->rejection) &&
                        !(tool->breakdown && bytes_contain(outcome->err, tool->breakdown));
    if (outcome->status && !is_rejection)
        resumed->obstacle = "a resumed tool failed";
    else if (disguise_shows(outcome->out) || disguise_shows(outcome->err) ||
             outputs_show_disguise(target->disguise))
        resumed->obstacle = "a placeholder reached the output";
    resumed->has_failed = resumed->obstacle;
}

static Resumed compile(const Attempt *attempt, const Target *target, int connection) {
    size_t rest = attempt->cuts.list.items[target->beginning - 1].rest;
    int fds[REQUEST_FDS] = {
        [REQUEST_FOLDER] = lay_out(attempt, target, "compile",
                                   (Bytes){attempt->text.data + rest, attempt->text.len - rest}),
        [REQUEST_CWD] = open(".", O_PATH | O_CLOEXEC),
        [REQUEST_OUT] = memfd_create("out", MFD_CLOEXEC),
        [REQUEST_ERR] = memfd_create("err", MFD_CLOEXEC)};
    if (fds[REQUEST_FOLDER] < 0)
        return (Resumed){.obstacle = "a file could not be written"};
    HoldReply reply;
    if (!send_request(connection, fds) || !receive_reply(attempt, target, connection, 0, &reply)) {
        /* A holder that wakes up later must find that the request is withdrawn. */
        close(connection);
        return (Resumed){.obstacle = "the holder had gone"};
    }
    resume_write_report(attempt->order, &(ResumeReport){.pid = reply.pid});
    int pid = reply.pid;
    if (!receive_reply(attempt, target, connection, pid, &reply)) {
        /* The compile dies with its holder. It must be gone before its files are written again. */
        process_await_end(pid, START_TIMEOUT);
        return (Resumed){.obstacle = "the holder had gone"};
    }
    if (!WIFEXITED(reply.wait_status))
        return (Resumed){.obstacle = "a resumed tool was killed", .cpu = reply.cpu};
    Resumed resumed = {.outcome = {WEXITSTATUS(reply.wait_status),
                                   content_of(attempt->arena, fds[REQUEST_OUT]),
                                   content_of(attempt->arena, fds[REQUEST_ERR]),
                                   .usage = {.cpu = reply.cpu, .peak_memory = reply.peak_memory}},
                       .cpu = reply.cpu};
    judge(attempt, target, &resumed);
    resumed.head_start = resumed.obstacle ? 0 : reply.head_start;
    return resumed;
}

static Resumed compile_with_new_holder(const Attempt *attempt, const Target *target, bool is_own) {
    Child holder = {0};
    int connection = start_holder(attempt, target, is_own, &holder)
                         ? await_holder(attempt, target, &holder)
                         : -1;
    Resumed resumed = {.obstacle = "the holder did not start", .has_failed = true};
    resume_write_report(attempt->order, &(ResumeReport){.pid = holder.pid});
    if (connection >= 0)
        resumed = compile(attempt, target, connection);
    else
        child_kill(&holder);
    resumed.cpu += child_reap(&holder) ? 0 : resumed.head_start;
    /* One that ended by itself could not be held, unlike one that was killed. */
    resumed.has_failed |=
        resumed.obstacle && !holder.pid && !holder.signal && holder.status != HOLD_STATUS_TAKEN;
    return resumed;
}

static Resumed held_run(const Attempt *attempt) {
    Disguise own = disguise_make(attempt->arena, attempt->order, attempt->cuts.first_line, false);
    Disguise shared = disguise_make(attempt->arena, attempt->order, attempt->cuts.first_line, true);
    if (!own.fits)
        return (Resumed){.obstacle = "a path is too long"};
    Target target = find_holder(attempt, &own, &shared);
    ChoiceFacts facts = attempt->facts;
    facts.ready = target.beginning;
    facts.witnesses = 1;
    Choice choice = choice_make(&facts);
    if (choice.obstacle)
        return (Resumed){.obstacle = choice.obstacle};
    if (choice.beginning > target.beginning) {
        bool is_own = choice.is_own || !can_share(attempt, choice.beginning, &shared);
        target = target_at(attempt, choice.beginning, is_own ? &own : &shared);
        return compile_with_new_holder(attempt, &target, is_own);
    }
    int connection = holder_connect(attempt->holders, target.name);
    return connection >= 0 ? compile(attempt, &target, connection)
                           : (Resumed){.obstacle = "the holder had gone"};
}

const Way HELD_FRONT_END = {cuts_for_front_end, held_family, held_run, .must_be_silent = false};
