/* A file is named FAMILY-TIME-PID, so that a family's files sort by age. */
#include "resume/sightings.h"

#include "base/codec.h"
#include "base/path.h"
#include "os/clock.h"
#include "os/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "cubuild sighting"
#define MAX_AGE (3600 * SECOND)
enum { VERSION = 1, KEPT_FOR_FAMILY = 16 };

static const char *prefix_of(Arena *arena, const Subject *subject) {
    return str_format(arena, "%016" PRIx64 "-", subject->family.low);
}

static const char *folder_of(Arena *arena, const Subject *subject) {
    return path_join(arena, subject->folder, "seen");
}

/* A reader that meets a half-written file passes over it. */
static void record(const Subject *subject, Sighting ending) {
    Arena *arena = arena_new();
    Buf buf = buf_new(arena);
    put_str(&buf, subject->text);
    put_str(&buf, subject->source);
    put_number(&buf, (uint64_t)ending.nanoseconds);
    put_number(&buf, ending.has_printed);
    put_number(&buf, ending.was_resumed);
    put_number(&buf, ending.has_failed);
    put_bytes(&buf, ending.notes);
    VEC_EACH (cut, subject->cuts->list)
        put_word(&buf, cut->digest.low);
    mkdir(folder_of(arena, subject), 0700);
    file_write(str_format(arena, "%s/%s%016" PRIx64 "-%d", folder_of(arena, subject),
                          prefix_of(arena, subject), (uint64_t)subject->started, (int)getpid()),
               codec_seal(arena, FORMAT, VERSION, buf_bytes(&buf)), NULL);
    arena_free(arena);
}

static bool load(Arena *arena, const char *path, const Subject *subject, Sighting *sighting) {
    Bytes file = {0};
    file_read(arena, path, &file, NULL);
    Reader reader = codec_open(file, FORMAT, VERSION);
    /* A job runs a stage again after a wrong guess at its input. */
    if (str_eq(get_str(&reader), subject->text))
        return false;
    *sighting = (Sighting){.is_own = str_eq(get_str(&reader), subject->source)};
    sighting->nanoseconds = (int64_t)get_number(&reader);
    sighting->has_printed = get_number(&reader);
    sighting->was_resumed = get_number(&reader);
    sighting->has_failed = get_number(&reader);
    sighting->notes = get_bytes(&reader);
    while (sighting->shared < subject->cuts->list.len && reader.rest.len &&
           get_word(&reader) == subject->cuts->list.items[sighting->shared].digest.low)
        sighting->shared++;
    return !reader.failed;
}

Sightings sightings_begin(Arena *arena, const Subject *subject) {
    const char *folder = folder_of(arena, subject), *prefix = prefix_of(arena, subject);
    Strs names = folder_list(arena, folder);
    Sightings sightings = {0};
    for (size_t i = names.len; i-- > 0;) {
        const char *name = names.items[i], *path = path_join(arena, folder, name);
        const char *time = strchr(name, '-');
        bool is_ours = str_starts(name, prefix);
        Sighting sighting;
        if (!time || (int64_t)strtoull(time + 1, NULL, 16) < subject->started - MAX_AGE ||
            (is_ours && sightings.len == KEPT_FOR_FAMILY))
            unlink(path);
        else if (is_ours && load(arena, path, subject, &sighting))
            VEC_PUSH(arena, &sightings, sighting);
    }
    record(subject, (Sighting){0});
    return sightings;
}

void sightings_end(const Subject *subject, Sighting ending) {
    ending.nanoseconds += !ending.nanoseconds;
    record(subject, ending);
}
