/* Paths as text. Nothing here looks at the disk. */
#ifndef CUBUILD_BASE_PATH_H
#define CUBUILD_BASE_PATH_H

#include "base/str.h"

/* `path` itself when it is absolute. */
const char *path_join(Arena *arena, const char *folder, const char *path);
/* Drops "." parts and doubled or trailing slashes, and resolves "..". That names another file
 * when the part before a ".." is a symbolic link. */
const char *path_clean(Arena *arena, const char *path);
/* path_join that names the same file as opening `path` from `folder` would, given that `folder`
 * holds no symbolic link: only the leading "." and ".." parts are resolved. */
const char *path_resolve(Arena *arena, const char *folder, const char *path);
const char *path_dir(Arena *arena, const char *path);
const char *path_base(const char *path);
/* With its dot, or "". */
const char *path_extension(const char *path);
const char *path_with_extension(Arena *arena, const char *path, const char *extension);
/* What follows `folder` in `path`: "" for the folder itself, NULL for a path outside it. */
const char *path_under(const char *path, const char *folder);
/* The way from one absolute folder to an absolute path. */
const char *path_relative(Arena *arena, const char *path, const char *folder);
/* For messages: relative when `path` is inside `folder`, else as it is. */
const char *path_display(const char *path, const char *folder);

#endif
