/* Which program a launcher's command means, when other launchers and links to cubuild stand in the
 * way. */
#ifndef CUBUILD_CLI_COMPILER_H
#define CUBUILD_CLI_COMPILER_H

#include "base/str.h"

/* Whether `cubuild NAME ...` is short for `cubuild launch NAME ...`. */
bool compiler_is_short_form(const char *name);
/* Without the caches in front of its compiler, as in `ccache g++`. */
Strs compiler_without_launchers(Strs command);
/* The program that `name` would run if it led neither to cubuild nor to another cache. NULL when
 * there is none. */
const char *compiler_find(Arena *arena, const char *name);
/* For a script that is about to be run: if it runs the launcher, that must not find it again. */
void compiler_note_script(Arena *arena, const char *path);
/* Whether it is a script, or another program under a compiler's name. */
bool compiler_is_wrapper(Arena *arena, const char *path);

#endif
