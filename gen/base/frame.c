#include "base/frame.h"

#include <zstd.h>

/* Few real frames grow more than this. Those that claim to are measured first. */
enum { USUAL_RATIO = 64, USUAL_SIZE = 1 << 20 };

/* Stops once it is past `limit`, and at damage. */
static uint64_t measure(Bytes frame, uint64_t limit) {
    char window[16 * 1024];
    ZSTD_DCtx *context = ZSTD_createDCtx();
    ZSTD_inBuffer in = {frame.data, frame.len, 0};
    uint64_t size = 0;
    for (bool more = context; more && size <= limit;) {
        ZSTD_outBuffer out = {window, sizeof window, 0};
        more = !ZSTD_isError(ZSTD_decompressStream(context, &out, &in)) &&
               (in.pos < in.size || out.pos == out.size);
        size += out.pos;
    }
    ZSTD_freeDCtx(context);
    return size;
}

bool frame_unpack(Arena *arena, Bytes frame, uint64_t size, Bytes *content) {
    if (size > USUAL_SIZE && size / USUAL_RATIO > frame.len && measure(frame, size) != size)
        return false;
    char *data = arena_alloc(arena, size);
    if (ZSTD_decompress(data, size, frame.data, frame.len) != size)
        return false;
    *content = (Bytes){data, size};
    return true;
}
