#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 32 * 1024 };

/* AddressSanitizer sees an overrun only at the end of a block, so under it none is shared. */
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SHARES_BLOCK(size) false
#else
#define SHARES_BLOCK(size) ((size) <= BLOCK_SIZE / 4)
#endif

typedef struct Block {
    struct Block *next;
    max_align_t data[];
} Block;

struct Arena {
    Block *blocks;
    char *free;
    size_t left;
};

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) {
        fputs("cubuild: error: out of memory\n", stderr);
        exit(1);
    }
    return memory;
}

static char *add_block(Arena *arena, size_t size) {
    Block *block = allocate(size < SIZE_MAX - sizeof(Block) ? sizeof(Block) + size : SIZE_MAX);
    block->next = arena->blocks;
    arena->blocks = block;
    return (char *)block->data;
}

Arena *arena_new(void) {
    return allocate(sizeof(Arena));
}

void arena_free(Arena *arena) {
    if (!arena)
        return;
    while (arena->blocks) {
        Block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
    free(arena);
}

void *arena_alloc(Arena *arena, size_t size) {
    if (!SHARES_BLOCK(size))
        return add_block(arena, size);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->free || size > arena->left) {
        arena->free = add_block(arena, BLOCK_SIZE);
        arena->left = BLOCK_SIZE;
    }
    void *memory = arena->free;
    arena->free += size;
    arena->left -= size;
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, data, size);
    return copy;
}
