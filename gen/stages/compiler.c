#include "stages/compiler.h"

#include "base/path.h"
#include "os/file.h"
#include "os/process.h"

#include <stdio.h>

static void add_program(Arena *arena, Compiler *compiler, const char *name, const char *search) {
    const char *path = file_find_program(arena, name, search);
    if (path)
        VEC_PUSH(arena, &compiler->programs, path);
}

static void read_answer(Arena *arena, Compiler *compiler, const char *answer, const char *search) {
    Strs lines = str_split(arena, answer, "\n");
    bool listing = false;
    VEC_EACH (item, lines) {
        const char *line = *item, *missing = str_after(line, "ignoring nonexistent directory \"");
        if (missing && *missing) {
            VEC_PUSH(arena, &compiler->missing_dirs,
                     arena_copy(arena, missing, strlen(missing) - 1));
        } else if (str_ends(line, " search starts here:")) {
            listing = true;
            compiler->first_angle = compiler->dirs.len;
        } else if (str_eq(line, "End of search list.")) {
            compiler->answered = true;
            return;
        } else if (listing) {
            VEC_PUSH(arena, &compiler->dirs, line + 1);
        } else if (*line == ' ' && (strstr(line, " -E ") || strstr(line, " -cc1 "))) {
            /* The command that the driver runs; clang quotes its name. */
            const char *name = line + 1 + (line[1] == '"');
            size_t len = line[1] == '"' ? strcspn(name, "\"") : strcspn(name, " ");
            add_program(arena, compiler, arena_copy(arena, name, len), search);
        }
    }
}

static Compiler *ask(Arena *arena, const char *program, Strs flags, Strs env) {
    Compiler *compiler = ARENA_NEW(arena, Compiler);
    const char *search = NULL;
    Command command = {0};
    VEC_EACH (entry, env)
        if (str_starts(*entry, "PATH="))
            search = *entry + strlen("PATH=");
    VEC_PUSH(arena, &command.env, "LC_ALL=C");
    strs_append(arena, &command.env, env);
    VEC_PUSH(arena, &command.argv, program);
    strs_append(arena, &command.argv, flags);
    VEC_PUSH(arena, &command.argv, "-print-prog-name=as");
    Strs assembler = str_split(arena, process_run(arena, &command).out.data, "\n");
    command.argv.len--;
    strs_append(arena, &command.argv, str_split(arena, "-E -v -o /dev/null /dev/null", " "));
    Outcome outcome = process_run(arena, &command);

    add_program(arena, compiler, str_copy(arena, program), search);
    if (assembler.len == 1)
        add_program(arena, compiler, assembler.items[0], search);
    if (outcome.status == 0)
        read_answer(arena, compiler, outcome.err.data, search);
    return compiler;
}

const Compiler *compiler_ask(Arena *arena, Map *known, const char *program, Strs flags, Strs env) {
    Digest key = digest_of(bytes_of(program));
    digest_add_strs(&key, flags);
    MapEntry *entry = map_put(arena, known, digest_hex(arena, key), NULL);
    const Compiler *compiler = entry->pointer;
    /* A generator may have made one of the missing folders since. */
    for (size_t i = 0; compiler && i < compiler->missing_dirs.len; i++)
        if (file_exists(compiler->missing_dirs.items[i]))
            compiler = NULL;
    if (!compiler)
        entry->pointer = ask(arena, program, flags, env);
    return entry->pointer;
}

static bool is_wrapper(Arena *arena, const char *program) {
    const char *real = file_real_path(arena, program), *name = real ? path_base(real) : "";
    FILE *file = fopen(program, "re");
    bool script = file && fgetc(file) == '#';
    if (file)
        fclose(file);
    return script || !(strstr(name, "gcc") || strstr(name, "g++") || strstr(name, "clang"));
}

Digest compiler_unwrap(Arena *arena, Map *known, const char *program, const char *cwd) {
    Digest *digest = map_get(known, program);
    if (digest)
        return *digest;
    digest = ARENA_NEW(arena, Digest);
    map_put(arena, known, str_copy(arena, program), NULL)->pointer = digest;
    if (is_wrapper(arena, program)) {
        const char *argv[] = {program, "-###", "-S", "-xc++", "/dev/null", "-o", "/dev/null"};
        Outcome outcome =
            process_run(arena, &(Command){{argv, COUNT(argv), 0}, .one_stream = true});
        Strs lines = str_split(arena, str_replace(arena, outcome.out.data, cwd, "."), "\n");
        VEC_EACH (line, lines)
            if (**line == ' ')
                digest_add_str(digest, *line);
    }
    return *digest;
}
