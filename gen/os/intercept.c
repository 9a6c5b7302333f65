#include "os/intercept.h"

#include "os/file.h"
#include "os/preload.h"
#include "os/process.h"
#include "preload/names.h"

#include <stdlib.h>

#define LIBRARY_VARIABLE "CUBUILD_INTERCEPT_LIBRARY"
/* Without this, a program that was built with gcc's AddressSanitizer refuses to start. */
#define ALLOW_PRELOAD "verify_asan_link_order=0"

static void add_item(Arena *arena, const char *variable, const char *item) {
    const char *others = env_get(variable);
    setenv(variable, others ? str_format(arena, "%s:%s", others, item) : item, 1);
}

static void remove_item(Arena *arena, const char *variable, const char *item) {
    Strs items = str_split(arena, env_get(variable) ? env_get(variable) : "", ":"), kept = {0};
    VEC_EACH (other, items)
        if (!str_eq(*other, item))
            VEC_PUSH(arena, &kept, *other);
    if (!kept.len)
        unsetenv(variable);
    else if (kept.len < items.len)
        setenv(variable, strs_join(arena, kept, ":"), 1);
}

bool intercept_start(Arena *arena, bool stays) {
    /* A file is better, since a server that the build starts may outlive us. */
    const char *library = preload_library_file(arena, LIBRARY_FOR_BUILD);
    if (!library && stays)
        library = preload_library(LIBRARY_FOR_BUILD);
    const char *program = file_own_program(arena);
    if (!library || !program)
        return false;
    setenv(INTERCEPT_VARIABLE, program, 1);
    setenv(LIBRARY_VARIABLE, library, 1);
    add_item(arena, "LD_PRELOAD", library);
    add_item(arena, "ASAN_OPTIONS", ALLOW_PRELOAD);
    return true;
}

void intercept_stop(Arena *arena) {
    if (env_get(LIBRARY_VARIABLE)) {
        remove_item(arena, "LD_PRELOAD", env_get(LIBRARY_VARIABLE));
        remove_item(arena, "ASAN_OPTIONS", ALLOW_PRELOAD);
    }
    unsetenv(LIBRARY_VARIABLE);
    unsetenv(INTERCEPT_VARIABLE);
}
