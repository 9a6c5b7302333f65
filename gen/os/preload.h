/* Loads gen/preload into another program. The library is part of our own program, and is handed
 * over in memory, so nothing is installed and no folder needs to allow execution. */
#ifndef CUBUILD_OS_PRELOAD_H
#define CUBUILD_OS_PRELOAD_H

#include "base/str.h"

/* What the dynamic loader's message holds if it cannot load the library into a program. */
#define PRELOAD_FAILURE "LD_PRELOAD"

/* The variables that make a program write this file line by line, if it uses stdio. There are none
 * on a machine that does not let us load the library. */
Strs preload_line_buffering(Arena *arena, const char *path);

#endif
