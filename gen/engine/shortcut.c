#include "engine/shortcut.h"

#include "deps/text.h"
#include "plan/keys.h"

static Digest key_beside(Digest record, const char *kind) {
    digest_add_str(&record, kind);
    return record;
}

static void keep(Store *store, Digest key, Bytes body) {
    cache_put(store->cache, key, body);
    store_share(store, RECORD_PLAIN, key);
}

static bool read_file(Arena *arena, StageFiles files, FileRole role, Bytes *content) {
    return file_read(arena, stage_file(files, role)->path, content, NULL);
}

void shortcut_keep_basis(Store *store, const Stage *stage, Digest record, bool may_renumber) {
    Buf basis = buf_new(arena_new());
    Bytes text, id;
    if (read_file(basis.arena, stage->inputs, FILE_PLAIN, &text) &&
        read_file(basis.arena, stage->inputs, FILE_ID, &id)) {
        put_number(&basis, may_renumber);
        put_bytes(&basis, id);
        put_bytes(&basis, text);
        keep(store, key_beside(record, "basis"), buf_bytes(&basis));
    }
    arena_free(basis.arena);
}

void shortcut_keep_outline(Store *store, const Stage *stage, Digest record) {
    Arena *arena = arena_new();
    Bytes text, stub;
    if (read_file(arena, stage->inputs, FILE_PLAIN, &text) &&
        read_file(arena, stage->outputs, FILE_STUB, &stub))
        keep(store, key_beside(record, "outline"), stage->shortcut->outline(arena, text, stub));
    arena_free(arena);
}

void shortcut_keep_pointer(Store *store, Digest probe, Digest record) {
    pointer_store(store->cache, probe, record);
    store_share(store, RECORD_PLAIN, probe);
}

void shortcut_replace_basis(Store *store, Digest probe, Digest record) {
    shortcut_keep_pointer(store, probe, record);
    cache_put(store->cache, key_beside(record, "basis"), bytes_of(""));
}

Wants shortcut_entries(Arena *arena, Digest record) {
    Wants wants = {0};
    VEC_PUSH(arena, &wants, (Want){RECORD_STAGE, .key = record});
    VEC_PUSH(arena, &wants, (Want){RECORD_PLAIN, .key = key_beside(record, "basis")});
    VEC_PUSH(arena, &wants, (Want){RECORD_PLAIN, .key = key_beside(record, "outline")});
    return wants;
}

bool shortcut_is_edited(Store *store, const Stage *stage, Digest record) {
    Arena *arena = arena_new();
    Reader outline = cache_get(store->cache, arena, key_beside(record, "outline"));
    Bytes text;
    bool edited = !outline.failed && read_file(arena, stage->inputs, FILE_PLAIN, &text) &&
                  stage->shortcut->is_edited(outline.rest, text);
    arena_free(arena);
    return edited;
}

static const Stage *make_probe(Arena *arena, const Stage *stage, const char *folder, Bytes text,
                               Bytes id) {
    Stage probe = stage->shortcut->make_probe(arena, stage, folder);
    VEC_EACH (file, probe.inputs)
        if (!folder_create_for(file->path, NULL) ||
            !file_write(file->path, file->role == FILE_ID ? id : text, NULL))
            return NULL;
    Stage *kept = ARENA_NEW(arena, Stage);
    *kept = probe;
    return kept;
}

const Stage *shortcut_probe_stage(Arena *arena, const Stage *stage, const char *folder,
                                  bool renumber) {
    Arena *scratch = arena_new();
    const Stage *probe = NULL;
    Bytes text, id;
    if (read_file(scratch, stage->inputs, FILE_PLAIN, &text) &&
        read_file(scratch, stage->inputs, FILE_ID, &id))
        probe =
            make_probe(arena, stage, folder, renumber ? text_renumber(scratch, text) : text, id);
    arena_free(scratch);
    return probe;
}

const Stage *shortcut_probe_basis(Arena *arena, const Stage *stage, const char *folder,
                                  bool renumber, Store *store, Digest record) {
    Arena *scratch = arena_new();
    const Stage *probe = NULL;
    Reader basis = cache_get(store->cache, scratch, key_beside(record, "basis"));
    bool may_renumber = get_number(&basis);
    Bytes id = get_bytes(&basis), text = get_bytes(&basis);
    if (!basis.failed && may_renumber == renumber)
        probe =
            make_probe(arena, stage, folder, renumber ? text_renumber(scratch, text) : text, id);
    arena_free(scratch);
    return probe;
}

Digest shortcut_key(const Stage *stage, const Stage *probe, Digest context, bool renumbered) {
    Digest fingerprint = stage->shortcut->fingerprint(probe);
    return digest_is_set(fingerprint) ? keys_of_probe(context, fingerprint, renumbered)
                                      : fingerprint;
}
