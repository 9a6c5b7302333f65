#include "os/preload.h"

#include "os/file.h"
#include "os/process.h"
#include "os/scratch.h"
#include "preload/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name "_first, " #name "_past\n"                                             \
            ".hidden " #name "_first, " #name "_past\n" #name                                      \
            "_first: .incbin \"obj/preload-" #name ".so\"\n" #name "_past:\n"                      \
            ".popsection");                                                                        \
    extern const char name##_first[], name##_past[]

EMBED(front_end);
EMBED(preprocessor);
EMBED(intercept);

static Bytes content_of(Library library) {
    static const char *const BOUNDS[LIBRARIES][2] = {{front_end_first, front_end_past},
                                                     {preprocessor_first, preprocessor_past},
                                                     {intercept_first, intercept_past}};
    return (Bytes){BOUNDS[library][0], (size_t)(BOUNDS[library][1] - BOUNDS[library][0])};
}

static bool can_load(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library)
        dlclose(library);
    return library;
}

/* The path goes through our own process, so a wrapper that closes descriptors does no harm. Our
 * children may follow it only if we are dumpable. */
static bool publish(Bytes content, char *path, size_t size) {
    char id[16] = "";
    if (prctl(PR_GET_DUMPABLE) != 1 || readlink(PRELOAD_FOLDER "self", id, sizeof id - 1) < 0)
        return false;
    int fd = memfd_create("cubuild-preload", MFD_CLOEXEC);
    snprintf(path, size, PRELOAD_FOLDER "%s/fd/%d", id, fd);
    bool ok =
        fd >= 0 && write(fd, content.data, content.len) == (ssize_t)content.len && can_load(path);
    if (!ok && fd >= 0)
        close(fd);
    return ok;
}

const char *preload_library(Library library) {
    static char paths[LIBRARIES][64];
    static bool is_loadable[LIBRARIES];
    if (!*paths[library])
        is_loadable[library] = publish(content_of(library), paths[library], sizeof *paths);
    return is_loadable[library] ? paths[library] : NULL;
}

const char *preload_library_file(Arena *arena, Library library) {
    const char *folder = scratch_user_folder(arena);
    if (!folder || *folder != '/' || strpbrk(folder, " :$"))
        return NULL;
    const char *path =
        str_format(arena, "%s/preload-%s.so", folder, digest_hex(arena, preload_digest(library)));
    return file_update(path, content_of(library), NULL) && can_load(path) ? path : NULL;
}

Digest preload_digest(Library library) {
    return digest_of(content_of(library));
}

bool preload_can_enter(const char *program) {
    int fd = open(program, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    Elf64_Ehdr file;
    Elf64_Phdr segment = {0};
    bool is_elf = pread(fd, &file, sizeof file, 0) == sizeof file &&
                  memcmp(file.e_ident, ELFMAG, SELFMAG) == 0;
    for (size_t i = 0; is_elf && i < file.e_phnum && segment.p_type != PT_INTERP; i++)
        is_elf = pread(fd, &segment, sizeof segment, (off_t)(file.e_phoff + i * sizeof segment)) ==
                 sizeof segment;
    close(fd);
    return is_elf && segment.p_type == PT_INTERP;
}

Strs preload_line_buffering(Arena *arena, const char *path) {
    const char *library = preload_library(LIBRARY_FOR_FRONT_END);
    Strs variables = {0};
    if (!library)
        return variables;
    const char *others = env_get("LD_PRELOAD");
    VEC_PUSH(
        arena, &variables,
        str_format(arena, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", library));
    VEC_PUSH(arena, &variables, str_format(arena, LINE_BUFFERED_VARIABLE "=%s", path));
    return variables;
}
