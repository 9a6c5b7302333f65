/* Loads a library of gen/preload into another program. It is part of our own program, and is handed
 * over in memory, so nothing is installed and no folder needs to allow execution. */
#ifndef CUBUILD_OS_PRELOAD_H
#define CUBUILD_OS_PRELOAD_H

#include "base/digest.h"

/* The start of the library's path, which the dynamic loader names if it cannot load it. */
#define PRELOAD_FOLDER "/proc/"

typedef enum {
    LIBRARY_FOR_FRONT_END,
    LIBRARY_FOR_PREPROCESSOR,
    LIBRARY_FOR_BUILD,
    LIBRARIES
} Library;

/* A path of the library, which lasts as long as this process. NULL on a machine that does not let
 * us load it. */
const char *preload_library(Library library);
/* A copy in the user's private folder, which outlasts this process. NULL if that folder does not
 * allow execution, or has a name that LD_PRELOAD cannot hold. */
const char *preload_library_file(Arena *arena, Library library);
Digest preload_digest(Library library);
/* Whether the program is one that the dynamic loader starts. */
bool preload_can_enter(const char *program);

/* The variables that make a program write this file line by line, if it uses stdio. There are none
 * on a machine that does not let us load the library. */
Strs preload_line_buffering(Arena *arena, const char *path);

#endif
