/* What a held preprocessor has found at the paths that it looked at. */
#ifndef CUBUILD_PRELOAD_LOOKUPS_H
#define CUBUILD_PRELOAD_LOOKUPS_H

#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    int error; /* from statx, or 0 */
    struct statx info;
} Finding;

/* Follows links. Like opening the file, it makes a network file system ask its server. */
Finding finding_at(const char *path);
bool finding_is_same_file(const Finding *a, const Finding *b);
/* Whether it is a file so new that a further change might leave its times as they are. */
bool finding_is_recent(const Finding *finding);

/* Both are false if there is no memory for it. The second adds to the latest look-up. */
bool lookups_add(const char *path, const Finding *finding);
bool lookups_add_real_path(const char *real_path);
/* Whether every path still leads to what it did, and no file has changed. */
bool lookups_hold(void);
bool lookups_have(const Finding *file);

#endif
