/* The peak memory of each stage of one output, kept in the cache from build to build. */
#ifndef CUBUILD_ENGINE_PEAKS_H
#define CUBUILD_ENGINE_PEAKS_H

#include "base/units.h"
#include "store/cache.h"

typedef struct {
    const char *label;
    uint64_t bytes;
} Peak;

typedef struct {
    Arena *arena;
    Cache *cache; /* may be NULL */
    Digest key;
    VEC(Peak) list;
    bool changed;
} Peaks;

Peaks peaks_load(Cache *cache, Arena *arena, Digest identity);
/* Loads again, and keeps what was noted in the meantime. */
void peaks_reload(Peaks *peaks, Cache *cache, Arena *arena, Digest identity);
void peaks_note(Peaks *peaks, const char *label, uint64_t bytes);
void peaks_store(Peaks *peaks);

/* What to reserve for a stage: its record with a margin, else the largest of the same tool for
 * another architecture, else `guess`. */
uint64_t peaks_expect(const Peaks *peaks, const char *label, uint64_t guess);

/* For a host link or an archive, which has one stage. The first returns what to reserve. */
uint64_t peaks_begin_link(Peaks *peaks, Cache *cache, Arena *arena, const char *output);
void peaks_end_link(Peaks *peaks, uint64_t bytes);

#endif
