/* The library that cubuild loads into cudafe++ and cicc (os/preload.h). It can make the tool write
 * one file line by line, and it can stop the tool where its input ends, to go on from there once
 * for each compile. */
#include "preload/holder.h"
#include "preload/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

typedef FILE *Open(const char *path, const char *mode);
typedef int Get(FILE *file);

static bool will_hold;
static FILE *input; /* set from the tool's opening of its input until it is held */

__attribute__((constructor)) static void start(void) {
    const char *socket_path = getenv(HOLD_VARIABLE);
    will_hold = socket_path;
    if (will_hold)
        holder_open(socket_path, getenv(HOLD_LABEL_VARIABLE));
    unsetenv(HOLD_VARIABLE);
}

static void hold(void) {
    FILE *file = input;
    int error = errno;
    input = NULL;
    will_hold = false;
    holder_serve(fileno(file));
    clearerr(file);
    errno = error;
}

/* Any other file may differ between compiles, so the tool is held before it opens one. */
static FILE *open_with(const char *function, const char *path, const char *mode) {
    if (input && strcmp(path, HOLD_FOLDER "/" HOLD_SIDE_FILE) != 0)
        hold();
    Open *real = (Open *)dlsym(RTLD_NEXT, function);
    FILE *file = real(path, mode);
    if (will_hold && !input && strcmp(path, HOLD_FOLDER "/" HOLD_TEXT) == 0)
        input = file;
    const char *chosen = getenv(LINE_BUFFERED_VARIABLE);
    if (file && chosen && strcmp(path, chosen) == 0)
        setvbuf(file, NULL, _IOLBF, 0);
    return file;
}

static int next_byte(FILE *file) {
    static Get *real;
    if (!real)
        real = (Get *)dlsym(RTLD_NEXT, "getc");
    int byte = real(file);
    if (byte != EOF || file != input || ferror(file))
        return byte;
    hold();
    return real(file);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,*reserved-identifier,cert-dcl*):
 * these are the C library's names. */
EXPORTED FILE *fopen(const char *path, const char *mode) {
    return open_with("fopen", path, mode);
}

EXPORTED FILE *fopen64(const char *path, const char *mode) {
    return open_with("fopen64", path, mode);
}

#undef getc
EXPORTED int getc(FILE *file) {
    return next_byte(file);
}

/* What getc was a macro for, in the C library that cicc is built against. */
EXPORTED int _IO_getc(FILE *file);
EXPORTED int _IO_getc(FILE *file) {
    return next_byte(file);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,*reserved-identifier,cert-dcl*) */
