#include "base/map.h"

#include "base/str.h"

#include <xxhash.h>

/* The table is a power of two in size and never full, so the walk ends. */
static MapEntry *slot_for(const Map *map, const char *key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        MapEntry *slot = &map->slots[i & (map->cap - 1)];
        if (!slot->key || (slot->hash == hash && str_eq(slot->key, key)))
            return slot;
    }
}

static void grow(Arena *arena, Map *map) {
    Map old = *map;
    map->cap = old.cap ? old.cap * 2 : 16;
    map->slots = ARENA_ARRAY(arena, MapEntry, map->cap);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key, old.slots[i].hash) = old.slots[i];
}

MapEntry *map_find(const Map *map, const char *key) {
    if (!map->len)
        return NULL;
    MapEntry *slot = slot_for(map, key, XXH3_64bits(key, strlen(key)));
    return slot->key ? slot : NULL;
}

void *map_get(const Map *map, const char *key) {
    MapEntry *entry = map_find(map, key);
    return entry ? entry->pointer : NULL;
}

MapEntry *map_put(Arena *arena, Map *map, const char *key, bool *added) {
    if (map->len * 4 >= map->cap * 3)
        grow(arena, map);
    uint64_t hash = XXH3_64bits(key, strlen(key));
    MapEntry *slot = slot_for(map, key, hash);
    if (added)
        *added = !slot->key;
    if (!slot->key) {
        *slot = (MapEntry){.key = key, .hash = hash};
        map->len++;
    }
    return slot;
}

bool map_add(Arena *arena, Map *map, const char *key) {
    bool added;
    map_put(arena, map, key, &added);
    return added;
}
