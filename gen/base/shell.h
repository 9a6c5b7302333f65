/* Words of a POSIX shell line, in both directions. */
#ifndef CUBUILD_BASE_SHELL_H
#define CUBUILD_BASE_SHELL_H

#include "base/str.h"

/* `word` itself when it needs no quotes. */
const char *shell_quote(Arena *arena, const char *word);
char *shell_join(Arena *arena, Strs words);
/* Appends the words that sh would make of `line`. False when sh would do more than remove quotes:
 * expand, substitute, redirect or run a second command. */
bool shell_split(Arena *arena, const char *line, Strs *words);

#endif
