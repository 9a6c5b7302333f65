#include "store/stats.h"

#include "base/path.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_NAME "stats-v1.json"
/* Its files have the same format. */
#define LEFT_FOLDER "stats-v1.left"
#define LEFT_PREFIX "counts-"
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

const char *rung_in_words(Rung rung) {
    static const char *const WORDS[RUNG_COUNT] = {
        [RUNG_NONE] = "nothing to reuse",
        [RUNG_CONTENT] = "reused the output: source and headers unchanged (rung 1)",
        [RUNG_TEXT] = "reused the output: preprocessed text unchanged (rung 2)",
        [RUNG_IR] = "reused the device code: only host code changed (rung 3)",
        [RUNG_STAGE] = "reused some stages: their inputs unchanged (rung 4)",
        [RUNG_DEVICE_CODE] = "reused the device link: device code unchanged (rung 5)",
    };
    return WORDS[rung];
}

bool rung_is_partial(Rung rung) {
    return rung == RUNG_IR || rung == RUNG_STAGE;
}

void reasons_count(Arena *arena, Reasons *reasons, const char *reason, int64_t count) {
    VEC_EACH (known, *reasons) {
        if (str_eq(known->reason, reason)) {
            known->count += count;
            return;
        }
    }
    if (reasons->len >= MAX_REASONS && !str_eq(reason, "other reasons")) {
        reasons_count(arena, reasons, "other reasons", count);
        return;
    }
    /* A reason can quote an argument, whose bytes need not be fit for JSON or a terminal. */
    char *text = str_copy(arena, reason);
    for (char *c = text; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    VEC_PUSH(arena, reasons, (Reason){text, count});
}

int64_t reasons_total(Reasons reasons) {
    int64_t total = 0;
    VEC_EACH (item, reasons)
        total += item->count;
    return total;
}

void stats_add(Arena *arena, Stats *stats, const Stats *more) {
    for (int rung = 0; rung < RUNG_COUNT; rung++)
        stats->by_rung[rung] += more->by_rung[rung];
    VEC_EACH (item, more->uncached)
        reasons_count(arena, &stats->uncached, item->reason, item->count);
    VEC_EACH (item, more->unstaged)
        reasons_count(arena, &stats->unstaged, item->reason, item->count);
    VEC_EACH (item, more->afresh)
        reasons_count(arena, &stats->afresh, item->reason, item->count);
    stats->resumed += more->resumed;
    stats->plain_microseconds += more->plain_microseconds;
    stats->spent_microseconds += more->spent_microseconds;
    stats->untimed += more->untimed;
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
    return total + reasons_total(stats->uncached);
}

int64_t stats_hits(const Stats *stats, bool partial) {
    int64_t hits = 0;
    for (Rung rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        hits += rung_is_partial(rung) == partial ? stats->by_rung[rung] : 0;
    return hits;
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

static json_t *reasons_to_json(Reasons reasons) {
    json_t *counts = json_object();
    VEC_EACH (item, reasons)
        json_object_set_new(counts, item->reason, json_integer(item->count));
    return counts;
}

json_t *stats_to_json(const Stats *stats) {
    json_t *hits = json_object(), *remote = json_object();
    for (int figure = 0; figure < REMOTE_FIGURE_COUNT; figure++)
        json_object_set_new(remote, REMOTE_KEYS[figure], json_integer(stats->remote[figure]));
    for (int rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        json_object_set_new(hits, RUNG_KEYS[rung], json_integer(stats->by_rung[rung]));
    return json_pack(
        "{sI so sI so sI sI sI sI sI so sI sI so sI sI sI sI so}", "commands",
        (json_int_t)stats_commands(stats), "hits", hits, "misses",
        (json_int_t)stats->by_rung[RUNG_NONE], "uncached", reasons_to_json(stats->uncached),
        "failed", (json_int_t)stats->failed, "verified", (json_int_t)stats->verified, "differed",
        (json_int_t)stats->differed, "saved_ms", (json_int_t)stats->saved_milliseconds, "size",
        (json_int_t)stats->size, "remote", remote, "whole_hits",
        (json_int_t)stats_hits(stats, false), "partial_hits", (json_int_t)stats_hits(stats, true),
        "unstaged", reasons_to_json(stats->unstaged), "plain_us",
        (json_int_t)stats->plain_microseconds, "spent_us", (json_int_t)stats->spent_microseconds,
        "untimed", (json_int_t)stats->untimed, "resumed", (json_int_t)stats->resumed, "afresh",
        reasons_to_json(stats->afresh));
}

int stats_lock(Arena *arena, const char *cache_dir, bool wait) {
    folder_create(cache_dir, NULL);
    const char *path = path_join(arena, cache_dir, "stats-v1.lock");
    return wait ? lock_wait(path, NULL) : lock_try(path, NULL);
}

static int64_t number_at(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static Reasons reasons_at(Arena *arena, const json_t *object, const char *key) {
    Reasons reasons = {0};
    json_t *counts = json_object_get(object, key);
    for (void *at = json_object_iter(counts); at; at = json_object_iter_next(counts, at))
        reasons_count(arena, &reasons, json_object_iter_key(at),
                      json_integer_value(json_object_iter_value(at)));
    return reasons;
}

static bool load(Arena *arena, const char *path, Stats *stats) {
    json_t *saved = json_load_file(path, 0, NULL);
    *stats = (Stats){.by_rung[RUNG_NONE] = number_at(saved, "misses"),
                     .uncached = reasons_at(arena, saved, "uncached"),
                     .unstaged = reasons_at(arena, saved, "unstaged"),
                     .resumed = number_at(saved, "resumed"),
                     .afresh = reasons_at(arena, saved, "afresh"),
                     .failed = number_at(saved, "failed"),
                     .verified = number_at(saved, "verified"),
                     .differed = number_at(saved, "differed"),
                     .saved_milliseconds = number_at(saved, "saved_ms"),
                     .plain_microseconds = number_at(saved, "plain_us"),
                     .spent_microseconds = number_at(saved, "spent_us"),
                     .untimed = number_at(saved, "untimed"),
                     .size = number_at(saved, "size")};
    for (int rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        stats->by_rung[rung] = number_at(json_object_get(saved, "hits"), RUNG_KEYS[rung]);
    for (int figure = 0; figure < REMOTE_FIGURE_COUNT; figure++)
        stats->remote[figure] = number_at(json_object_get(saved, "remote"), REMOTE_KEYS[figure]);
    bool sound = json_is_integer(json_object_get(saved, "size"));
    json_decref(saved);
    return sound;
}

static void save(const char *path, const Stats *stats) {
    json_t *json = stats_to_json(stats);
    char *text = json_dumps(json, JSON_INDENT(2));
    if (text)
        file_replace(path, bytes_of(text), NULL);
    free(text);
    json_decref(json);
}

bool stats_load(Arena *arena, const char *cache_dir, Stats *stats) {
    return load(arena, path_join(arena, cache_dir, FILE_NAME), stats);
}

void stats_save(Arena *arena, const char *cache_dir, const Stats *stats) {
    save(path_join(arena, cache_dir, FILE_NAME), stats);
}

void stats_leave(Arena *arena, const char *cache_dir, const Stats *stats) {
    save(str_format(arena, "%s/" LEFT_FOLDER "/" LEFT_PREFIX "%d-%" PRIx64 ".json", cache_dir,
                    (int)getpid(), (uint64_t)clock_wall()),
         stats);
}

void stats_collect(Arena *arena, const char *cache_dir, Stats *stats) {
    const char *folder = path_join(arena, cache_dir, LEFT_FOLDER);
    Strs names = file_is_link(folder) ? (Strs){0} : folder_list(arena, folder);
    VEC_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        Stats left;
        if (str_starts(*name, LEFT_PREFIX) && load(arena, path, &left) && unlink(path) == 0)
            stats_add(arena, stats, &left);
    }
}
