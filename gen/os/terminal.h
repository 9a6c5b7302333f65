/* The terminal's modes, and the colours in text that is meant for it. */
#ifndef CUBUILD_OS_TERMINAL_H
#define CUBUILD_OS_TERMINAL_H

#include "base/str.h"

#include <termios.h>

typedef struct {
    bool is_saved; /* our standard input is a terminal, and we are not in its background */
    struct termios modes;
} Terminal;

Terminal terminal_save(void);
/* Puts it back as it was, after a program that was ended before it could do that. Does nothing if a
 * living process group other than ours has the terminal, as a shell may. */
void terminal_restore(const Terminal *terminal);

/* Takes out the escape sequences with which gcc and clang colour their messages. */
Bytes terminal_without_colours(Arena *arena, Bytes text);

#endif
