/* Memory that is freed all at once. Running out of it ends the process. */
#ifndef CUBUILD_BASE_ARENA_H
#define CUBUILD_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at, args_at) __attribute__((format(printf, format_at, args_at)))

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
/* Zeroed, aligned for any type, and never NULL. */
void *arena_alloc(Arena *arena, size_t size);
/* A copy with a zero byte after it. */
void *arena_copy(Arena *arena, const void *data, size_t size);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (count)))

#endif
