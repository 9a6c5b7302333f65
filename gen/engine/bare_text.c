#include "engine/bare_text.h"

#include "engine/citations.h"
#include "os/clock.h"
#include "os/lock.h"
#include "os/scratch.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define LOCK_TIMEOUT (60 * SECOND)

static Strs text_paths(Arena *arena, const Plan *plan) {
    Strs paths = {0};
    VEC_EACH (stage, plan->stages)
        if (stage->preprocesses)
            VEC_PUSH(arena, &paths, stage_file(stage->outputs, FILE_PLAIN)->path);
    return paths;
}

/* NULL if a text cannot be read. The texts are large, so no job keeps them while it waits. */
static Prototypes *read_prototypes(Arena *arena, const Plan *plan) {
    Strs paths = text_paths(arena, plan);
    Bytes *texts = ARENA_ARRAY(arena, Bytes, paths.len);
    for (size_t i = 0; i < paths.len; i++)
        if (!file_read(arena, paths.items[i], &texts[i], NULL))
            return NULL;
    return prototypes_find(arena, texts, paths.len, plan->preamble);
}

BareText bare_text_read(Arena *kept, const Plan *plan, const ResultInputs *inputs) {
    Arena *arena = arena_new();
    BareText bare = {0};
    Prototypes *prototypes = read_prototypes(arena, plan);
    if (prototypes) {
        Contexts contexts = prototypes_contexts(prototypes);
        bare.key = keys_of_bare_text(plan, inputs, prototypes_bare_digest(prototypes));
        VEC_EACH (context, contexts)
            VEC_PUSH(kept, &bare.contexts, *context);
    }
    arena_free(arena);
    return bare;
}

bool bare_text_load(BareText *bare, Cache *cache, Arena *arena, uint32_t seed) {
    Reader reader = cache_get(cache, arena, bare->key);
    bare->result = get_digest(&reader);
    uint64_t held_seed = get_number(&reader);
    bare->holds_seed = held_seed;
    bare->citations = get_bytes(&reader);
    bare->known = (Contexts){0};
    for (size_t left = record_get_count(&reader); left > 0; left--)
        VEC_PUSH(arena, &bare->known, get_digest(&reader));
    return digest_is_set(bare->key) && !reader.failed && (!held_seed || held_seed == seed);
}

void bare_text_store(const BareText *bare, Store *store, Digest result, uint32_t seed,
                     Bytes citations) {
    Buf record = buf_new(arena_new());
    put_digest(&record, result);
    put_number(&record, seed);
    put_bytes(&record, citations);
    put_number(&record, bare->contexts.len);
    VEC_EACH (context, bare->contexts)
        put_digest(&record, *context);
    cache_put(store->cache, bare->key, buf_bytes(&record));
    store_share(store, RECORD_PLAIN, bare->key);
    arena_free(record.arena);
}

void bare_text_compare(BareText *bare, const Plan *plan, const ResultInputs *inputs) {
    Digest fresh = contexts_not_among(bare->contexts, bare->known);
    bare->verdict = digest_is_set(fresh) ? keys_of_verdict(plan, inputs, fresh) : fresh;
}

TrialVerdict bare_text_load_verdict(const BareText *bare, Cache *cache) {
    Arena *arena = arena_new();
    Reader reader = cache_get(cache, arena, bare->verdict);
    bool is_quiet = bytes_eq(get_bytes(&reader), bytes_of("quiet"));
    arena_free(arena);
    return reader.failed ? TRIAL_UNKNOWN : is_quiet ? TRIAL_QUIET : TRIAL_LOUD;
}

void bare_text_store_verdict(const BareText *bare, Cache *cache, TrialVerdict verdict) {
    Buf record = buf_new(arena_new());
    put_str(&record, verdict == TRIAL_QUIET ? "quiet" : "loud");
    cache_put(cache, bare->verdict, buf_bytes(&record));
    arena_free(record.arena);
}

bool bare_text_lock(BareText *bare) {
    Arena *arena = arena_new();
    const char *folder = scratch_user_folder(arena);
    /* Verdicts share 256 lock files, since those are never removed. */
    unsigned number = (unsigned)(bare->verdict.low % 256);
    bare->lock =
        folder ? lock_try(str_format(arena, "%s/trial-%u", folder, number), NULL) : LOCK_FAILED;
    bare->has_lock = bare->lock >= 0;
    arena_free(arena);
    if (!bare->waiting_since)
        bare->waiting_since = clock_now();
    return bare->lock != LOCK_BUSY || clock_now() > bare->waiting_since + LOCK_TIMEOUT;
}

void bare_text_unlock(BareText *bare) {
    if (bare->has_lock)
        lock_release(bare->lock);
    bare->has_lock = false;
}

static const char *set_aside(Arena *arena, const char *path) {
    return str_format(arena, "%s.whole", path);
}

bool bare_text_begin_trial(BareText *bare, Arena *kept, const Plan *plan) {
    Arena *arena = arena_new();
    Strs paths = text_paths(arena, plan);
    Prototypes *prototypes = read_prototypes(arena, plan);
    bool ok = prototypes;
    if (ok)
        bare->files = prototypes_new_files(prototypes, kept, bare->known);
    for (size_t i = 0; ok && i < paths.len; i++)
        ok = rename(paths.items[i], set_aside(arena, paths.items[i])) == 0 &&
             file_write(paths.items[i], prototypes_trial_text(prototypes, i, bare->known), NULL);
    arena_free(arena);
    return ok;
}

TrialVerdict bare_text_judge_trial(const BareText *bare, int status, Messages messages) {
    VEC_EACH (file, bare->files)
        if (messages_cite(messages, *file))
            return TRIAL_LOUD;
    return status ? TRIAL_LOUD : TRIAL_QUIET;
}

bool bare_text_end_trial(const Plan *plan, Error *err) {
    VEC_EACH (stage, plan->stages)
        for (size_t i = 0; !stage->preprocesses && i < stage->outputs.len; i++)
            unlink(stage->outputs.items[i].path);
    VEC_EACH (copy, plan->copies)
        unlink(copy->path);
    Arena *arena = arena_new();
    Strs paths = text_paths(arena, plan);
    bool ok = true;
    VEC_EACH (path, paths)
        if (rename(set_aside(arena, *path), *path) != 0 && errno != ENOENT)
            ok = error_set(err, STATUS_FAILED, "cannot put %s back: %s", *path, strerror(errno));
    arena_free(arena);
    return ok;
}
