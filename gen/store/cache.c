/* An entry is DIR/entries-v1/AB/CDEF..., named by its key: a sealed file (base/codec.h) that holds
 * the key, the body's size and the body as one zstd frame. Its mtime is its last use. */
#include "store/cache.h"

#include "base/frame.h"
#include "base/path.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/trust.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#define ENTRIES "entries-v1"
#define HEX "0123456789abcdef"
enum { VERSION = 1, COMPRESSION_LEVEL = 1 };

Cache *cache_open(Arena *arena, Error *err) {
    Cache *cache = ARENA_NEW(arena, Cache);
    *cache = (Cache){.arena = arena, .dir = env_get("CUBUILD_CACHE_DIR"), .limit = 10000000000};
    if (!cache->dir && env_get("XDG_CACHE_HOME"))
        cache->dir = path_join(arena, env_get("XDG_CACHE_HOME"), "cubuild");
    if (!cache->dir)
        cache->dir = path_join(arena, process_home(arena), ".cache/cubuild");
    const char *cwd = folder_current(arena), *size = env_get("CUBUILD_CACHE_SIZE");
    cache->dir = path_resolve(arena, cwd ? cwd : "/", cache->dir);
    const char *planted = trust_planted_folder(arena, cache->dir, NULL);
    if (planted) {
        error_set(err, STATUS_USAGE,
                  "%s belongs to another user, who could put anything into the cache; choose "
                  "another CUBUILD_CACHE_DIR",
                  planted);
        return NULL;
    }
    if (size && !units_parse_size(size, &cache->limit)) {
        error_set(err, STATUS_USAGE, "CUBUILD_CACHE_SIZE is '%s', not a size such as 500M or 20G",
                  size);
        return NULL;
    }
    return cache;
}

static const char *entry_path(const Cache *cache, Arena *arena, Digest key) {
    const char *hex = digest_hex(arena, key);
    return str_format(arena, "%s/" ENTRIES "/%.2s/%s", cache->dir, hex, hex + 2);
}

Bytes entry_seal(Arena *arena, Digest key, Bytes body) {
    size_t room = ZSTD_compressBound(body.len);
    char *frame = arena_alloc(arena, room);
    size_t frame_len = ZSTD_compress(frame, room, body.data, body.len, COMPRESSION_LEVEL);
    if (ZSTD_isError(frame_len))
        return (Bytes){0};
    Buf entry = buf_new(arena);
    put_digest(&entry, key);
    put_number(&entry, body.len);
    buf_add(&entry, frame, frame_len);
    return codec_seal(arena, ENTRY_FORMAT, VERSION, buf_bytes(&entry));
}

static Reader open_frame(Bytes file, Digest key, uint64_t *size) {
    Reader entry = codec_open(file, ENTRY_FORMAT, VERSION);
    bool ours = digest_eq(get_digest(&entry), key);
    *size = get_number(&entry);
    entry.failed |= !ours;
    return entry;
}

Reader entry_open(Arena *arena, Digest key, Bytes file, uint64_t max_size) {
    uint64_t size;
    Reader frame = open_frame(file, key, &size);
    Reader body = {0};
    body.failed =
        frame.failed || size > max_size || !frame_unpack(arena, frame.rest, size, &body.rest);
    return body;
}

Bytes cache_get_sealed(const Cache *cache, Arena *arena, Digest key, uint64_t max_size) {
    Bytes file = {0};
    uint64_t size;
    file_read(arena, entry_path(cache, arena, key), &file, NULL);
    return open_frame(file, key, &size).failed || size > max_size ? (Bytes){0} : file;
}

bool cache_has(const Cache *cache, Digest key) {
    Arena *arena = arena_new();
    bool has = file_exists(entry_path(cache, arena, key));
    arena_free(arena);
    return has;
}

Reader cache_get(Cache *cache, Arena *arena, Digest key) {
    Arena *scratch = arena_new();
    const char *path = entry_path(cache, scratch, key);
    Bytes file = {0};
    file_read(scratch, path, &file, NULL);
    Reader body = entry_open(arena, key, file, UINT64_MAX);
    if (!body.failed)
        file_touch(path);
    arena_free(scratch);
    return body;
}

void cache_put(Cache *cache, Digest key, Bytes body) {
    Arena *arena = arena_new();
    Bytes file = entry_seal(arena, key, body);
    const char *path = entry_path(cache, arena, key);
    uint64_t replaced = file_info(path).size;
    if (file.len &&
        file_replace(path, file, cache->write_fault.status ? NULL : &cache->write_fault))
        cache->unsaved.size += (int64_t)file.len - (int64_t)replaced;
    arena_free(arena);
    if (cache->unsaved.size > (int64_t)(cache->limit / 100))
        cache_flush(cache);
}

int cache_open_draft(const Cache *cache) {
    folder_create(cache->dir, NULL);
    return open(cache->dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
}

bool cache_put_file(Cache *cache, Digest key, int draft) {
    Arena *arena = arena_new();
    const char *path = entry_path(cache, arena, key);
    const char *link = str_format(arena, "/proc/self/fd/%d", draft);
    uint64_t size = file_info(link).size;
    bool ok = size <= cache->limit / 4 && folder_create_for(path, NULL) &&
              linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
    if (ok)
        cache->unsaved.size += (int64_t)size;
    arena_free(arena);
    return ok;
}

int cache_open_file(const Cache *cache, Digest key) {
    Arena *arena = arena_new();
    const char *path = entry_path(cache, arena, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        file_touch(path);
    arena_free(arena);
    return fd;
}

void cache_remove(Cache *cache, Digest key) {
    Arena *arena = arena_new();
    const char *path = entry_path(cache, arena, key);
    int64_t size = (int64_t)file_info(path).size;
    if (unlink(path) == 0)
        cache->unsaved.size -= size;
    arena_free(arena);
}

typedef struct {
    const char *path;
    FileInfo info;
} Entry;
typedef VEC(Entry) Entries;

static bool is_hex(const char *name, size_t len) {
    return strlen(name) == len && strspn(name, HEX) == len;
}

/* Lists only files named as entries are, and removes the drafts that killed writers left. */
static Entries list_entries(const Cache *cache, Arena *arena) {
    Entries entries = {0};
    const char *top = path_join(arena, cache->dir, ENTRIES);
    Strs folders = folder_list(arena, top);
    VEC_EACH (folder_name, folders) {
        const char *folder = path_join(arena, top, *folder_name);
        Strs names = is_hex(*folder_name, 2) && !file_is_link(folder) ? folder_list(arena, folder)
                                                                      : (Strs){0};
        VEC_EACH (name, names) {
            Entry entry = {.path = path_join(arena, folder, *name)};
            entry.info = file_info(entry.path);
            if (is_hex(*name, 30) && entry.info.is_regular && !file_is_link(entry.path))
                VEC_PUSH(arena, &entries, entry);
            else if (file_is_draft(*name) && entry.info.mtime < clock_file_time() - 600 * SECOND)
                unlink(entry.path);
        }
    }
    return entries;
}

static int by_last_use(const void *a, const void *b) {
    int64_t first = ((const Entry *)a)->info.mtime, second = ((const Entry *)b)->info.mtime;
    return (first > second) - (first < second);
}

static CacheUsage trim(const Cache *cache, Arena *arena, uint64_t target) {
    Entries entries = list_entries(cache, arena);
    CacheUsage usage = {.entries = entries.len};
    VEC_EACH (entry, entries)
        usage.size += entry->info.size;
    if (entries.len && usage.size > target)
        qsort(entries.items, entries.len, sizeof(Entry), by_last_use);
    VEC_EACH (entry, entries) {
        if (usage.size <= target || unlink(entry->path) != 0)
            continue;
        usage.entries--, usage.removed_entries++;
        usage.size -= entry->info.size;
        usage.removed_size += entry->info.size;
    }
    return usage;
}

/* Adds our statistics to the saved ones. `target` is NULL to trim only when over the limit. */
static CacheUsage settle(Cache *cache, const uint64_t *target) {
    Arena *arena = arena_new();
    CacheUsage usage = {0};
    /* No build waits for the lock: its holder may be trimming, or stopped. */
    int lock = stats_lock(arena, cache->dir, target);
    if (lock == LOCK_BUSY) {
        stats_leave(arena, cache->dir, &cache->unsaved);
        cache->unsaved = (Stats){0};
        arena_free(arena);
        return usage;
    }
    Stats stats;
    bool size_known = stats_load(arena, cache->dir, &stats);
    if (lock >= 0)
        stats_collect(arena, cache->dir, &stats);
    stats_add(arena, &stats, &cache->unsaved);
    cache->unsaved = (Stats){0};
    bool over = stats.size > (int64_t)cache->limit;
    if (target || (lock >= 0 && (over || !size_known))) {
        /* Trimming below the limit keeps the next scan some way off. */
        usage = trim(cache, arena, target ? *target : over ? cache->limit / 10 * 9 : cache->limit);
        stats.size = (int64_t)usage.size;
    }
    if (lock >= 0)
        stats_save(arena, cache->dir, &stats);
    lock_release(lock);
    arena_free(arena);
    return usage;
}

void cache_flush(Cache *cache) {
    if (!stats_are_zero(&cache->unsaved))
        settle(cache, NULL);
}

CacheUsage cache_trim(Cache *cache, uint64_t target) {
    return settle(cache, &target);
}
