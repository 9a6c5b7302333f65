/* What the cache has done, counted over all the processes that use it. */
#ifndef CUBUILD_STORE_STATS_H
#define CUBUILD_STORE_STATS_H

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
} Reason;
typedef VEC(Reason) Reasons;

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
    Reasons uncached;
    Reasons unstaged; /* of the misses that ran whole */
    int64_t resumed;  /* stages that went on from where their headers end */
    Reasons afresh;   /* of the stages that might have, and did not */
    int64_t failed;   /* commands that ended in an error */
    int64_t verified, differed;
    int64_t saved_milliseconds; /* the recorded time of every stage that was reused */
    /* The CPU time that the commands which succeeded would have taken with no cache, and took. */
    int64_t plain_microseconds, spent_microseconds;
    int64_t untimed; /* commands that a launcher only handed on */
    int64_t size;    /* bytes in entries */
    int64_t remote[REMOTE_FIGURE_COUNT];
} Stats;

/* What was unchanged: "the preprocessed text". */
const char *rung_meaning(Rung rung);

/* What was reused, and why, as a person would say it. */
const char *rung_in_words(Rung rung);
/* Whether the rung reuses only some of a command's stages. */
bool rung_is_partial(Rung rung);

void reasons_count(Arena *arena, Reasons *reasons, const char *reason, int64_t count);
int64_t reasons_total(Reasons reasons);

void stats_add(Arena *arena, Stats *stats, const Stats *more);
int64_t stats_commands(const Stats *stats);
/* The commands that reused their whole output, or with `partial` only some stages. */
int64_t stats_hits(const Stats *stats, bool partial);
bool stats_use_remote(const Stats *stats);
bool stats_are_zero(const Stats *stats);
json_t *stats_to_json(const Stats *stats);

/* Hold this (os/lock.h) from a load to its save. Without `wait` it may be LOCK_BUSY. */
int stats_lock(Arena *arena, const char *cache_dir, bool wait);
/* Zero counts, and false, when the file is missing or damaged. */
bool stats_load(Arena *arena, const char *cache_dir, Stats *stats);
void stats_save(Arena *arena, const char *cache_dir, const Stats *stats);
/* For a process that finds the lock busy: leaves its counts for the next holder. */
void stats_leave(Arena *arena, const char *cache_dir, const Stats *stats);
/* For the holder: adds the counts that others left, and removes their files. */
void stats_collect(Arena *arena, const char *cache_dir, Stats *stats);

#endif
