#include "drivers/ptx.h"

#include "os/file.h"

Strs ptx_sources(Arena *kept, const Stage *stage) {
    Arena *arena = arena_new();
    Strs paths = {0};
    Bytes ptx = {0};
    file_read(arena, stage_file(stage->inputs, FILE_PLAIN)->path, &ptx, NULL);
    for (Bytes line; bytes_next_line(&ptx, &line);) {
        const char *open = memchr(line.data, '"', line.len);
        if (open && str_starts(line.data + strspn(line.data, " \t"), ".file"))
            VEC_PUSH(kept, &paths, arena_copy(kept, open + 1, strcspn(open + 1, "\"\n")));
    }
    arena_free(arena);
    return paths;
}
