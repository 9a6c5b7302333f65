#include "os/unpack.h"

#include "base/path.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <locale.h>

#define FUNCTIONS(X)                                                                               \
    X(read_new)                                                                                    \
    X(read_support_filter_gzip)                                                                    \
    X(read_support_filter_bzip2)                                                                   \
    X(read_support_filter_xz)                                                                      \
    X(read_support_filter_zstd)                                                                    \
    X(read_support_format_tar)                                                                     \
    X(read_support_format_zip)                                                                     \
    X(read_open_filename)                                                                          \
    X(read_next_header)                                                                            \
    X(read_extract)                                                                                \
    X(read_free)                                                                                   \
    X(error_string)                                                                                \
    X(entry_pathname)                                                                              \
    X(entry_copy_pathname)                                                                         \
    X(entry_hardlink)                                                                              \
    X(entry_copy_hardlink)                                                                         \
    X(entry_filetype)                                                                              \
    X(entry_perm)                                                                                  \
    X(entry_set_perm)                                                                              \
    X(entry_set_size)
#define DECLARE(name) __typeof__(archive_##name) *(name);
#define LOAD(name) found &= (library->name = dlsym(handle, "archive_" #name)) != NULL;

/* libarchive would write paths that are too long for anything else to read or remove. */
enum { BLOCK_SIZE = 1 << 16, MAX_NAME = 2048 };

typedef struct {
    FUNCTIONS(DECLARE)
} Libarchive;

static bool load(Libarchive *library) {
    void *handle = dlopen("libarchive.so.13", RTLD_LAZY);
    if (!handle)
        return false;
    bool found = true;
    FUNCTIONS(LOAD)
    return found;
}

static bool leaves_folder(Arena *arena, const char *name) {
    return *name == '/' || strstr(str_format(arena, "/%s/", name), "/../");
}

static const char *problem_of(const Libarchive *library, struct archive *reader) {
    const char *problem = library->error_string(reader);
    return problem ? problem : "it is damaged";
}

static bool extract(Arena *arena, const Libarchive *library, struct archive *reader,
                    struct archive_entry *entry, const char *folder, Error *err) {
    const char *name = library->entry_pathname(entry), *original = library->entry_hardlink(entry);
    mode_t type = library->entry_filetype(entry);
    if (!name)
        return error_set(err, STATUS_FAILED, "%s", problem_of(library, reader));
    name = str_copy(arena, name);
    if (strlen(name) > MAX_NAME)
        return error_set(err, STATUS_FAILED, "'%.60s...' is longer than %d bytes", name, MAX_NAME);
    if (leaves_folder(arena, name))
        return error_set(err, STATUS_FAILED, "'%s' would be written outside its folder", name);
    if (original && leaves_folder(arena, original))
        return error_set(err, STATUS_FAILED, "'%s' is a hard link to '%s', outside its folder",
                         name, original);
    if (!original && type != AE_IFREG && type != AE_IFDIR && type != AE_IFLNK)
        return error_set(err, STATUS_FAILED, "'%s' is no file, folder or link", name);
    const char *path = path_clean(arena, path_join(arena, folder, name));
    if (str_eq(path, folder))
        return type == AE_IFDIR || error_set(err, STATUS_FAILED, "a member has no name");
    library->entry_copy_pathname(entry, path);
    if (original) {
        original = path_clean(arena, path_join(arena, folder, original));
        /* GNU tar stores a file that it was given twice as a link to itself. */
        if (str_eq(original, path))
            return true;
        library->entry_copy_hardlink(entry, original);
        /* Older versions write a hard link's data through the symbolic link that it may name. */
        library->entry_set_size(entry, 0);
    }
    bool is_program = library->entry_perm(entry) & S_IXUSR;
    library->entry_set_perm(entry, type == AE_IFDIR || is_program ? 0777 : 0666);
    return library->read_extract(reader, entry, ARCHIVE_EXTRACT_SECURE_SYMLINKS) == ARCHIVE_OK ||
           error_set(err, STATUS_FAILED, "'%s': %s", name, problem_of(library, reader));
}

static bool extract_all(const Libarchive *library, struct archive *reader, const char *folder,
                        Error *err) {
    for (bool ok = true; ok;) {
        struct archive_entry *entry;
        int status = library->read_next_header(reader, &entry);
        if (status == ARCHIVE_EOF)
            return true;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return error_set(err, STATUS_FAILED, "%s", problem_of(library, reader));
        Arena *arena = arena_new();
        ok = extract(arena, library, reader, entry, folder, err);
        arena_free(arena);
    }
    return false;
}

bool unpack(const char *archive, const char *folder, Error *err) {
    Libarchive library;
    if (!load(&library))
        return error_set(err, STATUS_FAILED,
                         "cannot load libarchive.so.13; install libarchive 3.3.3 or later, which "
                         "Debian calls libarchive13");
    /* libarchive converts names to the locale's encoding, and ours is ASCII. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    struct archive *reader = library.read_new();
    library.read_support_filter_gzip(reader);
    library.read_support_filter_bzip2(reader);
    library.read_support_filter_xz(reader);
    library.read_support_filter_zstd(reader);
    library.read_support_format_tar(reader);
    library.read_support_format_zip(reader);
    bool ok = library.read_open_filename(reader, archive, BLOCK_SIZE) == ARCHIVE_OK
                  ? extract_all(&library, reader, folder, err)
                  : error_set(err, STATUS_FAILED, "it is no whole tar or zip archive (%s)",
                              problem_of(&library, reader));
    library.read_free(reader);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return ok;
}
