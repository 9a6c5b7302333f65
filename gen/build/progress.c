#include "build/progress.h"

#include "os/clock.h"
#include "os/process.h"
#include "report/shown.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

Progress progress_new(bool plain) {
    bool terminal = isatty(STDOUT_FILENO) && env_get("TERM") && !str_eq(env_get("TERM"), "dumb");
    return (Progress){terminal, .live = terminal && !plain,
                      .colour = terminal && !env_get("NO_COLOR")};
}

void progress_clear(Progress *progress) {
    if (progress->drawn)
        fputs("\r\033[K", stdout);
    progress->drawn = false;
    fflush(stdout);
}

void progress_update(Progress *progress, const char *verb, const char *label, int stages) {
    if (!progress->live || (progress->drawn && clock_now() - progress->drawn_at < SECOND / 20))
        return;
    struct winsize window;
    size_t width =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    char line[512];
    snprintf(line, width < sizeof line ? width : sizeof line, "[%zu/%zu, %d running] %s %s",
             progress->finished, progress->total, stages, verb, label);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    printf("\r%s\033[K", line);
    fflush(stdout);
    progress->drawn = true;
    progress->drawn_at = clock_now();
}

void progress_finish(Progress *progress, const char *verb, const char *label, bool failed,
                     Bytes messages) {
    progress->finished++;
    if (progress->live && !failed && !messages.len)
        return;
    progress_clear(progress);
    const char *mark = !failed ? "" : progress->colour ? "\033[1;31mFAILED:\033[0m " : "FAILED: ";
    Arena *arena = arena_new();
    printf("[%zu/%zu] %s%s %s\n", progress->finished, progress->total, mark, verb,
           progress->terminal ? shown(arena, label) : label);
    arena_free(arena);
    fwrite(messages.data, 1, messages.len, stdout);
    fflush(stdout);
}

void progress_print(Progress *progress, const char *format, ...) {
    progress_clear(progress);
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    fflush(stdout);
}
