/* Which of a build's files a user may edit. */
#ifndef CUBUILD_BUILD_OWNERS_H
#define CUBUILD_BUILD_OWNERS_H

#include "base/map.h"

typedef enum {
    OWNER_USER,
    OWNER_BUILD, /* it is in the build folder */
    OWNER_SYSTEM /* it is in one of the system's own folders, or in a CUDA toolkit */
} Owner;

/* Start with `folders` zeroed. Both paths are real ones. */
typedef struct {
    Arena *arena;
    const char *root, *build_dir;
    Map folders;
} Owners;

/* `path` is absolute, and need not exist. */
Owner owners_of(Owners *owners, const char *path);

#endif
