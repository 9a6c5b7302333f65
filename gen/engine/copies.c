#include "engine/copies.h"

#include "engine/outputs.h"

/* An original that was left unwritten counts as empty. A stub names its own path. */
static const char *read_original(Arena *arena, const Copy *copy) {
    Bytes content = bytes_of("");
    file_read(arena, copy->original, &content, NULL);
    return str_replace(arena, content.data, copy->original, copy->path);
}

static bool write_if_it_ends(const Copy *copy, const char *ending, Renaming renaming) {
    Arena *arena = arena_new();
    const char *content = read_original(arena, copy);
    if (renaming.stand_in)
        content = str_replace(arena, content, renaming.stand_in, renaming.original);
    bool written = str_ends(content, ending) && file_write(copy->path, bytes_of(content), NULL);
    arena_free(arena);
    return written;
}

bool copy_write(const Copy *copy) {
    return write_if_it_ends(copy, "", (Renaming){0});
}

bool copy_write_early(const Copy *copy, Renaming renaming) {
    return file_exists(copy->original) && write_if_it_ends(copy, copy->ending, renaming);
}

bool copy_write_last(const Copy *copy, const Stage *maker, Cache *cache, Digest record) {
    Arena *arena = arena_new();
    StageRecord last;
    const Bytes *content = NULL;
    if (stage_record_load(cache, arena, record, &last))
        VEC_EACH (file, maker->outputs)
            if (str_eq(file->path, copy->original))
                content = outputs_find(maker, &last, file);
    bool written = content && file_write(copy->path, *content, NULL);
    arena_free(arena);
    return written;
}

bool copy_equals_original(const Copy *copy) {
    Arena *arena = arena_new();
    Bytes content = bytes_of("");
    file_read(arena, copy->path, &content, NULL);
    bool is_equal = bytes_eq(content, bytes_of(read_original(arena, copy)));
    arena_free(arena);
    return is_equal;
}

Renaming copy_renaming(Arena *arena, const Copy *copy) {
    const char *original = read_original(arena, copy);
    return strlen(original) == strlen(copy->stand_in) ? (Renaming){copy->stand_in, original}
                                                      : (Renaming){0};
}

bool renaming_apply(Renaming renaming, const Stage *stage) {
    Arena *arena = arena_new();
    bool ok = true;
    VEC_EACH (file, stage->outputs) {
        Bytes content;
        if (!ok || file->role == FILE_UNUSED)
            continue;
        ok = file_read(arena, file->path, &content, NULL);
        if (ok && bytes_contain(content, renaming.stand_in))
            ok = file_write(
                file->path,
                bytes_of(str_replace(arena, content.data, renaming.stand_in, renaming.original)),
                NULL);
    }
    arena_free(arena);
    return ok;
}
