#include "base/digest.h"

#include <inttypes.h>
#include <xxhash.h>

Digest digest_of(Bytes bytes) {
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.len);
    return (Digest){hash.low64, hash.high64};
}

void digest_add(Digest *key, Digest part) {
    Digest pair[] = {*key, part};
    *key = digest_of((Bytes){(const char *)pair, sizeof pair});
}

void digest_add_str(Digest *key, const char *part) {
    digest_add(key, digest_of(bytes_of(part)));
}

void digest_add_strs(Digest *key, Strs parts) {
    digest_add_number(key, parts.len);
    VEC_EACH (part, parts)
        digest_add_str(key, *part);
}

void digest_add_number(Digest *key, uint64_t part) {
    digest_add(key, (Digest){part, 0});
}

char *digest_hex(Arena *arena, Digest digest) {
    return str_format(arena, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
}
