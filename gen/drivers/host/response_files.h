/* The files that gcc and clang read more arguments from, named as @FILE. */
#ifndef CUBUILD_DRIVERS_HOST_RESPONSE_FILES_H
#define CUBUILD_DRIVERS_HOST_RESPONSE_FILES_H

#include "base/str.h"

/* `argv` with each file's words in its place. An @FILE stays where the file cannot be read, or
 * where the two compilers would read it differently. */
Strs response_files_expand(Arena *arena, Strs argv);

#endif
