/* Anyone can create a folder in a place such as /tmp before its user does, and then decide what is
 * in it: a saved graph's commands, or a cache's objects. */
#ifndef CUBUILD_OS_TRUST_H
#define CUBUILD_OS_TRUST_H

#include "base/str.h"

/* The part of the absolute `path` that another user made in such a place, or NULL. Root is trusted,
 * and so are the owner of `trusted_file`, which may be NULL, and a folder that one of our groups
 * may write to. */
const char *trust_planted_folder(Arena *arena, const char *path, const char *trusted_file);

#endif
