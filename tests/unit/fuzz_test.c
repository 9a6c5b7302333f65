/* Replays the fuzz targets' seeds and past findings. */
#include "unit.h"

#include "../fuzz/fuzz.h"
#include "base/path.h"
#include "os/file.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CPU_SECONDS = 20 };

static char *inputs_folder;

/* In a process of its own, so that a crash or an endless loop names its input. */
static void replay(const FuzzTarget *target, const char *name, Bytes input) {
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){CPU_SECONDS, CPU_SECONDS});
        signal(SIGSEGV, SIG_DFL); /* cmocka's handler would go on with the next test */
        char *exact = memcpy(arena_alloc(arena, input.len), input.data, input.len);
        target->run(arena, (Bytes){exact, input.len});
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status)
        fail_msg("the target %s fails on %s", target->name, name);
}

static void replay_all(void **state) {
    const FuzzTarget *target = *state;
    const char *folder = path_join(arena, inputs_folder, target->name);
    Strs names = folder_list(arena, folder);
    Seeds seeds = target->seeds ? target->seeds(arena) : (Seeds){0};
    assert_true(names.len + seeds.len > 0);
    VEC_EACH (seed, seeds)
        replay(target, "a seed", *seed);
    VEC_EACH (name, names)
        replay(target, *name, fuzz_read(arena, path_join(arena, folder, *name)));
}

/* tests/run starts it in the source folder. */
int main(void) {
    inputs_folder = realpath("tests/fuzz/inputs", NULL);
    REQUIRE(inputs_folder);
    struct CMUnitTest tests[FUZZ_TARGET_COUNT];
    for (size_t i = 0; i < COUNT(tests); i++)
        tests[i] = (struct CMUnitTest){FUZZ_TARGETS[i]->name, replay_all, unit_setup, unit_teardown,
                                       (void *)FUZZ_TARGETS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
