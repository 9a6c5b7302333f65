/* XXH3-128 digests of content, and keys built from several parts. */
#ifndef CUBUILD_BASE_DIGEST_H
#define CUBUILD_BASE_DIGEST_H

#include "base/str.h"

/* A zeroed digest stands for "none", and is the start of a key. */
typedef struct {
    uint64_t low, high;
} Digest;

Digest digest_of(Bytes bytes);
/* Each folds one part into `key`. Order and the borders between parts count. */
void digest_add(Digest *key, Digest part);
void digest_add_str(Digest *key, const char *part);
void digest_add_strs(Digest *key, Strs parts);
void digest_add_number(Digest *key, uint64_t part);
char *digest_hex(Arena *arena, Digest digest);

static inline bool digest_eq(Digest a, Digest b) {
    return a.low == b.low && a.high == b.high;
}

static inline bool digest_is_set(Digest digest) {
    return digest.low || digest.high;
}

#endif
