#include "cache/stats.h"

#include "base/path.h"
#include "os/file.h"
#include "os/lock.h"

#include <stdlib.h>

#define FILE_NAME "stats-v1.json"
enum { MAX_REASONS = 100 };

const char *rung_meaning(Rung rung) {
    static const char *const MEANINGS[RUNG_COUNT] = {
        [RUNG_NONE] = "nothing",
        [RUNG_CONTENT] = "the source and its headers",
        [RUNG_TEXT] = "the preprocessed text",
        [RUNG_IR] = "the device IR",
        [RUNG_STAGE] = "the inputs of some stages",
        [RUNG_DEVICE_CODE] = "the device code to link",
    };
    return MEANINGS[rung];
}

void stats_count_uncached(Arena *arena, Stats *stats, const char *reason, int64_t count) {
    VEC_EACH (known, stats->uncached) {
        if (str_eq(known->reason, reason)) {
            known->count += count;
            return;
        }
    }
    if (stats->uncached.len >= MAX_REASONS && !str_eq(reason, "other reasons")) {
        stats_count_uncached(arena, stats, "other reasons", count);
        return;
    }
    /* A reason can quote an argument, whose bytes need not be fit for JSON or a terminal. */
    char *text = str_copy(arena, reason);
    for (char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    VEC_PUSH(arena, &stats->uncached, (Uncached){text, count});
}

void stats_add(Arena *arena, Stats *stats, const Stats *more) {
    for (int rung = 0; rung < RUNG_COUNT; rung++)
        stats->by_rung[rung] += more->by_rung[rung];
    VEC_EACH (item, more->uncached)
        stats_count_uncached(arena, stats, item->reason, item->count);
    stats->failed += more->failed;
    stats->verified += more->verified;
    stats->differed += more->differed;
    stats->saved_milliseconds += more->saved_milliseconds;
    stats->size += more->size;
    for (int figure = 0; figure < REMOTE_FIGURE_COUNT; figure++)
        stats->remote[figure] += more->remote[figure];
}

int64_t stats_commands(const Stats *stats) {
    int64_t total = stats->failed;
    for (int rung = 0; rung < RUNG_COUNT; rung++)
        total += stats->by_rung[rung];
    VEC_EACH (item, stats->uncached)
        total += item->count;
    return total;
}

bool stats_use_remote(const Stats *stats) {
    for (int figure = 0; figure < REMOTE_FIGURE_COUNT; figure++)
        if (stats->remote[figure])
            return true;
    return false;
}

bool stats_are_zero(const Stats *stats) {
    return !stats->size && !stats_commands(stats) && !stats_use_remote(stats);
}

static const char *const REMOTE_KEYS[REMOTE_FIGURE_COUNT] = {
    "hits", "misses", "skipped", "uploads", "errors", "downloaded_bytes", "uploaded_bytes"};
static const char *const RUNG_KEYS[RUNG_COUNT] = {NULL,    "rung1", "rung2",
                                                  "rung3", "rung4", "rung5"};

json_t *stats_to_json(const Stats *stats) {
    json_t *hits = json_object(), *uncached = json_object(), *remote = json_object();
    for (int figure = 0; figure < REMOTE_FIGURE_COUNT; figure++)
        json_object_set_new(remote, REMOTE_KEYS[figure], json_integer(stats->remote[figure]));
    for (int rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        json_object_set_new(hits, RUNG_KEYS[rung], json_integer(stats->by_rung[rung]));
    VEC_EACH (item, stats->uncached)
        json_object_set_new(uncached, item->reason, json_integer(item->count));
    return json_pack("{sI so sI so sI sI sI sI sI so}", "commands",
                     (json_int_t)stats_commands(stats), "hits", hits, "misses",
                     (json_int_t)stats->by_rung[RUNG_NONE], "uncached", uncached, "failed",
                     (json_int_t)stats->failed, "verified", (json_int_t)stats->verified, "differed",
                     (json_int_t)stats->differed, "saved_ms", (json_int_t)stats->saved_milliseconds,
                     "size", (json_int_t)stats->size, "remote", remote);
}

int stats_lock(Arena *arena, const char *cache_dir) {
    folder_create(cache_dir, NULL);
    return lock_wait(path_join(arena, cache_dir, "stats-v1.lock"), NULL);
}

static int64_t number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

bool stats_load(Arena *arena, const char *cache_dir, Stats *stats) {
    json_t *saved = json_load_file(path_join(arena, cache_dir, FILE_NAME), 0, NULL);
    *stats = (Stats){.by_rung[RUNG_NONE] = number_at(saved, "misses"),
                     .failed = number_at(saved, "failed"),
                     .verified = number_at(saved, "verified"),
                     .differed = number_at(saved, "differed"),
                     .saved_milliseconds = number_at(saved, "saved_ms"),
                     .size = number_at(saved, "size")};
    for (int rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        stats->by_rung[rung] = number_at(json_object_get(saved, "hits"), RUNG_KEYS[rung]);
    for (int figure = 0; figure < REMOTE_FIGURE_COUNT; figure++)
        stats->remote[figure] = number_at(json_object_get(saved, "remote"), REMOTE_KEYS[figure]);
    json_t *uncached = json_object_get(saved, "uncached");
    for (void *at = json_object_iter(uncached); at; at = json_object_iter_next(uncached, at))
        stats_count_uncached(arena, stats, json_object_iter_key(at),
                             json_integer_value(json_object_iter_value(at)));
    bool sound = json_is_integer(json_object_get(saved, "size"));
    json_decref(saved);
    return sound;
}

void stats_save(Arena *arena, const char *cache_dir, const Stats *stats) {
    json_t *json = stats_to_json(stats);
    char *text = json_dumps(json, JSON_INDENT(2));
    if (text)
        file_replace(path_join(arena, cache_dir, FILE_NAME), bytes_of(text), NULL);
    free(text);
    json_decref(json);
}
