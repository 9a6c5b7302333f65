#include "os/preload.h"

#include "os/process.h"
#include "preload/library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        "preload_start: .incbin \"obj/preload.so\"\n"
        "preload_end:\n"
        ".popsection");
extern const char preload_start[], preload_end[];

/* The path goes through our own process, so a wrapper that closes descriptors does no harm. */
static bool publish(char *path, size_t size) {
    int fd = memfd_create("cubuild-preload", MFD_CLOEXEC);
    ssize_t len = preload_end - preload_start;
    snprintf(path, size, "/proc/%d/fd/%d", (int)getpid(), fd);
    void *library = fd >= 0 && write(fd, preload_start, (size_t)len) == len
                        ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
                        : NULL;
    if (library)
        dlclose(library);
    else if (fd >= 0)
        close(fd);
    return library;
}

Strs preload_line_buffering(Arena *arena, const char *path) {
    static char library[64];
    static bool is_loadable;
    if (!*library)
        is_loadable = publish(library, sizeof library);
    Strs variables = {0};
    if (!is_loadable)
        return variables;
    const char *others = env_get("LD_PRELOAD");
    VEC_PUSH(
        arena, &variables,
        str_format(arena, "LD_PRELOAD=%s%s%s", others ? others : "", others ? ":" : "", library));
    VEC_PUSH(arena, &variables, str_format(arena, LINE_BUFFERED_VARIABLE "=%s", path));
    return variables;
}
