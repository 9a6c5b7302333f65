/* Failures, carried up to the command that reports them. */
#ifndef CUBUILD_BASE_ERROR_H
#define CUBUILD_BASE_ERROR_H

#include "base/arena.h"

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2, STATUS_SIGNAL = 128 };

typedef struct {
    int status; /* the exit status that it calls for */
    char message[4096];
} Error;

/* These return false, for `return error_set(...)`. `err` may be NULL. */
bool error_set(Error *err, int status, const char *format, ...) PRINTF_LIKE(3, 4);
/* "cannot VERB PATH: " and errno's text. Leaves errno as it was. */
bool error_system(Error *err, const char *verb, const char *path);

/* Prints the error and returns its status. */
int error_report(const Error *err);
void warn(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
