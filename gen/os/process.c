#include "os/process.h"

#include "base/error.h"
#include "os/clock.h"
#include "os/family.h"
#include "os/file.h"

#include <errno.h>
#include <pwd.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

int process_become(Arena *arena, Strs argv) {
    fflush(NULL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    execvpe(argv.items[0], process_argv(arena, argv), process_environment(arena, (Strs){0}));
    Error err;
    error_system(&err, "run", argv.items[0]);
    err.status = errno == ENOENT ? 127 : 126;
    return error_report(&err);
}

void process_die_by(int number) {
    fflush(NULL);
    signal(number, SIG_DFL);
    raise(number);
    _exit(STATUS_SIGNAL + number);
}

/* Returns how many of our children were still running. */
static int kill_children(Arena *arena) {
    int running = 0;
    Family census = family_census(arena, 0);
    VEC_EACH (process, census)
        if (process->parent == getpid())
            running += kill(process->pid, SIGKILL) == 0;
    return running;
}

void process_end_descendants(void) {
    int64_t deadline = clock_now() + 5 * SECOND;
    /* Two quiet rounds, since we can adopt an orphan after the scan has passed it. */
    for (int quiet = 0; quiet < 2 && clock_now() < deadline;) {
        Arena *arena = arena_new();
        quiet = kill_children(arena) ? 0 : quiet + 1;
        arena_free(arena);
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
    }
}

void process_await_end(int pid, int64_t timeout) {
    Arena *arena = arena_new();
    int64_t deadline = clock_now() + timeout;
    while (family_of(arena, (Family){0}, pid).len && clock_now() < deadline)
        nanosleep(&(struct timespec){.tv_nsec = 2 * MILLISECOND}, NULL);
    arena_free(arena);
}

Digest process_confinement(Arena *arena) {
    static const char *const FILES[] = {"/proc/self/limits", "/proc/self/cgroup"};
    static const char *const LINKS[] = {"/proc/self/ns/mnt", "/proc/self/ns/pid"};
    Digest digest = {0};
    for (size_t i = 0; i < COUNT(FILES); i++) {
        Bytes content = {0};
        file_read(arena, FILES[i], &content, NULL);
        digest_add(&digest, digest_of(content));
    }
    for (size_t i = 0; i < COUNT(LINKS); i++)
        digest_add_number(&digest, file_info(LINKS[i]).inode);
    cpu_set_t processors = {0};
    sched_getaffinity(0, sizeof processors, &processors);
    digest_add(&digest, digest_of((Bytes){(const char *)&processors, sizeof processors}));
    digest_add_number(&digest, file_info("/").inode);
    digest_add_number(&digest, (uint64_t)getpriority(PRIO_PROCESS, 0));
    return digest;
}

const char *process_home(Arena *arena) {
    if (env_get("HOME"))
        return env_get("HOME");
    const struct passwd *user = getpwuid(geteuid());
    return user ? str_copy(arena, user->pw_dir) : "/";
}

const char *env_get(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool env_flag(const char *name) {
    const char *value = env_get(name);
    return value && !str_among(value, "0 false off no FALSE OFF NO");
}

char **process_argv(Arena *arena, Strs argv) {
    char **array = ARENA_ARRAY(arena, char *, argv.len + 1);
    for (size_t i = 0; i < argv.len; i++)
        array[i] = (char *)argv.items[i];
    return array;
}

static bool is_credential(const char *entry) {
    if (str_among(entry, "AWS_ACCESS_KEY_ID=* AWS_SECRET_ACCESS_KEY=* AWS_SESSION_TOKEN=*")) {
        const char *cache = env_get("CUBUILD_REMOTE_CACHE");
        return cache && str_starts(cache, "s3://");
    }
    return str_among(entry, "CUBUILD_REMOTE_TOKEN=* CUBUILD_REMOTE_PASSWORD=* "
                            "CUBUILD_REMOTE_USER=* CUBUILD_REMOTE_KEY_PASSWORD=*") ||
           (str_starts(entry, "CUBUILD_REMOTE_CACHE=http") && strchr(entry, '@'));
}

char **process_environment(Arena *arena, Strs overrides) {
    Strs all = {0};
    strs_append(arena, &all, overrides);
    for (char **entry = environ; *entry; entry++) {
        bool replaced = false;
        VEC_EACH (override, overrides)
            replaced |= strncmp(*entry, *override, strcspn(*override, "=") + 1) == 0;
        if (!replaced && !is_credential(*entry))
            VEC_PUSH(arena, &all, *entry);
    }
    return process_argv(arena, all);
}
