/* Where commands run, and the base folder whose paths they are given as relative ones. That is what
 * lets two checkouts share the cache and give equal bytes. */
#ifndef CUBUILD_STAGES_PLACE_H
#define CUBUILD_STAGES_PLACE_H

#include "base/error.h"
#include "base/str.h"

typedef struct {
    const char *cwd;              /* this process's, with no symbolic link */
    const char *base, *real_base; /* as given, and with no symbolic link; NULL for none */
} Place;

/* `base` may be NULL. */
Place place_here(Arena *arena, const char *base);
/* `path` itself, unless it is absolute and under the base. */
const char *place_rebase(Arena *arena, const Place *place, const char *path);
/* nvcc pastes its files' names, and their real paths, between the double quotes of shell lines.
 * Fails on a name of which the shell would run a part. `output` may be NULL. */
bool place_check_names(Arena *arena, Strs inputs, const char *output, Error *err);

#endif
