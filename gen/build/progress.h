/* The runner's output: one line that is redrawn on a terminal, or a line for each action in a log.
 */
#ifndef CUBUILD_BUILD_PROGRESS_H
#define CUBUILD_BUILD_PROGRESS_H

#include "base/str.h"

typedef struct {
    bool terminal, live, colour;
    bool drawn; /* the live line is on the screen */
    size_t finished, total;
    int64_t drawn_at;
} Progress;

/* `plain` asks for a log's form even on a terminal. */
Progress progress_new(bool plain);
/* Redraws the live line, at most 20 times a second. */
void progress_update(Progress *progress, const char *verb, const char *label, int stages);
/* Counts an action. Its line stays in a log, and on a terminal when it has `messages`. */
void progress_finish(Progress *progress, const char *verb, const char *label, bool failed,
                     Bytes messages);
void progress_print(Progress *progress, const char *format, ...) PRINTF_LIKE(2, 3);
void progress_clear(Progress *progress);

#endif
