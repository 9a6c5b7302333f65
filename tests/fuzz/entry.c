/* libFuzzer's entry points. tests/fuzz/run sets the variables that they read. */
#include "fuzz.h"

#include "base/path.h"
#include "os/file.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

static const FuzzTarget *target;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    REQUIRE(value);
    return value;
}

/* libFuzzer's own limit is on the wall clock, which on a busy machine buys less. */
static void stop_after_cpu_time(int seconds) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    timer_t timer;
    REQUIRE(timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL) == 0);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    for (size_t i = 0; i < FUZZ_TARGET_COUNT; i++)
        if (str_eq(FUZZ_TARGETS[i]->name, variable("FUZZ_TARGET")))
            target = FUZZ_TARGETS[i];
    REQUIRE(target);
    Arena *arena = arena_new();
    Seeds seeds = target->seeds ? target->seeds(arena) : (Seeds){0};
    VEC_EACH (seed, seeds) {
        const char *name = digest_hex(arena, digest_of(*seed));
        REQUIRE(file_write(path_join(arena, variable("FUZZ_CORPUS"), name), *seed, NULL));
    }
    arena_free(arena);
    int seconds;
    REQUIRE(str_to_count(variable("FUZZ_SECONDS"), &seconds));
    stop_after_cpu_time(seconds);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_new();
    target->run(arena, (Bytes){(const char *)data, size});
    arena_free(arena);
    return 0;
}
