/* Growing arrays in an arena. A zeroed one is empty. Growing moves the items. */
#ifndef CUBUILD_BASE_VEC_H
#define CUBUILD_BASE_VEC_H

#include "base/arena.h"

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        __typeof__(Type) *items;                                                                   \
        size_t len, cap;                                                                           \
    }

#define VEC_ITEM_SIZE(vec) sizeof(__typeof__(*(vec)->items))

/* `vec` is evaluated several times, and `value` must not push to it. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    ((vec)->items = vec_grow(arena, (vec)->items, (vec)->len, &(vec)->cap, VEC_ITEM_SIZE(vec)),    \
     (vec)->items[(vec)->len] = (__VA_ARGS__), (void)(vec)->len++)

/* Declares `item` as a pointer to each item in turn. The body must not push to `vec`. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__((vec).items + 0)(item) = (vec).items;                                          \
         (item) && (item) < (vec).items + (vec).len; (item)++)

/* Returns storage with room for one more item. */
__attribute__((returns_nonnull)) void *vec_grow(Arena *arena, void *items, size_t len, size_t *cap,
                                                size_t item_size);

#endif
