/* Makes the compilers that our children start hand their commands to the launcher, through the
 * library gen/preload/intercept.c. Both functions change our own environment. */
#ifndef CUBUILD_OS_INTERCEPT_H
#define CUBUILD_OS_INTERCEPT_H

#include "base/arena.h"

/* False on a machine that does not let the library be loaded. `stays` says that this process lives
 * as long as those children. */
bool intercept_start(Arena *arena, bool stays);
/* Undoes what a cubuild above us has started, so that our own stages run as they are. */
void intercept_stop(Arena *arena);

#endif
