#include "drivers/steering.h"

#include "base/path.h"
#include "os/process.h"

void steering_add_variables(Digest *key, const char *names) {
    Arena *arena = arena_new();
    Strs list = str_split(arena, names, " ");
    VEC_EACH (name, list) {
        if (!env_get(*name))
            continue;
        digest_add_str(key, *name);
        digest_add_str(key, env_get(*name));
    }
    arena_free(arena);
}

void steering_add_program(Site *site, Digest *key, const char *name, const char *search) {
    Arena *arena = arena_new();
    const char *path = file_find_program(arena, name, search);
    const char *real = path ? file_real_path(arena, path) : NULL;
    digest_add_str(key, real ? fixed_folders_rename(site->paths.fixed, arena, real) : "");
    arena_free(arena);
}

void steering_add_processor(Arena *arena, Digest *key) {
    Bytes info = {0};
    file_read(arena, "/proc/cpuinfo", &info, NULL);
    for (Bytes line; bytes_next_line(&info, &line) && line.len > 1;)
        if (str_among(line.data, "vendor_id* model* flags* Features* CPU* cache*"))
            digest_add(key, digest_of(line));
}

static bool is_wrapper(Arena *arena, const char *program, const char *own_names) {
    const char *real = file_real_path(arena, program), *name = real ? path_base(real) : "";
    Strs names = str_split(arena, own_names, " ");
    VEC_EACH (own, names)
        if (strstr(name, *own))
            return file_is_script(program);
    return true;
}

static void add_command(Arena *arena, Digest *digest, const char *line) {
    /* nvcc's variables hold all of PATH, and gcc gives its linker a temporary file. */
    if (line[strcspn(line, "= ")] == '=')
        return;
    Strs words = str_split(arena, line, " ");
    VEC_EACH (word, words)
        if (!strstr(*word, "-fresolution="))
            digest_add_str(digest, *word);
}

static Digest ask_wrapper(Site *site, const DryRunStyle *style, const char *program,
                          const char *flag) {
    Arena *arena = site->arena;
    Command command = {.one_stream = true};
    VEC_PUSH(arena, &command.argv, program);
    strs_append(arena, &command.argv, str_split(arena, style->flags, " "));
    if (flag)
        VEC_PUSH(arena, &command.argv, flag);
    /* nvcc pastes this folder's name into a shell line. */
    VEC_PUSH(arena, &command.env, "TMPDIR=/tmp");
    const char *answer = process_run(arena, &command).out.data;
    Strs lines = str_split(arena, str_replace(arena, answer, site->paths.cwd, "."), "\n");
    Digest commands = {0};
    VEC_EACH (line, lines)
        if (str_starts(*line, style->mark))
            add_command(arena, &commands, *line + strlen(style->mark));
    return commands;
}

void steering_add_wrapper(Site *site, Digest *key, const DryRunStyle *style, const char *program,
                          const char *flag) {
    Arena *arena = site->arena;
    const char *subject = str_format(arena, "%s\n%s\n%s", style->flags, program, flag ? flag : "");
    MapEntry *entry = map_put(arena, &site->compilers, subject, NULL);
    if (!entry->pointer) {
        Digest commands = is_wrapper(arena, program, style->own_names)
                              ? ask_wrapper(site, style, program, flag)
                              : (Digest){0};
        entry->pointer = arena_copy(arena, &commands, sizeof commands);
    }
    const Digest *commands = entry->pointer;
    if (digest_is_set(*commands))
        digest_add(key, *commands);
}
