#include "engine/peaks.h"

Peaks peaks_load(Cache *cache, Arena *arena, Digest identity) {
    Peaks peaks = {arena, cache, .key = identity};
    digest_add_str(&peaks.key, "peak memory, version 1");
    Reader reader = cache ? cache_get(cache, arena, peaks.key) : (Reader){0};
    while (reader.rest.len && !reader.failed) {
        Peak peak = {.label = get_str(&reader)};
        peak.bytes = get_index(&reader, 4 * MEGABYTE) * MEGABYTE;
        VEC_PUSH(arena, &peaks.list, peak);
    }
    if (reader.failed)
        peaks.list.len = 0;
    return peaks;
}

static Peak *find(const Peaks *peaks, const char *label) {
    VEC_EACH (peak, peaks->list)
        if (str_eq(peak->label, label))
            return peak;
    return NULL;
}

/* A stored peak falls by at most a quarter at each run, since all profiles share it. */
void peaks_note(Peaks *peaks, const char *label, uint64_t bytes) {
    Peak *peak = find(peaks, label);
    if (!bytes)
        return;
    if (!peak)
        VEC_PUSH(peaks->arena, &peaks->list, (Peak){label, bytes});
    else
        peak->bytes = bytes > peak->bytes / 4 * 3 ? bytes : peak->bytes / 4 * 3;
    peaks->changed = true;
}

void peaks_reload(Peaks *peaks, Cache *cache, Arena *arena, Digest identity) {
    Peaks before = *peaks;
    *peaks = peaks_load(cache, arena, identity);
    VEC_EACH (peak, before.list)
        peaks_note(peaks, peak->label, peak->bytes);
}

void peaks_store(Peaks *peaks) {
    if (!peaks->cache || !peaks->changed)
        return;
    Buf buf = buf_new(peaks->arena);
    VEC_EACH (peak, peaks->list) {
        put_str(&buf, peak->label);
        put_number(&buf, (peak->bytes + MEGABYTE - 1) / MEGABYTE);
    }
    cache_put(peaks->cache, peaks->key, buf_bytes(&buf));
    peaks->changed = false;
}

uint64_t peaks_expect(const Peaks *peaks, const char *label, uint64_t guess) {
    const Peak *own = find(peaks, label);
    if (own)
        return own->bytes / 10 * 11 + MEGABYTE;
    uint64_t largest = 0;
    VEC_EACH (peak, peaks->list)
        if (!strncmp(peak->label, label, strcspn(label, " ") + 1) && peak->bytes > largest)
            largest = peak->bytes;
    return largest ? largest / 4 * 5 : guess;
}

uint64_t peaks_begin_link(Peaks *peaks, Cache *cache, Arena *arena, const char *output) {
    *peaks = peaks_load(cache, arena, digest_of(bytes_of(output)));
    return peaks_expect(peaks, "link", 500 * MEGABYTE);
}

void peaks_end_link(Peaks *peaks, uint64_t bytes) {
    peaks_note(peaks, "link", bytes);
    peaks_store(peaks);
}
