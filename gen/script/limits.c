#include "script/limits.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "script/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SECONDS_VARIABLE "CUBUILD_DESCRIPTION_SECONDS"
#define MEMORY_VARIABLE "CUBUILD_DESCRIPTION_MEMORY"
#define TICK (20 * MILLISECOND)
enum { DEFAULT_SECONDS = 10, RELAXED_FACTOR = 10, MAX_LEVELS = 1000 };
enum { PASSED_NONE, PASSED_TIME, PASSED_MEMORY };

static int64_t cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* Unlike a count of Lua's allocations, this covers what the bindings keep in arenas. */
static uint64_t resident_bytes(void) {
    char text[128] = "";
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *second = read(fd, text, sizeof text - 1) > 0 ? strchr(text, ' ') : NULL;
    close(fd);
    return second ? strtoull(second, NULL, 10) * (uint64_t)getpagesize() : 0;
}

void limits_place(lua_State *lua, char *place, size_t size) {
    lua_Debug frame;
    *place = 0;
    for (int level = 0; !*place && level < MAX_LEVELS && lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && *frame.source == '@')
            snprintf(place, size, "%s:%d: ", frame.source + 1, frame.currentline);
}

static void refuse_without_place(int number) {
    static const char message[] = "cubuild: error: the description takes too much time or memory\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)number, (void)written;
    _exit(STATUS_USAGE);
}

/* Allocates nothing and takes no lock, since it may have interrupted anything. That includes Lua
 * while it moves its stack, which is what the handler for faults is for. */
static void refuse(const Limits *limits, int passed) {
    char place[1024] = "", message[1536];
    signal(SIGSEGV, refuse_without_place);
    if (limits->lua)
        limits_place(limits->lua, place, sizeof place);
    if (passed == PASSED_TIME)
        snprintf(message, sizeof message,
                 "cubuild: error: %sthe description has taken over %lld s of CPU time; if it does "
                 "not loop for ever, raise " SECONDS_VARIABLE "\n",
                 place, (long long)limits->seconds * limits->factor);
    else
        snprintf(message, sizeof message,
                 "cubuild: error: %sthe description needs over %s of memory; if that is meant, "
                 "raise " MEMORY_VARIABLE "\n",
                 place, limits->size);
    file_write_all(STDERR_FILENO, bytes_of(message));
    _exit(STATUS_USAGE);
}

static void on_instruction(lua_State *lua, lua_Debug *frame) {
    (void)frame;
    refuse(native_of(lua)->limits, native_of(lua)->limits->passed);
}

/* Lua knows the current line for sure only in a hook. None runs inside a C function or a finalizer,
 * so the next tick does not wait any longer. */
static void on_tick(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (info->si_code != SI_TIMER)
        return;
    Limits *limits = info->si_value.sival_ptr;
    if (limits->passed)
        refuse(limits, limits->passed);
    int cause = errno;
    uint64_t resident = resident_bytes();
    if (resident > limits->resident && resident - limits->resident > limits->bytes)
        limits->passed = PASSED_MEMORY;
    else if ((cpu_time() - limits->started) / limits->factor > limits->seconds * SECOND)
        limits->passed = PASSED_TIME;
    if (limits->passed && limits->lua)
        lua_sethook(limits->lua, on_instruction, LUA_MASKCOUNT, 1);
    errno = cause;
}

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    const Limits *limits = context;
    (void)old_size;
    if (size > limits->bytes && limits->lua)
        refuse(limits, PASSED_MEMORY);
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

bool limits_open(Arena *arena, Limits *limits, Error *err) {
    *limits = (Limits){.seconds = DEFAULT_SECONDS, .bytes = 2000000000, .factor = 1};
    const char *seconds = env_get(SECONDS_VARIABLE), *memory = env_get(MEMORY_VARIABLE);
    if (seconds && !str_to_count(seconds, &limits->seconds))
        return error_set(err, STATUS_USAGE, SECONDS_VARIABLE " is '%s', not a number above 0",
                         seconds);
    if (memory && !units_parse_size(memory, &limits->bytes))
        return error_set(err, STATUS_USAGE, MEMORY_VARIABLE " is '%s', not a size such as 8G",
                         memory);
    limits->size = units_size(arena, limits->bytes);
    limits->lua = lua_newstate(allocate, limits);
    return limits->lua || error_set(err, STATUS_FAILED, "out of memory");
}

void limits_start(Limits *limits) {
    /* A refusal ends the process without flushing. */
    fflush(stdout);
    limits->started = cpu_time();
    limits->resident = resident_bytes();
    struct sigaction action = {.sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGVTALRM, &action, &limits->old_action);
    sigset_t tick;
    sigemptyset(&tick);
    sigaddset(&tick, SIGVTALRM);
    sigprocmask(SIG_UNBLOCK, &tick, &limits->old_mask);
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGVTALRM, .sigev_value.sival_ptr = limits};
    limits->has_timer = timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &limits->timer) == 0;
    if (limits->has_timer)
        timer_settime(limits->timer, 0, &(struct itimerspec){{0, TICK}, {0, TICK}}, NULL);
}

void limits_relax(Limits *limits) {
    limits->factor = RELAXED_FACTOR;
}

void limits_close(Limits *limits) {
    /* Closing runs finalizers, so the timer stays. It must not touch a state that is being freed.
     */
    lua_State *lua = limits->lua;
    limits->lua = NULL;
    lua_close(lua);
    if (limits->has_timer)
        timer_delete(limits->timer);
    sigprocmask(SIG_SETMASK, &limits->old_mask, NULL);
    sigaction(SIGVTALRM, &limits->old_action, NULL);
}
