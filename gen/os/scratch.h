/* Private folders for intermediate files and for locks. */
#ifndef CUBUILD_OS_SCRATCH_H
#define CUBUILD_OS_SCRATCH_H

#include "base/error.h"
#include "base/str.h"

typedef struct {
    const char *path; /* NULL until it is created */
    int lock;
    const char *parent; /* a real path to use in place of TMPDIR, or NULL */
} Scratch;

/* Whether nvcc can keep its files under this folder. */
bool scratch_fits(const char *parent);

/* Creates a folder under TMPDIR, and removes those that killed processes left there. */
bool scratch_create(Arena *arena, Scratch *scratch, Error *err);
void scratch_remove(Scratch *scratch);
/* Whether files written there lately may have been cut short. */
bool scratch_is_full(const Scratch *scratch);

/* A folder that all of this user's processes agree on and nobody else can enter, or NULL. */
const char *scratch_user_folder(Arena *arena);

#endif
