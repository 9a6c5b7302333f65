/* The local cache: compressed, checksummed entries under keys, within a size limit. Many processes
 * may share it. A missing, damaged or unwritable entry is only ever a miss. */
#ifndef CUBUILD_STORE_CACHE_H
#define CUBUILD_STORE_CACHE_H

#include "base/codec.h"
#include "base/error.h"
#include "store/stats.h"

typedef struct {
    Arena *arena;
    const char *dir;
    uint64_t limit;
    Stats unsaved;     /* what this process has to add to the statistics */
    Error write_fault; /* the first failed write; its status is 0 until then */
} Cache;

/* Reads the CUBUILD_CACHE_* variables, and touches nothing yet. NULL when one is wrong. */
Cache *cache_open(Arena *arena, Error *err);
/* Saves the statistics, and trims the cache if it has outgrown its limit. */
void cache_flush(Cache *cache);

/* The reader has failed when there is no sound entry. */
Reader cache_get(Cache *cache, Arena *arena, Digest key);
void cache_put(Cache *cache, Digest key, Bytes body);
/* Whether there is an entry, sound or not. */
bool cache_has(const Cache *cache, Digest key);

/* Files that a tool must read as they are. They count in the size and are trimmed like entries, but
 * have no checksum and never travel. */

/* A descriptor to write one to, or -1. The file has no name, so a killed writer leaves nothing. */
int cache_open_draft(const Cache *cache);
/* False if it would take over a quarter of the cache. */
bool cache_put_file(Cache *cache, Digest key, int draft);
/* A descriptor, or -1. */
int cache_open_file(const Cache *cache, Digest key);
void cache_remove(Cache *cache, Digest key);

/* Entries travel as the files that they are here, each of which starts with this name. */
#define ENTRY_FORMAT "cubuild cache entry"
/* Both are empty on failure. `max_size` is that of the body. */
Bytes entry_seal(Arena *arena, Digest key, Bytes body);
Bytes cache_get_sealed(const Cache *cache, Arena *arena, Digest key, uint64_t max_size);
/* The reader has failed unless the file is whole, and is the entry of this key. */
Reader entry_open(Arena *arena, Digest key, Bytes file, uint64_t max_size);

typedef struct {
    uint64_t entries, size, removed_entries, removed_size;
} CacheUsage;

/* Measures the cache, and removes the least recently used entries until `target` bytes are left. */
CacheUsage cache_trim(Cache *cache, uint64_t target);

#endif
