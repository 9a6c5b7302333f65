/* What a held preprocessor has found at the paths that it looked at. */
#ifndef CUBUILD_PRELOAD_LOOKUPS_H
#define CUBUILD_PRELOAD_LOOKUPS_H

#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
    int error; /* from stat, or 0 */
    struct stat info;
} Finding;

/* Follows links. */
Finding finding_at(const char *path);
bool finding_is_same_file(const Finding *a, const Finding *b);
/* Whether it is a file so new that a further change might leave its times as they are. */
bool finding_is_recent(const Finding *finding);

/* False if there is no memory for it. */
bool lookups_add(const char *path, const Finding *finding);
/* Whether every path still leads to what it did, and no file has changed. */
bool lookups_hold(void);
bool lookups_have(const Finding *file);

#endif
