/* What the cache has done, counted over all the processes that use it. */
#ifndef CUBUILD_CACHE_STATS_H
#define CUBUILD_CACHE_STATS_H

#include "base/str.h"

#include <jansson.h>

/* The first rung of the reuse ladder that held for a command. Rung 0 never reaches the cache. */
typedef enum {
    RUNG_NONE,
    RUNG_CONTENT,
    RUNG_TEXT,
    RUNG_IR,
    RUNG_STAGE,
    RUNG_DEVICE_CODE,
    RUNG_COUNT
} Rung;

typedef struct {
    const char *reason;
    int64_t count;
} Uncached;

typedef enum {
    REMOTE_HITS,    /* commands that took something from it */
    REMOTE_MISSES,  /* commands that asked, and took nothing */
    REMOTE_SKIPPED, /* commands that did not ask, since it had failed */
    REMOTE_UPLOADS, /* entries */
    REMOTE_ERRORS,
    REMOTE_BYTES_DOWN,
    REMOTE_BYTES_UP,
    REMOTE_FIGURE_COUNT
} RemoteFigure;

typedef struct {
    int64_t by_rung[RUNG_COUNT]; /* RUNG_NONE counts the misses */
    VEC(Uncached) uncached;
    int64_t failed; /* commands that ended in an error */
    int64_t verified, differed;
    int64_t saved_milliseconds; /* the recorded time of every stage that was reused */
    int64_t size;               /* bytes in entries */
    int64_t remote[REMOTE_FIGURE_COUNT];
} Stats;

/* What was unchanged: "the preprocessed text". */
const char *rung_meaning(Rung rung);

void stats_count_uncached(Arena *arena, Stats *stats, const char *reason, int64_t count);
void stats_add(Arena *arena, Stats *stats, const Stats *more);
int64_t stats_commands(const Stats *stats);
bool stats_use_remote(const Stats *stats);
bool stats_are_zero(const Stats *stats);
json_t *stats_to_json(const Stats *stats);

/* Hold this (os/lock.h) from a load to its save. */
int stats_lock(Arena *arena, const char *cache_dir);
/* Zero counts, and false, when the file is missing or damaged. */
bool stats_load(Arena *arena, const char *cache_dir, Stats *stats);
void stats_save(Arena *arena, const char *cache_dir, const Stats *stats);

#endif
