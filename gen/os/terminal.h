/* Puts the terminal back as it was, after a program that was ended before it could do that. */
#ifndef CUBUILD_OS_TERMINAL_H
#define CUBUILD_OS_TERMINAL_H

#include <stdbool.h>
#include <termios.h>

typedef struct {
    bool is_saved; /* our standard input is a terminal, and we are not in its background */
    struct termios modes;
} Terminal;

Terminal terminal_save(void);
/* Does nothing if a living process group other than ours has the terminal, as a shell may. */
void terminal_restore(const Terminal *terminal);

#endif
