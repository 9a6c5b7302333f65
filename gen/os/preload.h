/* Loads gen/preload into another program. The library is part of our own program, and is handed
 * over in memory, so nothing is installed and no folder needs to allow execution. */
#ifndef CUBUILD_OS_PRELOAD_H
#define CUBUILD_OS_PRELOAD_H

#include "base/str.h"

/* The start of the library's path, which the dynamic loader names if it cannot load it. */
#define PRELOAD_FOLDER "/proc/"

/* The variables that make a program write this file line by line, if it uses stdio. There are none
 * on a machine that does not let us load the library. */
Strs preload_line_buffering(Arena *arena, const char *path);

#endif
