#include "drivers/host/compiler.h"

#include "base/path.h"
#include "deps/lookups.h"
#include "os/file.h"
#include "os/process.h"

#include <stdlib.h>

/* With a depfile of its own, in case a response file among the flags names one. */
#define SEARCH_LIST "-E -v -MD -MF /dev/null -o /dev/null /dev/null"
#define NO_FOLDER ": not a directory"

const DryRunStyle HOST_DRY_RUN = {"gcc g++ clang", "-### -S -xc++ /dev/null -o /dev/null", " "};

static void add_program(Arena *arena, Compiler *compiler, const char *name, const char *search) {
    const char *path = file_find_program(arena, name, search);
    if (path)
        VEC_PUSH(arena, &compiler->programs, path);
}

static const char *without_end(Arena *arena, const char *text, const char *end) {
    return arena_copy(arena, text, strlen(text) - strlen(end));
}

static void read_answer(Arena *arena, Compiler *compiler, const char *answer, const char *search) {
    Strs lines = str_split(arena, answer, "\n");
    bool listing = false;
    VEC_EACH (item, lines) {
        const char *line = *item, *missing = str_after(line, "ignoring nonexistent directory \"");
        const char *duplicate = str_after(line, "ignoring duplicate directory \"");
        const char *warning = strstr(line, ": warning: ");
        const char *version = *line == ' ' ? NULL : strstr(line, " version ");
        if (version && !compiler->version) {
            compiler->version = (int)strtol(version + strlen(" version "), NULL, 10);
        } else if (missing && *missing) {
            VEC_PUSH(arena, &compiler->folders.missing_dirs, without_end(arena, missing, "\""));
        } else if (duplicate && *duplicate) {
            VEC_PUSH(arena, &compiler->folders.duplicate_dirs, without_end(arena, duplicate, "\""));
        } else if (warning && str_ends(warning + strlen(": warning: "), NO_FOLDER)) {
            VEC_PUSH(arena, &compiler->folders.missing_dirs,
                     without_end(arena, warning + strlen(": warning: "), NO_FOLDER));
        } else if (str_ends(line, " search starts here:")) {
            listing = true;
            compiler->folders.first_angle = compiler->folders.dirs.len;
        } else if (str_eq(line, "End of search list.")) {
            compiler->answered = !strstr(answer, " (headermap)\n");
            return;
        } else if (listing) {
            VEC_PUSH(arena, &compiler->folders.dirs, line + 1);
        } else if (*line == ' ' && (strstr(line, " -E ") || strstr(line, " -cc1 "))) {
            /* The command that the driver runs; clang quotes its name. */
            const char *name = line + 1 + (line[1] == '"');
            size_t len = line[1] == '"' ? strcspn(name, "\"") : strcspn(name, " ");
            name = arena_copy(arena, name, len);
            compiler->is_gcc = str_among(path_base(name), "cc1 cc1plus");
            add_program(arena, compiler, name, search);
        }
    }
}

/* What follows `start` on each line that has it. */
static Strs values_after(Arena *arena, const char *answer, const char *start) {
    Strs lines = str_split(arena, answer, "\n"), values = {0};
    VEC_EACH (line, lines)
        if (str_starts(*line, start))
            VEC_PUSH(arena, &values, *line + strlen(start));
    return values;
}

/* A word that starts with $ is only for links. */
static void judge_configuration(Arena *arena, Compiler *compiler, const char *path) {
    Bytes text = bytes_of("");
    file_read(arena, path, &text, NULL);
    Strs lines = str_split(arena, text.data, "\r\n"), argv = {0};
    VEC_PUSH(arena, &argv, "clang");
    VEC_EACH (line, lines) {
        Strs words = str_split(arena, *line, " \t");
        for (size_t i = 0; i < words.len && *words.items[0] != '#'; i++)
            if (*words.items[i] != '$')
                VEC_PUSH(arena, &argv, words.items[i]);
    }
    strs_append(arena, &argv, str_split(arena, "-c a.c -o a.o", " "));
    HostFlags flags;
    compiler->has_hidden_inputs |=
        args_of_host(arena, &(Paths){0}, argv, &flags).declined || flags.native_cpu;
    compiler->keeps_lines |= flags.keeps_lines;
}

/* The files of options that the compiler finds by itself, and where clang would find more. */
static void read_configuration(Arena *arena, Compiler *compiler, const char *answer) {
    Strs files = values_after(arena, answer, "Configuration file: ");
    VEC_EACH (file, files)
        judge_configuration(arena, compiler, *file);
    strs_append(arena, &compiler->programs, files);
    strs_append(arena, &compiler->programs, values_after(arena, answer, "Reading specs from "));
    Strs folder = values_after(arena, answer, "InstalledDir: "),
         target = values_after(arena, answer, "Target: ");
    Strs names = str_split(arena, "clang clang++ TARGET TARGET-clang TARGET-clang++", " ");
    for (size_t i = 0; folder.len && target.len && i < names.len; i++)
        VEC_PUSH(arena, &compiler->folders.missing_dirs,
                 str_format(arena, "%s/%s.cfg", folder.items[0],
                            str_replace(arena, names.items[i], "TARGET", target.items[0])));
}

/* gcc may list the folders of a system root by their real paths, so we must see if it moves. */
static void add_sysroot(Arena *arena, Compiler *compiler, Strs flags) {
    for (size_t i = 0; i < flags.len; i++) {
        const char *root = i && str_among(flags.items[i - 1], "--sysroot -isysroot")
                               ? flags.items[i]
                               : str_after(flags.items[i], "--sysroot=");
        root = root ? root : str_after(flags.items[i], "-isysroot");
        const char *real = root ? file_real_path(arena, root) : NULL;
        if (!real)
            continue;
        VEC_PUSH(arena, &compiler->folders.duplicate_dirs, real);
        VEC_PUSH(arena, &compiler->folders.duplicate_dirs, str_copy(arena, root));
    }
}

static Digest identify_folders(const SearchFolders *given) {
    Digest folders = {0};
    const Strs lists[] = {given->dirs, given->missing_dirs, given->duplicate_dirs};
    for (size_t i = 0; i < COUNT(lists); i++) {
        VEC_EACH (path, lists[i]) {
            FileInfo info = file_info(*path);
            digest_add_number(&folders, info.device);
            digest_add_number(&folders, info.inode);
        }
    }
    return folders;
}

/* A generator may have made or replaced one of the folders since the compiler answered. */
static bool answer_holds(const Compiler *compiler) {
    VEC_EACH (path, compiler->folders.missing_dirs)
        if (file_info(*path).is_folder)
            return false;
    return digest_eq(compiler->folders_then, identify_folders(&compiler->folders));
}

static Compiler *take_answers(Arena *arena, const char *program, Strs flags, Strs env,
                              Outcome assembler, Outcome search_list) {
    Compiler *compiler = ARENA_NEW(arena, Compiler);
    const char *search = NULL;
    VEC_EACH (entry, env)
        if (str_starts(*entry, "PATH="))
            search = *entry + strlen("PATH=");
    add_program(arena, compiler, str_copy(arena, program), search);
    Strs names = str_split(arena, assembler.out.data, "\n");
    if (names.len == 1)
        add_program(arena, compiler, names.items[0], search);
    if (search_list.status == 0) {
        read_answer(arena, compiler, search_list.err.data, search);
        read_configuration(arena, compiler, search_list.err.data);
    }
    add_sysroot(arena, compiler, flags);
    compiler->folders_then = identify_folders(&compiler->folders);
    return compiler;
}

Questions compiler_ask(Request *request, const char *program, const HostFlags *flags, Strs env,
                       Outcomes answers, const Compiler **compiler) {
    static const char *const QUESTIONS[] = {"-print-prog-name=as", SEARCH_LIST};
    Arena *arena = request->arena;
    Site *site = request->site;
    const char *source = request->invocation.source;
    Strs argv = {0};
    VEC_PUSH(arena, &argv, program);
    strs_append(arena, &argv, flags->search_flags);
    if (!strs_contain(argv, "-x"))
        VEC_PUSH(arena, &argv,
                 source && str_ends(source, ".c") && !strstr(path_base(program), "++") ? "-xc"
                                                                                       : "-xc++");
    Questions questions = {0};
    digest_add_strs(&questions.topic, argv);

    const char *topic = digest_hex(arena, questions.topic);
    bool is_answered = answers.len == COUNT(QUESTIONS);
    if (is_answered)
        map_put(site->arena, &site->compilers, str_copy(site->arena, topic), NULL)->pointer =
            take_answers(site->arena, program, flags->search_flags, env, answers.items[0],
                         answers.items[1]);
    *compiler = map_get(&site->compilers, topic);
    if (is_answered || (*compiler && answer_holds(*compiler)))
        return questions;
    Command command = {.argv = argv};
    strs_append(arena, &command.argv, str_split(arena, QUESTIONS[answers.len], " "));
    VEC_PUSH(arena, &command.env, "LC_ALL=C");
    strs_append(arena, &command.env, env);
    VEC_PUSH(arena, &questions.commands, command);
    return questions;
}

static const char *why_untraceable(const Compiler *compiler) {
    if (!compiler->answered)
        return "the host compiler does not say where it looks for headers";
    return compiler->has_hidden_inputs
               ? "clang's configuration file has an option with hidden inputs"
               : NULL;
}

const char *compiler_why_declined(const Request *request, const Compiler *compiler,
                                  bool needs_trace) {
    /* A wrapper may close the descriptors that fixed names stand for, and the compiler would then
     * look past their folders. */
    VEC_EACH (path, compiler->folders.missing_dirs)
        if (fixed_folders_hold(request->site->paths.fixed, *path) && file_info(*path).is_folder)
            return "the host compiler cannot reach a folder by its fixed name";
    return needs_trace ? why_untraceable(compiler) : NULL;
}

Strs compiler_name_options(const Request *request, const Compiler *compiler) {
    bool knows_them = compiler && compiler->version >= (compiler->is_gcc ? 8 : 10);
    return knows_them ? fixed_folders_options(request->site->paths.fixed, request->arena)
                      : (Strs){0};
}

Strs compiler_begin_command(const Request *request, const Compiler *compiler, const char *program,
                            const HostFlags *flags) {
    Arena *arena = request->arena;
    Strs argv = {0};
    VEC_PUSH(arena, &argv, program);
    if (flags->lto && request->seed)
        VEC_PUSH(arena, &argv, str_format(arena, "-frandom-seed=%u", request->seed));
    strs_append(arena, &argv, compiler_name_options(request, compiler));
    return argv;
}

void compiler_trace(Trace *trace, Preprocessing run) {
    const Compiler *compiler = run.compiler;
    if (run.source)
        trace_content(trace, run.source, LISTED_ALWAYS);
    VEC_EACH (header, run.headers)
        trace_content(trace, header->path, header->listed);
    lookups_trace(trace, (Preprocessor){&compiler->folders, run.flags->definitions,
                                        run.flags->forced_includes,
                                        run.keeps_names || !compiler->is_gcc, run.may_precompiled});
    VEC_EACH (program, compiler->programs)
        trace_content(trace, *program, LISTED_NEVER);
    if (why_untraceable(compiler))
        trace->untraceable = why_untraceable(compiler);
    else if (!answer_holds(compiler))
        trace->untraceable = "an include folder came or went during the compile";
}

Inputs compiler_read_depfile(Trace *trace, const char *path, DepfileStyle style) {
    Bytes text = {0};
    if (!file_read(trace->arena, path, &text, NULL))
        trace->untraceable = "it wrote no depfile";
    Strs paths = depfile_parse(trace->arena, text, style);
    Inputs headers = {0};
    VEC_EACH (read, paths)
        VEC_PUSH(trace->arena, &headers, (Input){*read, .listed = LISTED_ALWAYS});
    return headers;
}
