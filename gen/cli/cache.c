/* cubuild cache stats|trim|clear|push|stop */
#include "base/units.h"
#include "cli/cli.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/holders.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/scratch.h"
#include "store/fetched.h"
#include "store/remote/health.h"
#include "store/remote/remote.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void print_count(int indent, const char *name, int64_t count, int64_t total) {
    printf("%*s%-*s %7" PRId64, indent, "", 60 - indent, name, count);
    if (total)
        printf("  %5.1f%%", 100.0 * (double)count / (double)total);
    putchar('\n');
}

static int by_count(const void *a, const void *b) {
    int64_t first = ((const Reason *)a)->count, second = ((const Reason *)b)->count;
    return (first < second) - (first > second);
}

static void print_reasons(Arena *arena, const char *prefix, Reasons reasons) {
    if (reasons.len)
        qsort(reasons.items, reasons.len, sizeof(Reason), by_count);
    VEC_EACH (item, reasons)
        print_count(2, str_format(arena, "%s%s", prefix, item->reason), item->count, 0);
}

static void print_hits(const char *title, const Stats *stats, bool partial) {
    print_count(0, title, stats_hits(stats, partial), stats_commands(stats));
    for (Rung rung = RUNG_CONTENT; rung < RUNG_COUNT; rung++)
        if (rung_is_partial(rung) == partial)
            print_count(2, rung_in_words(rung), stats->by_rung[rung], 0);
}

static void print_time_saved(Arena *arena, const Stats *stats) {
    int64_t plain = stats->plain_microseconds, spent = stats->spent_microseconds;
    if (plain <= 0) {
        puts("Compile time saved: nothing has been timed yet");
        return;
    }
    /* Rounded down, so that 100% means that nothing ran. */
    printf("Compile time saved: %.0f%% (%s of CPU time in place of %s)",
           floor(100.0 * (double)(plain - spent) / (double)plain),
           units_duration(arena, spent / 1000), units_duration(arena, plain / 1000));
    if (stats->untimed)
        printf(", not counting %" PRId64 " command%s handed on to the compiler", stats->untimed,
               stats->untimed == 1 ? "" : "s");
    putchar('\n');
}

static void print_table(Arena *arena, const Cache *cache, Stats *stats, uint64_t entries) {
    int64_t total = stats_commands(stats);
    print_time_saved(arena, stats);
    printf("Cache: %s\nSize: %s of %s, in %" PRIu64 " entries\n\n", cache->dir,
           units_size(arena, (uint64_t)stats->size), units_size(arena, cache->limit), entries);
    print_count(0, "Commands", total, 0);
    print_hits("Whole hits", stats, false);
    print_hits("Partial reuse", stats, true);
    print_count(0, "Misses", stats->by_rung[RUNG_NONE], total);
    print_reasons(arena, "not staged: ", stats->unstaged);
    print_count(0, "Failed", stats->failed, total);
    print_count(0, "Not cached", reasons_total(stats->uncached), total);
    print_reasons(arena, "", stats->uncached);
    print_count(0, "Stages resumed after their headers", stats->resumed, 0);
    print_reasons(arena, "afresh: ", stats->afresh);
    if (stats->verified || stats->differed) {
        print_count(0, "Verified equal", stats->verified, 0);
        print_count(0, "Verified and found different", stats->differed, 0);
    }
}

static int64_t idle_seconds(const Holder *holder) {
    return holder->label ? (clock_wall() - holder->last_use) / SECOND : 0;
}

/* A label holds a source's name, whose bytes need not be fit for JSON or a terminal. */
static const char *label_of(Arena *arena, const Holder *holder) {
    char *label = str_copy(arena, holder->label ? holder->label : "still parsing");
    for (char *c = label; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return label;
}

static void print_holders(Arena *arena, Holders holders) {
    if (holders.len)
        printf("\nHeld compilers, which `cubuild cache stop` ends:\n%9s %9s %7s\n", "process",
               "memory", "idle");
    VEC_EACH (holder, holders)
        printf("%9d %9s %5" PRId64 " s  %s\n", holder->pid, units_size(arena, holder->memory),
               idle_seconds(holder), label_of(arena, holder));
}

static json_t *holders_to_json(Arena *arena, Holders holders) {
    json_t *list = json_array();
    VEC_EACH (holder, holders)
        json_array_append_new(list, json_pack("{si sI sI ss}", "pid", holder->pid, "memory",
                                              (json_int_t)holder->memory, "idle_seconds",
                                              (json_int_t)idle_seconds(holder), "label",
                                              label_of(arena, holder)));
    return list;
}

static int stop_holders(Arena *arena) {
    const char *folder = holders_folder(arena);
    Holders holders = holders_list(arena, folder);
    uint64_t memory = 0;
    VEC_EACH (holder, holders) {
        holder_kill(folder, holder);
        memory += holder->memory;
    }
    VEC_EACH (holder, holders)
        process_await_end(holder->pid, 5 * SECOND);
    printf("cubuild: stopped %zu held compiler%s (%s)\n", holders.len, holders.len == 1 ? "" : "s",
           units_size(arena, memory));
    return STATUS_OK;
}

static void print_remote(Arena *arena, const Cache *cache, const RemoteSettings *settings,
                         const Stats *stats) {
    const int64_t *figures = stats->remote;
    int64_t total = figures[REMOTE_HITS] + figures[REMOTE_MISSES] + figures[REMOTE_SKIPPED];
    const char *url = settings->server.url;
    printf("\nRemote cache: %s%s\n", url ? url : "none is set",
           url && settings->read_only ? " (read-only)" : "");
    Health health = {0};
    if (url)
        health = health_open(arena, scratch_user_folder(arena), &settings->server, clock_wall);
    for (Access access = ACCESS_READ; access < ACCESS_NONE; access++) {
        int64_t left = health.state.pauses[access].until - clock_wall();
        if (left > 0)
            printf("Launchers do not %s it for another %s: %s\n",
                   access == ACCESS_READ ? "use" : "write to",
                   units_duration(arena, left / MILLISECOND), health.state.reason);
    }
    printf("Transferred: %s down, %s up\n\n",
           units_size(arena, (uint64_t)figures[REMOTE_BYTES_DOWN]),
           units_size(arena, (uint64_t)figures[REMOTE_BYTES_UP]));
    print_count(0, "Remote hits", figures[REMOTE_HITS], total);
    print_count(0, "Remote misses", figures[REMOTE_MISSES], total);
    print_count(0, "Not asked, after a fault", figures[REMOTE_SKIPPED], total);
    print_count(0, "Entries uploaded", figures[REMOTE_UPLOADS], 0);
    print_count(0, "Entries waiting for upload", url ? (int64_t)outbox_count(cache, url) : 0, 0);
    print_count(0, "Remote errors", figures[REMOTE_ERRORS], 0);
}

static void zero_counts(Arena *arena, const Cache *cache) {
    Stats stats;
    int lock = stats_lock(arena, cache->dir, true);
    if (stats_load(arena, cache->dir, &stats))
        stats_save(arena, cache->dir, &(Stats){.size = stats.size});
    lock_release(lock);
}

static void show_stats(Arena *arena, Cache *cache, const RemoteSettings *remote,
                       const Options *options) {
    CacheUsage usage = file_exists(cache->dir) ? cache_trim(cache, UINT64_MAX) : (CacheUsage){0};
    Stats stats;
    stats_load(arena, cache->dir, &stats);
    stats.size = (int64_t)usage.size;
    Holders holders = holders_list(arena, holders_folder(arena));
    if (options->json) {
        json_t *json = stats_to_json(&stats);
        json_object_set_new(json, "entries", json_integer((json_int_t)usage.entries));
        json_object_set_new(json, "limit", json_integer((json_int_t)cache->limit));
        json_object_set_new(json, "held", holders_to_json(arena, holders));
        size_t waiting = remote->server.url ? outbox_count(cache, remote->server.url) : 0;
        json_object_set_new(json_object_get(json, "remote"), "waiting",
                            json_integer((json_int_t)waiting));
        json_dumpf(json, stdout, JSON_INDENT(2));
        json_decref(json);
        putchar('\n');
    } else {
        print_table(arena, cache, &stats, usage.entries);
        print_holders(arena, holders);
        if (remote->server.url || stats_use_remote(&stats))
            print_remote(arena, cache, remote, &stats);
    }
    if (options->zero && file_exists(cache->dir))
        zero_counts(arena, cache);
}

static bool remove_entries(Arena *arena, Cache *cache, uint64_t target, Error *err) {
    CacheUsage usage = file_exists(cache->dir) ? cache_trim(cache, target) : (CacheUsage){0};
    printf("cubuild: removed %" PRIu64 " entries (%s); %s left\n", usage.removed_entries,
           units_size(arena, usage.removed_size), units_size(arena, usage.size));
    if (!target && file_exists(cache->dir))
        zero_counts(arena, cache);
    const char *fetched = fetched_folder(cache, NULL);
    if (!target && fetched && folder_list(arena, fetched).len)
        printf("cubuild: fetched sources stay in %s, which is safe to remove\n", fetched);
    return usage.size <= target ||
           error_set(err, STATUS_FAILED, "cannot remove entries from %s", cache->dir);
}

static void on_interrupt(void *unused) {
    (void)unused;
}

static bool push(Cache *cache, const RemoteSettings *settings, Error *err) {
    if (!settings->server.url)
        return error_set(err, STATUS_USAGE, "cache push needs CUBUILD_REMOTE_CACHE");
    Loop *loop = loop_new();
    loop_catch_signals(loop, on_interrupt, NULL);
    Remote *remote = remote_open(cache, loop, settings, REMOTE_FOR_PUSH);
    remote_resume_uploads(remote);
    const char *fault = remote_close(remote);
    int signal = loop_signal(loop);
    loop_free(loop);
    printf("cubuild: uploaded %" PRId64 " entries; %zu are waiting\n",
           cache->unsaved.remote[REMOTE_UPLOADS], outbox_count(cache, settings->server.url));
    cache_flush(cache);
    if (signal)
        process_die_by(signal);
    return !fault || error_set(err, STATUS_FAILED, "%s", fault);
}

int cli_cache(Arena *arena, const Options *options) {
    Error err;
    const char *action = strs_join(arena, options->words, " ");
    if (options->words.len != 1 || !str_among(action, "stats trim clear push stop")) {
        error_set(&err, STATUS_USAGE, "cache takes one of push, stop, stats, trim and clear");
        return error_report(&err);
    }
    if (str_eq(action, "stop"))
        return stop_holders(arena);
    Cache *cache = cache_open(arena, &err);
    if (!cache)
        return error_report(&err);
    RemoteSettings remote;
    bool ok;
    if (str_among(action, "trim clear")) {
        ok = remove_entries(arena, cache, str_eq(action, "trim") ? cache->limit : 0, &err);
    } else {
        ok = remote_settings_read(arena, &remote, &err);
        if (ok && str_eq(action, "stats"))
            show_stats(arena, cache, &remote, options);
        else if (ok)
            ok = push(cache, &remote, &err);
    }
    return ok ? STATUS_OK : error_report(&err);
}
