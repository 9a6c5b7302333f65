/* The library that cubuild loads into a tool (os/preload.h). It is built by itself, needs only the
 * C library, and changes nothing but when the bytes of one file are written. */
#include "preload/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef FILE *Open(const char *path, const char *mode);

static FILE *open_with(const char *function, const char *path, const char *mode) {
    Open *real = (Open *)dlsym(RTLD_NEXT, function);
    FILE *file = real(path, mode);
    const char *chosen = getenv(LINE_BUFFERED_VARIABLE);
    if (file && chosen && strcmp(path, chosen) == 0)
        setvbuf(file, NULL, _IOLBF, 0);
    return file;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's are reserved. */
FILE *fopen(const char *path, const char *mode) {
    return open_with("fopen", path, mode);
}

FILE *fopen64(const char *path, const char *mode) {
    return open_with("fopen64", path, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
