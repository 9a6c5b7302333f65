#include "os/terminal.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

static bool belongs_to_another_group(void) {
    pid_t group = tcgetpgrp(STDIN_FILENO);
    return group > 0 && group != getpgrp() && (kill(-group, 0) == 0 || errno != ESRCH);
}

Terminal terminal_save(void) {
    Terminal terminal = {0};
    terminal.is_saved =
        !belongs_to_another_group() && tcgetattr(STDIN_FILENO, &terminal.modes) == 0;
    return terminal;
}

void terminal_restore(const Terminal *terminal) {
    if (!terminal->is_saved || belongs_to_another_group())
        return;
    /* If the program took the foreground, these calls would stop us. */
    void (*before)(int) = signal(SIGTTOU, SIG_IGN);
    tcsetpgrp(STDIN_FILENO, getpgrp());
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal->modes);
    signal(SIGTTOU, before);
}

Bytes terminal_without_colours(Arena *arena, Bytes text) {
    Buf plain = buf_new(arena);
    for (size_t i = 0; i < text.len; i++) {
        size_t end = i + 2;
        bool starts = text.data[i] == '\033' && end < text.len && text.data[i + 1] == '[';
        while (starts && end + 1 < text.len && strchr("0123456789;", text.data[end]))
            end++;
        if (starts && (text.data[end] == 'm' || text.data[end] == 'K'))
            i = end;
        else
            buf_putc(&plain, text.data[i]);
    }
    return buf_bytes(&plain);
}
