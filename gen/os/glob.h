/* File patterns: '*' within a name, and "**" for any depth of folders. */
#ifndef CUBUILD_OS_GLOB_H
#define CUBUILD_OS_GLOB_H

#include "base/error.h"
#include "base/str.h"

/* The folder that marks a build folder, and holds its state. */
#define STATE_FOLDER ".cubuild"

typedef struct {
    Strs files;    /* sorted */
    Strs folders;  /* every folder whose listing decided the result */
    Strs dangling; /* symbolic links that lead nowhere, and may add to the result once they do */
} Glob;

/* Expands `pattern` from `folder`, which is taken literally. A wildcard matches no name that starts
 * with a dot and no build folder, and "**" follows no symbolic link. Where the pattern leads into a
 * loop of links, `files` holds only that link, in a form that glob_check knows. */
Glob glob_expand(Arena *arena, const char *folder, const char *pattern);
/* Fails when `files`, from glob_expand, stand for a loop. */
bool glob_check(Strs files, Error *err);
/* Whether `path` matches `pattern`, as text. */
bool glob_match(const char *pattern, const char *path);

#endif
