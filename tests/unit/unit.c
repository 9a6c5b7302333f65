#include "unit.h"

#include "os/clock.h"
#include "os/file.h"
#include "os/scratch.h"

#include <unistd.h>

Arena *arena;
static Scratch scratch;

int unit_setup(void **state) {
    (void)state;
    arena = arena_new();
    return scratch_create(arena, &scratch, NULL) ? chdir(scratch.path) : -1;
}

int unit_teardown(void **state) {
    (void)state;
    scratch_remove(&scratch);
    arena_free(arena);
    return chdir("/");
}

void unit_write(const char *path, const char *text) {
    assert_true(file_replace(path, bytes_of(text), NULL));
    clock_settle();
}
