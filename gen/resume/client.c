#include "resume/client.h"

#include "base/path.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/family.h"
#include "os/file.h"
#include "os/holders.h"
#include "os/process.h"
#include "preload/library.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define START_TIMEOUT (5 * SECOND)
enum { REPLY_SECONDS = 5 };

Digest client_family(Arena *arena, const ResumeOrder *order, Library library,
                     const char **obstacle) {
    const char *tool = order->command.argv.items[0];
    if (!preload_can_enter(tool))
        *obstacle = "the tool is a script or a static program";
    else if (env_get("LD_PRELOAD"))
        *obstacle = "LD_PRELOAD is set";
    else if (!preload_library(library))
        *obstacle = "this machine forbids preloading";
    const char *cwd = folder_current(arena);
    Digest family = disguise_family(arena, order);
    digest_add(&family, order->resumable.tools);
    digest_add_number(&family, file_info(tool).stamp);
    digest_add_str(&family, cwd ? cwd : "");
    digest_add(&family, preload_digest(library));
    digest_add(&family, process_confinement(arena));
    return family;
}

const char *client_name(const Attempt *attempt, size_t beginning, Digest seen) {
    digest_add(&seen, attempt->family);
    return str_format(attempt->arena, "%016" PRIx64 "-%zu-%s", attempt->family.low, beginning,
                      digest_hex(attempt->arena, seen));
}

size_t client_beginning_in(const char *name) {
    const char *dash = strchr(name, '-');
    return dash ? strtoul(dash + 1, NULL, 10) : 0;
}

/* Fills a new folder as library.h describes, and returns a descriptor of it or -1. The text is as
 * old as can be, so that no file which the source depends on looks older. */
static int lay_out(const Attempt *attempt, const Disguise *disguise, const char *name,
                   const Pieces *pieces) {
    Arena *arena = arena_new();
    const char *folder = path_join(arena, attempt->order->folder, name);
    Buf values = buf_new(arena);
    VEC_EACH (value, disguise->values)
        buf_add(&values, *value, strlen(*value) + 1);
    int text = folder_create(folder, NULL)
                   ? open(path_join(arena, folder, HOLD_TEXT), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                   : -1;
    bool ok = text >= 0;
    for (size_t i = 0; ok && i < COUNT(pieces->pieces); i++)
        ok = file_write_all(text, pieces->pieces[i]);
    ok = ok && futimens(text, (struct timespec[2]){0}) == 0 && close(text) == 0 &&
         file_write(path_join(arena, folder, HOLD_VALUES), buf_bytes(&values), NULL) &&
         file_write(path_join(arena, folder, HOLD_SIDE_FILE), disguise->side, NULL);
    int fd = ok ? open(folder, O_PATH | O_CLOEXEC) : -1;
    arena_free(arena);
    return fd;
}

/* Until it has stopped parsing, the holder dies with us. */
static bool start_holder(const Attempt *attempt, const Errand *errand, Child *child) {
    Arena *arena = attempt->arena;
    const ResumeOrder *order = attempt->order;
    Strs env = {0};
    strs_append(arena, &env, errand->disguise->env);
    strs_append(arena, &env, errand->variables);
    VEC_PUSH(arena, &env, str_format(arena, "LD_PRELOAD=%s", preload_library(errand->library)));
    VEC_PUSH(arena, &env,
             str_format(arena, HOLD_VARIABLE "=%s/%s", attempt->holders, errand->name));
    VEC_PUSH(arena, &env,
             str_format(arena, HOLD_LABEL_VARIABLE "=%s %s %s",
                        path_base(errand->disguise->argv.items[0]),
                        errand->is_own ? "for" : "for sources like", order->resumable.source));
    ChildSpec spec = {errand->disguise->argv,
                      process_argv(arena, env),
                      .out = memfd_create("out", MFD_CLOEXEC),
                      .err = memfd_create("err", MFD_CLOEXEC),
                      .third = lay_out(attempt, errand->disguise, "holder", &errand->beginning),
                      .placement = CHILD_IN_NEW_SESSION,
                      .death_signal = SIGKILL};
    Error err;
    return spec.out >= 0 && spec.err >= 0 && spec.third >= 0 && child_start(child, &spec, &err);
}

/* Another helper may be starting the same holder, and then that one serves. */
static int await_holder(const Attempt *attempt, const Errand *errand, Child *child) {
    for (int64_t deadline = clock_now() + START_TIMEOUT; clock_now() < deadline;) {
        int fd = holder_connect(attempt->holders, errand->name);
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
static bool is_reply_due(const Attempt *attempt, const Errand *errand, int pid) {
    Arena *arena = arena_new();
    const char *info = str_format(arena, "%s/%s" HOLD_INFO_SUFFIX, attempt->holders, errand->name);
    bool is_due = pid ? !family_of(arena, (Family){0}, pid).len : file_info(info).size > 0;
    arena_free(arena);
    return is_due;
}

/* `pid` is that of the last reply, or 0. A holder that someone has stopped would never answer. */
static bool receive_reply(const Attempt *attempt, const Errand *errand, int connection, int pid,
                          HoldReply *reply) {
    for (int overdue = 0; overdue < REPLY_SECONDS; overdue += is_reply_due(attempt, errand, pid))
        if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, 1000) > 0)
            return recv(connection, reply, sizeof *reply, 0) == sizeof *reply;
    return false;
}

static Bytes content_of(Arena *arena, int fd) {
    Bytes content = bytes_of(HOLD_MAGIC);
    file_read(arena, str_format(arena, "/proc/self/fd/%d", fd), &content, NULL);
    return content;
}

static Resumed compile(const Attempt *attempt, const Errand *errand, int connection) {
    int fds[REQUEST_FDS] = {[REQUEST_FOLDER] =
                                lay_out(attempt, errand->disguise, "compile", &errand->text),
                            [REQUEST_CWD] = open(".", O_PATH | O_CLOEXEC),
                            [REQUEST_OUT] = memfd_create("out", MFD_CLOEXEC),
                            [REQUEST_ERR] = memfd_create("err", MFD_CLOEXEC)};
    if (fds[REQUEST_FOLDER] < 0)
        return (Resumed){.obstacle = "a file could not be written"};
    HoldReply reply;
    if (!send_request(connection, fds) || !receive_reply(attempt, errand, connection, 0, &reply)) {
        /* A holder that wakes up later must find that the request is withdrawn. */
        close(connection);
        return (Resumed){.obstacle = "the holder had gone"};
    }
    resume_write_report(attempt->order, &(ResumeReport){.pid = reply.pid});
    int pid = reply.pid;
    if (!receive_reply(attempt, errand, connection, pid, &reply)) {
        /* The compile dies with its holder. It must be gone before its files are written again. */
        process_await_end(pid, START_TIMEOUT);
        return (Resumed){.obstacle = "the holder had gone"};
    }
    if (!WIFEXITED(reply.wait_status))
        return (Resumed){.obstacle = "a resumed tool was killed", .cpu = reply.cpu};
    return (Resumed){.outcome = {WEXITSTATUS(reply.wait_status),
                                 content_of(attempt->arena, fds[REQUEST_OUT]),
                                 content_of(attempt->arena, fds[REQUEST_ERR]),
                                 .usage = {.cpu = reply.cpu, .peak_memory = reply.peak_memory}},
                     .cpu = reply.cpu,
                     .head_start = reply.head_start};
}

static Resumed compile_with_new_holder(const Attempt *attempt, const Errand *errand) {
    Child holder = {0};
    int connection =
        start_holder(attempt, errand, &holder) ? await_holder(attempt, errand, &holder) : -1;
    Resumed resumed = {.obstacle = "the holder did not start", .has_failed = true};
    resume_write_report(attempt->order, &(ResumeReport){.pid = holder.pid});
    if (connection >= 0)
        resumed = compile(attempt, errand, connection);
    else
        child_kill(&holder);
    resumed.cpu += child_reap(&holder) ? 0 : resumed.head_start;
    /* One that ended by itself could not be held, unlike one that was killed. */
    resumed.has_failed |=
        resumed.obstacle && !holder.pid && !holder.signal && holder.status != HOLD_STATUS_TAKEN;
    return resumed;
}

Resumed client_run(const Attempt *attempt, const Errand *errand) {
    if (errand->is_new)
        return compile_with_new_holder(attempt, errand);
    int connection = holder_connect(attempt->holders, errand->name);
    return connection >= 0 ? compile(attempt, errand, connection)
                           : (Resumed){.obstacle = "the holder had gone"};
}
