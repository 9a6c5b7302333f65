/* Hash tables from strings to a pointer or a number. A zeroed one is empty. */
#ifndef CUBUILD_BASE_MAP_H
#define CUBUILD_BASE_MAP_H

#include "base/arena.h"

typedef struct {
    const char *key; /* NULL in a free slot */
    uint64_t hash;
    union {
        void *pointer;
        uint64_t number;
    };
} MapEntry;

typedef struct {
    MapEntry *slots;
    size_t len, cap;
} Map;

/* NULL when there is no such key. An entry moves at the next insertion. */
MapEntry *map_find(const Map *map, const char *key);
/* The pointer stored under `key`, or NULL. */
void *map_get(const Map *map, const char *key);
/* Finds the entry or adds a zeroed one, which keeps `key` itself. `added` may be NULL. */
MapEntry *map_put(Arena *arena, Map *map, const char *key, bool *added);
/* For sets: true when `key` is new. Keeps `key` itself. */
bool map_add(Arena *arena, Map *map, const char *key);

#endif
