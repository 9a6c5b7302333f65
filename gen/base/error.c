#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool error_set(Error *err, int status, const char *format, ...) {
    if (!err)
        return false;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    err->status = status;
    return false;
}

bool error_system(Error *err, const char *verb, const char *path) {
    int cause = errno;
    error_set(err, STATUS_FAILED, "cannot %s %s: %s", verb, path, strerror(cause));
    errno = cause;
    return false;
}

int error_report(const Error *err) {
    fflush(stdout);
    fprintf(stderr, "cubuild: error: %s\n", err->message);
    return err->status;
}

void warn(const char *format, ...) {
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    fflush(stdout);
    fprintf(stderr, "cubuild: warning: %s\n", message);
}
