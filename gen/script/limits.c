#include "script/limits.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "script/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SECONDS_VARIABLE "CUBUILD_DESCRIPTION_SECONDS"
#define MEMORY_VARIABLE "CUBUILD_DESCRIPTION_MEMORY"
#define TICK (20 * MILLISECOND)
enum { DEFAULT_SECONDS = 10, RELAXED_FACTOR = 10, MAX_LEVELS = 1000 };
/* How many ticks a library function gets to return to Lua after a limit is passed. */
enum { GRACE_TICKS = 5 };
/* Lua's stack never grows this large. */
enum { MAX_STACK_BYTES = 20 * LUAI_MAXSTACK };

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

/* Prints the limit's message and ends the process. This is safe in a signal handler. */
static _Noreturn void refuse(const Limits *limits, Limit limit, const char *place) {
    file_write_all(STDERR_FILENO, bytes_of("cubuild: error: "));
    file_write_all(STDERR_FILENO, bytes_of(place));
    file_write_all(STDERR_FILENO, bytes_of(limits->messages[limit]));
    _exit(STATUS_USAGE);
}

static _Noreturn void refuse_at_current_line(const Limits *limits, Limit limit) {
    char place[1024];
    limits_place(limits->lua, place, sizeof place);
    refuse(limits, limit, place);
}

static void on_instruction(lua_State *lua, lua_Debug *frame) {
    (void)frame;
    const Limits *limits = native_of(lua)->limits;
    refuse_at_current_line(limits, limits->passed);
}

static Limit find_passed_limit(const Limits *limits) {
    if (limits->paused)
        return LIMIT_NONE;
    uint64_t resident = resident_bytes(), before = limits->resident_at_start;
    if (resident > before && resident - before > limits->bytes)
        return LIMIT_MEMORY;
    int64_t used = cpu_time() - limits->cpu_at_start, allowed = limits->seconds * SECOND;
    if (limits->relaxed)
        return used / RELAXED_FACTOR > allowed ? LIMIT_RELAXED_TIME : LIMIT_NONE;
    return used > allowed ? LIMIT_TIME : LIMIT_NONE;
}

/* The only Lua function that a signal handler may call is lua_sethook. The hook then refuses at the
 * next instruction, where it can name the line. No hook runs inside a C function, so if that does
 * not return soon, the handler refuses with the line that was noted before the call. */
static void on_tick(int number, siginfo_t *info, void *context) {
    (void)number, (void)context;
    if (info->si_code != SI_TIMER)
        return;
    Limits *limits = info->si_value.sival_ptr;
    int saved_errno = errno;
    if (!limits->passed)
        limits->passed = find_passed_limit(limits);
    else if (++limits->ticks_since_passed >= GRACE_TICKS)
        refuse(limits, limits->passed, limits->slow_call);
    if (limits->passed && limits->lua)
        lua_sethook(limits->lua, on_instruction, LUA_MASKCOUNT, 1);
    errno = saved_errno;
}

/* Refuses a single block that is larger than the limit, before any of it is touched. */
static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    const Limits *limits = context;
    (void)old_size;
    if (size > limits->bytes && limits->lua) {
        /* The block may be Lua's stack, which cannot be read while Lua is resizing it. */
        if (block && size <= MAX_STACK_BYTES)
            refuse(limits, LIMIT_MEMORY, "");
        refuse_at_current_line(limits, LIMIT_MEMORY);
    }
    if (size)
        return realloc(block, size);
    free(block);
    return NULL;
}

static const char *time_message(Arena *arena, long long seconds) {
    return str_format(arena,
                      "the description has taken over %lld s of CPU time; if it does not loop for "
                      "ever, raise " SECONDS_VARIABLE "\n",
                      seconds);
}

bool limits_open(Arena *arena, Limits *limits, Error *err) {
    *limits = (Limits){.seconds = DEFAULT_SECONDS, .bytes = 2000000000};
    const char *seconds = env_get(SECONDS_VARIABLE), *memory = env_get(MEMORY_VARIABLE);
    if (seconds && !str_to_count(seconds, &limits->seconds))
        return error_set(err, STATUS_USAGE, SECONDS_VARIABLE " is '%s', not a number above 0",
                         seconds);
    if (memory && !units_parse_size(memory, &limits->bytes))
        return error_set(err, STATUS_USAGE, MEMORY_VARIABLE " is '%s', not a size such as 8G",
                         memory);
    limits->messages[LIMIT_TIME] = time_message(arena, limits->seconds);
    limits->messages[LIMIT_RELAXED_TIME] =
        time_message(arena, (long long)limits->seconds * RELAXED_FACTOR);
    limits->messages[LIMIT_MEMORY] = str_format(
        arena,
        "the description needs over %s of memory; if that is meant, raise " MEMORY_VARIABLE "\n",
        units_size(arena, limits->bytes));
    limits->lua = lua_newstate(allocate, limits);
    return limits->lua || error_set(err, STATUS_FAILED, "out of memory");
}

void limits_start(Limits *limits) {
    /* A refusal ends the process without flushing. */
    fflush(stdout);
    limits->cpu_at_start = cpu_time();
    limits->resident_at_start = resident_bytes();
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

/* The library function runs in this call's frame, so its errors are worded as ever. */
static int call_slow_function(lua_State *lua) {
    Limits *limits = native_of(lua)->limits;
    if (!limits->relaxed)
        limits_place(lua, limits->slow_call, sizeof limits->slow_call);
    int results = lua_tocfunction(lua, lua_upvalueindex(1))(lua);
    *limits->slow_call = 0;
    return results;
}

void limits_watch_libraries(lua_State *lua) {
    static const char *const SLOW[][2] = {
        {"string", "find"}, {"string", "match"}, {"string", "gsub"}, {"table", "move"}};
    for (size_t i = 0; i < COUNT(SLOW); i++) {
        lua_getglobal(lua, SLOW[i][0]);
        lua_getfield(lua, -1, SLOW[i][1]);
        lua_pushcclosure(lua, call_slow_function, 1);
        lua_setfield(lua, -2, SLOW[i][1]);
        lua_pop(lua, 1);
    }
}

void limits_relax(Limits *limits) {
    limits->relaxed = true;
}

void limits_pause(Limits *limits) {
    limits->paused = true;
    limits->cpu_at_pause = cpu_time();
}

void limits_resume(Limits *limits) {
    limits->cpu_at_start += cpu_time() - limits->cpu_at_pause;
    atomic_signal_fence(memory_order_release);
    limits->paused = false;
}

void limits_close(Limits *limits) {
    /* Closing runs finalizers, so the timer keeps running. Its handler must not set a hook in a
     * state that is being freed. */
    lua_State *lua = limits->lua;
    limits->lua = NULL;
    lua_close(lua);
    if (limits->has_timer)
        timer_delete(limits->timer);
    sigprocmask(SIG_SETMASK, &limits->old_mask, NULL);
    sigaction(SIGVTALRM, &limits->old_action, NULL);
}
