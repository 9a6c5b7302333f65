#include "build/premises.h"

#include "base/path.h"
#include "graph/watch.h"
#include "os/glob.h"

/* Any file that comes or goes in a folder changes the folder's own stamp. */
enum { STAMP_OF_FOLDER = STAMP_UNKNOWN + 1 };

Premise premise_of_content(const char *path, Stamp stamp) {
    bool is_folder = stamp != STAMP_ABSENT && file_info(path).is_folder;
    return (Premise){PREMISE_CONTENT, path, "", {is_folder ? STAMP_OF_FOLDER : stamp, 0}};
}

Premise premise_of_presence(const char *path, InputKind kind) {
    return (Premise){PREMISE_PRESENCE, path, "", {kind, 0}};
}

static const char *key_of(Arena *arena, Premise premise) {
    Digest subject = {premise.kind, 0};
    digest_add_str(&subject, premise.path);
    digest_add_str(&subject, premise.pattern);
    return digest_hex(arena, subject);
}

static Premise *find_or_add(Premises *premises, Premise premise) {
    Arena *arena = premises->arena;
    bool added;
    MapEntry *place = map_put(arena, &premises->places, key_of(arena, premise), &added);
    if (added) {
        place->number = premises->list.len;
        premise.path = str_copy(arena, premise.path);
        premise.pattern = str_copy(arena, premise.pattern);
        VEC_PUSH(arena, &premises->list, premise);
    }
    return &premises->list.items[place->number];
}

void premises_add(Premises *premises, Premise premise) {
    find_or_add(premises, premise);
}

const Premise *premises_find(const Premises *premises, Premise like) {
    const MapEntry *place = map_find(&premises->places, key_of(premises->arena, like));
    return place ? &premises->list.items[place->number] : NULL;
}

void premises_put(Buf *buf, const Premises *premises) {
    put_number(buf, premises->list.len);
    VEC_EACH (premise, premises->list) {
        put_number(buf, premise->kind);
        put_str(buf, premise->path);
        put_str(buf, premise->pattern);
        put_digest(buf, premise->seen);
    }
}

void premises_get(Reader *reader, Premises *premises) {
    for (size_t count = get_count(reader); count; count--) {
        Premise premise = {.kind = get_index(reader, PREMISE_KIND_COUNT)};
        premise.path = get_str(reader);
        premise.pattern = get_str(reader);
        premise.seen = get_digest(reader);
        if (!reader->failed)
            find_or_add(premises, premise)->seen = premise.seen;
    }
}

/* Swap, backup and lock files. Vim writes 4913 to try a folder. */
static bool is_an_editors(const char *path) {
    static const char *const NAMES[] = {"*~",    "#*#",  ".#*",   "*.swp",      "*.swo",
                                        "*.swx", "4913", "*.bak", "*.kate-swp", "*___jb_*___"};
    for (size_t i = 0; i < COUNT(NAMES); i++)
        if (glob_match(NAMES[i], path_base(path)))
            return true;
    return false;
}

static Digest see_glob(Arena *arena, const Premise *premise, Strs *folders) {
    Glob glob = glob_expand(arena, str_copy(arena, premise->path), premise->pattern);
    strs_append(arena, folders, glob.folders);
    Strs others = {0};
    VEC_EACH (file, glob.files)
        if (!is_an_editors(*file))
            VEC_PUSH(arena, &others, *file);
    return digest_eq(watch_see_files(others), premise->seen) ? premise->seen
                                                             : watch_see_files(glob.files);
}

static Digest see_path(const Premise *premise) {
    FileInfo info = file_info(premise->path);
    if (premise->kind == PREMISE_PRESENCE)
        return (Digest){input_kind_of(info), 0};
    return (Digest){info.is_folder ? STAMP_OF_FOLDER : info.stamp, 0};
}

Review premises_review(Premises *premises, Arena *arena) {
    Review review = {0};
    VEC_EACH (premise, premises->list) {
        Digest now = premise->kind == PREMISE_GLOB ? see_glob(arena, premise, &review.folders)
                                                   : see_path(premise);
        if (!review.changed && !digest_eq(now, premise->seen))
            review.changed = premise;
        premise->seen = now;
    }
    strs_sort_unique(&review.folders);
    return review;
}
