/* The file is a row of blocks, each as bytes that hold a sealed body (base/codec.h): the anchor,
 * whether the inventory is incomplete, and entries. A later entry replaces an earlier one.
 * Configuring appends a block before each file that it writes, and ends by saving them all as one.
 */
#include "os/inventory.h"

#include "base/codec.h"
#include "base/path.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/links.h"
#include "os/trial.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FORMAT "cubuild inventory"
#define INVENTORY STATE_FOLDER "/inventory"
#define ADOPTED STATE_FOLDER "/adopted"
enum { VERSION = 1, HAS_DEPFILE = 1, IS_LEFT = 2, HAS_CONTENT = 4 };

/* Whether `name` starts with `top`, in the build folder or in a folder that is laid out like it:
 * work/ holds the generated files of -B ., and for-build/ the programs of a cross build's
 * generators. */
static bool lies_in(const char *name, const char *top) {
    static const char *const NESTED[] = {STATE_FOLDER "/work/", "for-build/"};
    for (size_t i = 0; name && i < COUNT(NESTED); i++)
        if (str_starts(name, NESTED[i]))
            name += strlen(NESTED[i]);
    return name && str_starts(name, top);
}

const char *inventory_name(const char *folder, const char *path) {
    const char *name = path_under(path, folder);
    return lies_in(name, STATE_FOLDER "/") ? NULL : name;
}

bool inventory_is_generated(const char *folder, const char *path) {
    return lies_in(path_under(path, folder), "gen/");
}

bool inventory_is_object(const char *folder, const char *path) {
    return lies_in(path_under(path, folder), "obj/");
}

Owned *inventory_find(const Inventory *inventory, const char *name) {
    const MapEntry *entry = map_find(&inventory->places, name);
    return entry ? &inventory->files.items[entry->number] : NULL;
}

void inventory_expect(Inventory *inventory, size_t count) {
    if (count <= inventory->files.cap)
        return;
    inventory->files.cap = count + inventory->files.len;
    Owned *items = ARENA_ARRAY(inventory->arena, Owned, inventory->files.cap);
    for (size_t i = 0; i < inventory->files.len; i++)
        items[i] = inventory->files.items[i];
    inventory->files.items = items;
}

void inventory_enter(Inventory *inventory, Owned file) {
    bool added;
    MapEntry *entry = map_put(inventory->arena, &inventory->places, file.name, &added);
    if (added) {
        entry->number = inventory->files.len;
        VEC_PUSH(inventory->arena, &inventory->files, file);
    } else {
        inventory->files.items[entry->number] = file;
    }
}

static Bytes encode_block(Arena *arena, const Inventory *inventory, const Owned *files,
                          size_t count) {
    Buf body = buf_new(arena), block = buf_new(arena);
    put_digest(&body, inventory->anchor);
    put_number(&body, inventory->incomplete);
    for (size_t i = 0; i < count; i++) {
        const Owned *file = &files[i];
        if (file->is_gone)
            continue;
        put_str(&body, file->name);
        put_str(&body, file->first);
        put_number(&body, (file->has_depfile ? HAS_DEPFILE : 0) | (file->is_left ? IS_LEFT : 0) |
                              (digest_is_set(file->content) ? HAS_CONTENT : 0));
        if (digest_is_set(file->content))
            put_digest(&body, file->content);
    }
    put_bytes(&block, codec_seal(arena, FORMAT, VERSION, buf_bytes(&body)));
    return buf_bytes(&block);
}

static bool read_block(Inventory *inventory, Reader *blocks) {
    Reader reader = codec_open(get_bytes(blocks), FORMAT, VERSION);
    if (reader.failed)
        return false;
    inventory->anchor = get_digest(&reader);
    inventory->incomplete = get_number(&reader);
    while (reader.rest.len && !reader.failed) {
        Owned file = {.name = get_str(&reader)};
        file.first = get_str(&reader);
        uint64_t flags = get_number(&reader);
        file.has_depfile = flags & HAS_DEPFILE;
        file.is_left = flags & IS_LEFT;
        if (flags & HAS_CONTENT)
            file.content = get_digest(&reader);
        if (!reader.failed)
            inventory_enter(inventory, file);
    }
    return !reader.failed;
}

bool inventory_save(const Inventory *inventory, Error *err) {
    Arena *arena = arena_new();
    bool ok = file_replace(
        path_join(arena, inventory->folder, INVENTORY),
        encode_block(arena, inventory, inventory->files.items, inventory->files.len), err);
    arena_free(arena);
    return ok;
}

Inventory *inventory_open(Arena *arena, const char *folder, const char *root, Error *err) {
    Inventory *inventory = ARENA_NEW(arena, Inventory);
    *inventory =
        (Inventory){arena, folder,
                    .incomplete = file_exists(path_join(arena, folder, STATE_FOLDER "/settings"))};
    Reader blocks = {0};
    bool sound = file_read(arena, path_join(arena, folder, INVENTORY), &blocks.rest, NULL);
    while (sound && blocks.rest.len)
        sound = read_block(inventory, &blocks);
    /* Nothing writes to the lock, so its stamp changes only along with those of all the outputs. */
    Digest anchor = {file_info(path_join(arena, folder, STATE_FOLDER "/lock")).stamp, 0};
    digest_add_str(&anchor, folder);
    digest_add_str(&anchor, root);
    if (sound && digest_eq(anchor, inventory->anchor))
        return inventory;
    if (digest_is_set(inventory->anchor) && !digest_eq(anchor, inventory->anchor))
        inventory_adopt(arena, folder);
    inventory->anchor = anchor;
    return inventory_save(inventory, err) ? inventory : NULL;
}

bool inventory_may_write(const Inventory *inventory, const char *path, Error *err) {
    const char *name = inventory_name(inventory->folder, path);
    return !name || inventory->incomplete || inventory_find(inventory, name) ||
           !file_is_taken(path) || error_set(err, STATUS_USAGE, FILE_NOT_OURS, path);
}

static Digest digest_of_file(const char *path) {
    Arena *arena = arena_new();
    Bytes content;
    bool ok =
        !file_is_link(path) && file_info(path).is_regular && file_read(arena, path, &content, NULL);
    Digest digest = ok ? digest_of(content) : (Digest){0};
    arena_free(arena);
    return digest;
}

bool inventory_is_intact(const Inventory *inventory, const Owned *file) {
    return digest_eq(file->content,
                     digest_of_file(path_join(inventory->arena, inventory->folder, file->name)));
}

static bool append(const Inventory *inventory, const Owned *file, Error *err) {
    Arena *arena = arena_new();
    const char *path = path_join(arena, inventory->folder, INVENTORY);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW);
    bool ok = fd >= 0 && file_write_all(fd, encode_block(arena, inventory, file, 1));
    if (fd >= 0)
        close(fd);
    arena_free(arena);
    /* Another member of a group may have saved it, with a umask that lets only them append. */
    return ok || inventory_save(inventory, err);
}

static bool withhold(Inventory *inventory, const char *path, Bytes content, Error *err) {
    Arena *arena = inventory->arena;
    if (digest_eq(digest_of_file(path), digest_of(content)))
        return true;
    VEC_PUSH(arena, &inventory->withheld, str_copy(arena, path));
    return inventory_may_write(inventory, path, err) &&
           file_replace(trial_place(arena, inventory->folder, path), content, err);
}

bool inventory_write(Inventory *inventory, const char *path, Bytes content, Error *err) {
    const char *name = inventory_name(inventory->folder, path);
    if (!links_check_above(path, err))
        return false;
    if (inventory->is_trial && file_is_taken(path))
        return withhold(inventory, path, content, err);
    if (!name)
        return file_update(path, content, err);
    Owned file = {str_copy(inventory->arena, name), "", digest_of(content), .in_use = true};
    const Owned *old = inventory_find(inventory, name);
    Digest was = old ? old->content : (Digest){0}, present = digest_of_file(path);
    bool is_current = digest_eq(present, file.content);
    if (!is_current && !inventory_may_write(inventory, path, err))
        return false;
    if (!is_current && digest_is_set(was) && !digest_eq(present, was) && file_is_taken(path) &&
        !inventory_move_aside(inventory->folder, path, err))
        return false;
    inventory_enter(inventory, file);
    return (digest_eq(was, file.content) || append(inventory, &file, err)) &&
           (is_current || file_replace(path, content, err));
}

void inventory_enter_written(Inventory *inventory, const char *path) {
    const char *name = inventory_name(inventory->folder, path);
    Digest content = digest_of_file(path);
    if (name && digest_is_set(content))
        inventory_enter(inventory,
                        (Owned){str_copy(inventory->arena, name), "", content, .in_use = true});
}

bool inventory_move_aside(const char *folder, const char *path, Error *err) {
    Arena *arena = arena_new();
    const char *aside =
        str_format(arena, "%s/" STATE_FOLDER "/replaced/%s", folder, path_display(path, folder));
    /* What was moved there earlier may be a link. */
    bool moved = links_check_above(aside, NULL) && folder_create_for(aside, NULL) &&
                 rename(path, aside) == 0;
    if (!moved) {
        /* Its folder may be on another file system. */
        aside = str_format(arena, "%s.cubuild-replaced", path);
        moved = rename(path, aside) == 0 || error_system(err, "move", path);
    }
    if (moved)
        warn("%s is not as cubuild left it; it is now %s", path, aside);
    arena_free(arena);
    return moved;
}

void inventory_adopt(Arena *arena, const char *folder) {
    file_replace(path_join(arena, folder, ADOPTED), bytes_of(""), NULL);
}

int64_t inventory_adopted_at(Arena *arena, const char *folder) {
    return file_info(path_join(arena, folder, ADOPTED)).ctime;
}
