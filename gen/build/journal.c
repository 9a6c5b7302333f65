/* The file is a sealed empty header (base/codec.h), then entries, each as bytes and a checksum:
 *
 *   PATH    a path; the nth has number n
 *   SET     a folder and its stamp, then files in it: each a path, an InputKind and a stamp
 *   RECORD  an output's path and its Record; a later one replaces an earlier one
 *
 * Most actions read the same system headers and look in the same places, so they share their sets,
 * and a no-op checks each set once. While a folder's stamp holds, nothing has come into it or left
 * it, so one stat stands for all the names that were absent from it. */
#include "build/journal.h"

#include "base/path.h"
#include "os/file_clock.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define FORMAT "cubuild journal"
enum { VERSION = 1, ENTRY_PATH = 0, ENTRY_SET, ENTRY_RECORD, ENTRY_KIND_COUNT };

typedef struct {
    const char *path;
    unsigned looked; /* the epoch in which the rest was read */
    InputKind kind;
    Stamp stamp;
} Path;

typedef struct {
    Bytes encoded; /* without the entry's kind */
    unsigned checked;
    const char *change;
    bool was_given; /* by journal_new_inputs */
} Set;

struct Journal {
    Arena *arena;
    const char *path, *root;
    VEC(Path) paths;
    VEC(Set) sets;
    Map records;
    size_t superseded;
    unsigned epoch;

    /* For writing. */
    size_t sound_size; /* how much of the file was read without fault */
    int fd;
    Map path_ids, set_ids;
    Buf unwritten;
};

static void put_record(Journal *journal, uint32_t output, Record record) {
    MapEntry *entry =
        map_put(journal->arena, &journal->records, journal->paths.items[output].path, NULL);
    journal->superseded += entry->pointer != NULL;
    entry->pointer = arena_copy(journal->arena, &record, sizeof record);
}

static bool take_entry(Journal *journal, Bytes entry) {
    Reader reader = {.rest = entry};
    uint32_t kind = get_index(&reader, ENTRY_KIND_COUNT);
    if (reader.failed)
        return false;
    if (kind == ENTRY_PATH) {
        VEC_PUSH(journal->arena, &journal->paths, (Path){.path = reader.rest.data});
    } else if (kind == ENTRY_SET) {
        VEC_PUSH(journal->arena, &journal->sets, (Set){.encoded = reader.rest});
    } else {
        uint32_t output = get_index(&reader, journal->paths.len);
        Record record = {.command = get_digest(&reader)};
        record.nanoseconds = (int64_t)get_number(&reader);
        record.untraceable = get_str(&reader);
        record.sets.len = get_count(&reader);
        record.sets.items = ARENA_ARRAY(journal->arena, uint32_t, record.sets.len);
        VEC_EACH (set, record.sets)
            *set = get_index(&reader, journal->sets.len);
        if (!reader.failed)
            put_record(journal, output, record);
    }
    return !reader.failed;
}

static Journal *new_journal(Arena *arena, const char *path, const char *root) {
    Journal *journal = ARENA_NEW(arena, Journal);
    *journal = (Journal){arena, path, root, .epoch = 1, .fd = -1, .unwritten = buf_new(arena)};
    return journal;
}

static Bytes header(Arena *arena) {
    return codec_seal(arena, FORMAT, VERSION, bytes_of(""));
}

Journal *journal_open(Arena *arena, const char *path, const char *root) {
    Journal *journal = new_journal(arena, path, root);
    Bytes file, head = header(arena);
    if (!file_read(arena, path, &file, NULL) || file.len < head.len ||
        !bytes_eq((Bytes){file.data, head.len}, head))
        return journal;
    Reader reader = {.rest = {file.data + head.len, file.len - head.len}};
    for (bool sound = true; sound;) {
        journal->sound_size = file.len - reader.rest.len;
        Bytes entry = get_bytes(&reader);
        sound = get_word(&reader) == digest_of(entry).low && take_entry(journal, entry);
    }
    return journal;
}

const Record *journal_find(const Journal *journal, const char *output) {
    return map_get(&journal->records, path_display(output, journal->root));
}

Strs journal_outputs(const Journal *journal) {
    Strs outputs = {0};
    for (size_t i = 0; i < journal->records.cap; i++)
        if (journal->records.slots[i].key)
            VEC_PUSH(journal->arena, &outputs, journal->records.slots[i].key);
    return outputs;
}

static const Path *look_at(Journal *journal, uint32_t id) {
    Path *path = &journal->paths.items[id];
    if (path->looked != journal->epoch) {
        FileInfo info = file_info(path->path);
        *path = (Path){path->path, journal->epoch, input_kind_of(info), info.stamp};
    }
    return path;
}

/* A set's folder comes first, as a member of kind INPUT_CONTENT. */
typedef struct {
    uint32_t path;
    InputKind kind;
    Stamp stamp;
} Member;

static bool next_member(const Journal *journal, Reader *reader, Member *member) {
    if (!reader->rest.len)
        return false;
    member->path = get_index(reader, journal->paths.len);
    member->kind = get_index(reader, INPUT_FILE + 1);
    member->stamp = member->kind == INPUT_CONTENT ? get_word(reader) : 0;
    return !reader->failed;
}

static void put_member(Buf *buf, Member member) {
    put_number(buf, member.path);
    put_number(buf, member.kind);
    if (member.kind == INPUT_CONTENT)
        put_word(buf, member.stamp);
}

static void add_members(const Journal *journal, Arena *arena, const Set *set, Inputs *inputs) {
    Reader reader = {.rest = set->encoded};
    Member folder, member;
    bool has_folder = next_member(journal, &reader, &folder);
    while (has_folder && next_member(journal, &reader, &member))
        VEC_PUSH(
            arena, inputs,
            (Input){journal->paths.items[member.path].path, member.kind, .stamp = member.stamp});
}

Strs journal_contents(const Journal *journal, Arena *arena, const Record *record) {
    Inputs inputs = {0};
    VEC_EACH (id, record->sets)
        add_members(journal, arena, &journal->sets.items[*id], &inputs);
    Strs paths = {0};
    VEC_EACH (input, inputs)
        if (input->kind == INPUT_CONTENT)
            VEC_PUSH(arena, &paths, input->path);
    return paths;
}

Inputs journal_new_inputs(Journal *journal, Arena *arena, const Record *record) {
    Inputs inputs = {0};
    VEC_EACH (id, record->sets) {
        Set *set = &journal->sets.items[*id];
        if (!set->was_given)
            add_members(journal, arena, set, &inputs);
        set->was_given = true;
    }
    return inputs;
}

Stamp journal_recorded_stamp(const Journal *journal, const Record *record, const char *path) {
    const char *name = path_display(path, journal->root);
    VEC_EACH (id, record->sets) {
        Reader reader = {.rest = journal->sets.items[*id].encoded};
        for (Member member; next_member(journal, &reader, &member);)
            if (member.kind == INPUT_CONTENT &&
                str_eq(journal->paths.items[member.path].path, name))
                return member.stamp;
    }
    return STAMP_ABSENT;
}

static const char *check_set(Journal *journal, Bytes encoded) {
    Reader reader = {.rest = encoded};
    Member folder, member;
    bool has_folder = next_member(journal, &reader, &folder);
    while (has_folder && next_member(journal, &reader, &member)) {
        bool content = member.kind == INPUT_CONTENT;
        if (!content && folder.stamp != STAMP_UNKNOWN &&
            look_at(journal, folder.path)->stamp == folder.stamp)
            continue;
        const Path *now = look_at(journal, member.path);
        if (content ? now->stamp == member.stamp : now->kind == member.kind)
            continue;
        const char *change = now->kind == INPUT_ABSENT       ? "is gone"
                             : !content                      ? "has appeared"
                             : member.stamp == STAMP_UNKNOWN ? "changed while it was being read"
                                                             : "changed";
        return str_format(journal->arena, "%s %s", now->path, change);
    }
    return reader.failed ? "the journal is damaged" : NULL;
}

const char *journal_first_change(Journal *journal, const Record *record) {
    VEC_EACH (id, record->sets) {
        Set *set = &journal->sets.items[*id];
        if (set->checked != journal->epoch)
            set->change = check_set(journal, set->encoded);
        set->checked = journal->epoch;
        if (set->change)
            return set->change;
    }
    return NULL;
}

void journal_forget_disk(Journal *journal) {
    journal->epoch++;
}

static void append(Journal *journal, unsigned kind, Bytes body) {
    char *entry = arena_alloc(journal->arena, body.len + 2);
    entry[0] = (char)kind;
    memcpy(entry + 1, body.data, body.len);
    Bytes bytes = {entry, body.len + 1};
    put_bytes(&journal->unwritten, bytes);
    put_word(&journal->unwritten, digest_of(bytes).low);
    take_entry(journal, bytes);
}

static uint32_t path_id(Journal *journal, const char *path) {
    MapEntry *entry = map_find(&journal->path_ids, path);
    if (entry)
        return (uint32_t)entry->number;
    append(journal, ENTRY_PATH, bytes_of(path));
    size_t id = journal->paths.len - 1;
    map_put(journal->arena, &journal->path_ids, journal->paths.items[id].path, NULL)->number = id;
    return (uint32_t)id;
}

static void index_set(Journal *journal, size_t id) {
    const char *key = digest_hex(journal->arena, digest_of(journal->sets.items[id].encoded));
    map_put(journal->arena, &journal->set_ids, key, NULL)->number = id;
}

static uint32_t set_id(Journal *journal, Arena *arena, Bytes encoded) {
    MapEntry *entry = map_find(&journal->set_ids, digest_hex(arena, digest_of(encoded)));
    if (entry)
        return (uint32_t)entry->number;
    append(journal, ENTRY_SET, encoded);
    index_set(journal, journal->sets.len - 1);
    return (uint32_t)journal->sets.len - 1;
}

static void append_record(Journal *journal, Arena *arena, const char *output,
                          const Record *record) {
    Buf body = buf_new(arena);
    put_number(&body, path_id(journal, output));
    put_digest(&body, record->command);
    put_number(&body, (uint64_t)record->nanoseconds);
    put_str(&body, record->untraceable);
    put_number(&body, record->sets.len);
    VEC_EACH (set, record->sets)
        put_number(&body, *set);
    append(journal, ENTRY_RECORD, buf_bytes(&body));
}

/* Cuts off a torn last entry. */
static bool open_for_writing(Journal *journal, Error *err) {
    if (journal->fd >= 0)
        return true;
    for (size_t id = 0; id < journal->paths.len; id++)
        map_put(journal->arena, &journal->path_ids, journal->paths.items[id].path, NULL)->number =
            id;
    for (size_t id = 0; id < journal->sets.len; id++)
        index_set(journal, id);
    journal->fd = open(journal->path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (journal->fd < 0 || ftruncate(journal->fd, (off_t)journal->sound_size) != 0)
        return error_system(err, "write", journal->path);
    if (!journal->sound_size) {
        Bytes head = header(journal->arena);
        buf_add(&journal->unwritten, head.data, head.len);
    }
    return true;
}

typedef struct {
    uint32_t folder;
    Member member;
} Placed;

static int by_folder(const void *first, const void *second) {
    const Placed *a = first, *b = second;
    if (a->folder != b->folder)
        return a->folder < b->folder ? -1 : 1;
    /* Apart from the files read, which differ more between actions than the absent ones do. */
    bool a_read = a->member.kind == INPUT_CONTENT, b_read = b->member.kind == INPUT_CONTENT;
    if (a_read != b_read)
        return a_read ? -1 : 1;
    return (a->member.path > b->member.path) - (a->member.path < b->member.path);
}

static Member folder_member(const Journal *journal, const Placed *first, int64_t since) {
    Member folder = {first->folder, INPUT_CONTENT, STAMP_UNKNOWN};
    if (first->member.kind != INPUT_CONTENT) {
        const char *path = journal->paths.items[first->folder].path;
        FileInfo info = file_info(path);
        if (!file_changed_since(path, info, since))
            folder.stamp = info.stamp;
    }
    return folder;
}

/* The journal knows only stamps. So any change to a folder whose listing or identity counts makes
 * the action run, and the cache then tells whether the change matters. */
static Inputs as_stamps(Arena *arena, Inputs files) {
    Inputs plain = {0};
    VEC_EACH (file, files) {
        if (file->kind <= INPUT_FILE)
            VEC_PUSH(arena, &plain, *file);
        else if (file->stamp != STAMP_ABSENT)
            VEC_PUSH(arena, &plain, (Input){file->path, INPUT_CONTENT, .stamp = file->stamp});
    }
    return plain;
}

bool journal_add(Journal *journal, const char *output, Record record, Inputs files, int64_t since,
                 Error *err) {
    if (!open_for_writing(journal, err))
        return false;
    Arena *arena = arena_new();
    files = as_stamps(arena, files);
    Placed *placed = ARENA_ARRAY(arena, Placed, files.len);
    for (size_t i = 0; i < files.len; i++) {
        const Input *file = &files.items[i];
        const char *path = path_display(file->path, journal->root);
        placed[i].folder = path_id(journal, path_dir(arena, path));
        placed[i].member = (Member){path_id(journal, path), file->kind, file->stamp};
    }
    qsort(placed, files.len, sizeof *placed, by_folder);
    for (size_t first = 0, i = 0; first < files.len; first = i) {
        Buf set = buf_new(arena);
        bool read = placed[first].member.kind == INPUT_CONTENT;
        put_member(&set, folder_member(journal, &placed[first], since));
        for (; i < files.len && placed[i].folder == placed[first].folder &&
               (placed[i].member.kind == INPUT_CONTENT) == read;
             i++)
            put_member(&set, placed[i].member);
        uint32_t id = set_id(journal, arena, buf_bytes(&set));
        VEC_PUSH(arena, &record.sets, id);
    }
    append_record(journal, arena, path_display(output, journal->root), &record);
    arena_free(arena);
    bool ok = file_write_all(journal->fd, buf_bytes(&journal->unwritten));
    journal->unwritten.len = 0;
    return ok || error_system(err, "write", journal->path);
}

static uint32_t copy_set(const Journal *from, Journal *to, Arena *arena, uint32_t id) {
    Reader reader = {.rest = from->sets.items[id].encoded};
    Buf set = buf_new(arena);
    for (Member member; next_member(from, &reader, &member);) {
        member.path = path_id(to, from->paths.items[member.path].path);
        put_member(&set, member);
    }
    return set_id(to, arena, buf_bytes(&set));
}

/* Rewrites the file with only what the live records need. */
static void compact(const Journal *journal) {
    Arena *arena = arena_new();
    Journal *fresh = new_journal(arena, journal->path, journal->root);
    Bytes head = header(arena);
    buf_add(&fresh->unwritten, head.data, head.len);
    uint32_t *copies = ARENA_ARRAY(arena, uint32_t, journal->sets.len); /* new id + 1 */
    Strs outputs = journal_outputs(journal);
    VEC_EACH (output, outputs) {
        Record record = *(const Record *)map_get(&journal->records, *output);
        record.sets.items =
            arena_copy(arena, record.sets.items, record.sets.len * sizeof(uint32_t));
        VEC_EACH (set, record.sets) {
            if (!copies[*set])
                copies[*set] = copy_set(journal, fresh, arena, *set) + 1;
            *set = copies[*set] - 1;
        }
        append_record(fresh, arena, *output, &record);
    }
    file_replace(journal->path, buf_bytes(&fresh->unwritten), NULL);
    arena_free(arena);
}

void journal_close(Journal *journal) {
    if (journal->fd < 0)
        return;
    close(journal->fd);
    if (journal->superseded > journal->records.len / 2 + 100)
        compact(journal);
}
