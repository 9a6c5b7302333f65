#include "base/vec.h"

#include <string.h>

void *vec_grow(Arena *arena, void *items, size_t len, size_t *cap, size_t item_size) {
    if (len < *cap)
        return items;
    *cap = len ? len * 2 : 4;
    void *larger = arena_alloc(arena, *cap * item_size);
    if (len)
        memcpy(larger, items, len * item_size);
    return larger;
}
