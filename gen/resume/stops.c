#include "resume/stops.h"

#include "base/codec.h"

#include <ctype.h>

enum { MOST_STOPS = 64 };

static bool is_continued(Bytes text) {
    while (text.len && isspace((unsigned char)text.data[text.len - 1]))
        text.len--;
    const char *end = text.data + text.len;
    return (text.len >= 1 && end[-1] == '\\') || (text.len >= 3 && !memcmp(end - 3, "?\?/", 3));
}

bool stops_ends_continued(Bytes source) {
    if (is_continued(source))
        return true;
    source.len -= source.len && source.data[source.len - 1] == '\r';
    while (source.len && source.data[source.len - 1] != '\n' && source.data[source.len - 1] != '\r')
        source.len--;
    return is_continued(source);
}

/* Empty unless the source has that many whole lines. */
static Bytes first_lines(Bytes source, uint64_t count) {
    Bytes rest = source, line = {0};
    for (; count && bytes_next_line(&rest, &line); count--) {
    }
    bool is_whole = !count && line.len && line.data[line.len - 1] == '\n';
    return (Bytes){source.data, is_whole ? source.len - rest.len : 0};
}

static bool next_marker(Bytes *rest, Marker *marker) {
    const char *end = rest->data + rest->len;
    for (const char *at; (at = memchr(rest->data, '#', rest->len));) {
        Bytes line;
        *rest = (Bytes){at, (size_t)(end - at)};
        if (bytes_next_line(rest, &line) && text_read_marker(line, marker))
            return true;
    }
    return false;
}

/* A holder stops when it first comes to its header, so one that is entered again will not do. */
Stops stops_find(Arena *arena, Bytes source, Bytes output) {
    Stops stops = {0};
    Map entered = {0};
    Marker marker;
    const char *header = NULL;
    size_t depth = 0, written = 0;
    for (Bytes rest = output; stops.len < MOST_STOPS && next_marker(&rest, &marker);) {
        const char *path = marker.enters ? text_marker_path(arena, &marker) : NULL;
        depth += marker.enters;
        if (path && map_add(arena, &entered, path)) {
            header = path;
            written = output.len - rest.len;
        }
        if (!marker.leaves || !depth || --depth || !header)
            continue;
        bool is_forced = cuts_is_in_opening(&marker);
        Bytes lines = first_lines(source, is_forced ? 0 : marker.line - 1);
        if (is_forced)
            stops.len = 0;
        if (is_forced || (stops.len && lines.len && !is_continued(lines)))
            VEC_PUSH(arena, &stops,
                     (Stop){lines.len, digest_of(lines), header,
                            (unsigned)(written * 1000 / output.len)});
        header = NULL;
    }
    return stops;
}

Bytes stops_encode(Arena *arena, Stops stops) {
    Buf buf = buf_new(arena);
    VEC_EACH (stop, stops) {
        put_number(&buf, stop->size);
        put_digest(&buf, stop->digest);
        put_str(&buf, stop->header);
        put_number(&buf, stop->permille);
    }
    return buf_bytes(&buf);
}

static Stops decode(Arena *arena, Bytes notes) {
    Stops stops = {0};
    for (Reader reader = {.rest = notes}; reader.rest.len && !reader.failed;) {
        Stop stop = {.size = get_number(&reader)};
        stop.digest = get_digest(&reader);
        stop.header = get_str(&reader);
        stop.permille = (unsigned)get_number(&reader);
        VEC_PUSH(arena, &stops, stop);
    }
    return stops;
}

/* The last stop above an edit to the source, if that is far enough beyond what is ready. */
static Stop above_edit(Stops stops, const ChoiceFacts *facts, const Sighting *last, Bytes source) {
    Stop best = {0}, ready = stops.items[0];
    VEC_EACH (stop, stops) {
        if (stop->size > source.len ||
            !digest_eq(stop->digest, digest_of((Bytes){source.data, stop->size})))
            break;
        best = *stop;
        ready = stop->size < facts->ready ? best : ready;
    }
    int64_t gain = last->nanoseconds / 1000 * (best.permille - ready.permille);
    bool pays = facts->is_forced || gain >= CHOICE_LEAST_GAIN;
    return pays && best.size > ready.size ? best : (Stop){0};
}

/* A source gets a holder of its own only after an edit to itself. After an edit to a header, every
 * source would get one, and the next such edit would outdate them all. */
Stop stops_choose(Arena *arena, const ChoiceFacts *facts, Bytes source) {
    Stop shared = {0};
    bool has_seen_own = false;
    VEC_EACH (sighting, facts->sightings) {
        Stops stops = decode(arena, sighting->notes);
        if (!stops.len || !facts->may_prepare)
            continue;
        if (!shared.header && !facts->ready)
            shared = stops.items[0];
        if (sighting->is_own && !has_seen_own && sighting->shared < facts->cuts->list.len) {
            Stop own = above_edit(stops, facts, sighting, source);
            if (own.header)
                return own;
        }
        has_seen_own |= sighting->is_own;
    }
    return shared;
}
