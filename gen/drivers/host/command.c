#include "drivers/host/command.h"

#include "base/path.h"
#include "drivers/host/response_files.h"
#include "os/file.h"
#include "os/process.h"

#include <stdlib.h>
#include <unistd.h>

static const char QUESTIONS[] = "--version --help* -help --target-help -### -print-* --print-* "
                                "-dumpversion -dumpfullversion -dumpmachine -dumpspecs -cc1*";
static const char LINKER_FLAGS[] = "-l* -L* -Wl,* -Xlinker -z -u -T";
/* gcc takes most other --NAME for -fNAME, which would get past our lists. */
static const char LONG_FLAGS[] =
    "--sysroot* --target=* --gcc-* --param* --std=* --include --include=* --imacros* "
    "--define-macro=* --machine-* --no-undefined --pedantic* --rtlib=* --stdlib=* --unwindlib=* "
    "--no-default-config";
/* Under these clang records its command, or its output's name. */
static const char RECORDING_FLAGS[] = "-gcodeview* -grecord-* -frecord-*";
/* These make the compiler write more than its command says, or compile twice. */
static const char *const VARIABLES[] = {
    "DEPENDENCIES_OUTPUT",  "SUNPRO_DEPENDENCIES", "GCC_COMPARE_DEBUG",
    "CC_PRINT_OPTIONS",     "CC_PRINT_HEADERS",    "CC_LOG_DIAGNOSTICS",
    "CCC_OVERRIDE_OPTIONS", "CC_PRINT_PROC_STAT",  "GCC_EXTRA_DIAGNOSTIC_OUTPUT"};

/* Where several are given, the compilers take the last of this list. */
typedef enum { MODE_LINK, MODE_OBJECT, MODE_ASSEMBLY, MODE_PREPROCESS } Mode;

typedef struct {
    size_t place;         /* among the words */
    const char *language; /* of the -x before it, or NULL */
} Operand;

/* The words of a command, sorted by what they are for. */
typedef struct {
    Arena *arena;
    Strs words;
    bool is_clang;
    Mode mode;
    VEC(Operand) inputs;
    Strs flags; /* all that no other field stands for */
    const char *output, *language;
    enum { COLOURS_AUTO, COLOURS_ALWAYS, COLOURS_NEVER } colours;
    bool is_question;

    bool only_lists, wants_depfile;
    bool is_for_preprocessor; /* the depfile was asked for through -Wp */
    DepfileRequest depfile;
    Strs targets;
    const char *fault; /* why it cannot be cached, or NULL */
} Sorted;

static bool is_source(const Sorted *sorted, Operand input) {
    return input.language ? str_among(input.language, "c c++")
                          : str_among(path_extension(sorted->words.items[input.place]),
                                      ".c .cc .cp .cxx .cpp .CPP .c++ .C");
}

static bool is_cuda(const Sorted *sorted, Operand input) {
    return sorted->is_clang && host_input_is_cuda(sorted->words.items[input.place], input.language);
}

/* Any other input goes to the linker. */
static bool is_compiled(const Sorted *sorted, Operand input) {
    return input.language || is_source(sorted, input) ||
           str_among(path_extension(sorted->words.items[input.place]),
                     ".i .ii .s .S .sx .h .hh .hpp .hxx .H .m .mm .cu .hip .cppm .ixx .ll .bc .f "
                     ".F .f90 .F90");
}

static void ask_for_depfile(Sorted *sorted, const char *option, bool *kind) {
    if (sorted->only_lists || sorted->wants_depfile)
        sorted->fault = "several requests for a depfile";
    *kind = true;
    sorted->depfile.skip_system = str_starts(option, "-MM");
}

static void take_depfile_value(Sorted *sorted, char letter, const char *value) {
    if (letter == 'F' && sorted->depfile.path)
        sorted->fault = "several requests for a depfile";
    if (letter == 'F')
        sorted->depfile.path = value;
    else
        VEC_PUSH(sorted->arena, &sorted->targets,
                 letter == 'Q' ? depfile_escape(sorted->arena, value) : value);
}

/* conda's Python adds -B for a folder that holds only a linker, which no compile looks for. */
static bool holds_only_linker(Arena *arena, const char *folder) {
    Strs names = folder_list(arena, folder);
    VEC_EACH (name, names)
        if (!str_among(*name, "ld README"))
            return false;
    return names.len;
}

/* Returns whether the option is dealt with. */
static bool take_option(Sorted *sorted, const char *name, const char *value) {
    if (str_eq(name, "-o")) {
        if (sorted->output)
            sorted->fault = "-o was given twice";
        sorted->output = value;
    } else if (str_eq(name, "-x")) {
        sorted->language = str_eq(value, "none") ? NULL : value;
    } else if (str_among(name, "-MF -MT -MQ")) {
        take_depfile_value(sorted, name[2], value);
    } else {
        return str_eq(name, "-B") && holds_only_linker(sorted->arena, value);
    }
    return true;
}

/* Returns whether the word is dealt with. */
static bool take_switch(Sorted *sorted, const char *word) {
    Mode mode = str_among(word, "-c --compile")      ? MODE_OBJECT
                : str_among(word, "-S --assemble")   ? MODE_ASSEMBLY
                : str_among(word, "-E --preprocess") ? MODE_PREPROCESS
                                                     : MODE_LINK;
    sorted->is_question |= str_among(word, QUESTIONS);
    if (mode) {
        sorted->mode = mode > sorted->mode ? mode : sorted->mode;
    } else if (str_among(word, "-M -MM")) {
        ask_for_depfile(sorted, word, &sorted->only_lists);
    } else if (str_among(word, "-MD -MMD")) {
        ask_for_depfile(sorted, word, &sorted->wants_depfile);
    } else if (str_among(word, "-Wp,-MD,* -Wp,-MMD,*") && !strchr(strchr(word + 4, ',') + 1, ',')) {
        ask_for_depfile(sorted, word + 4, &sorted->wants_depfile);
        take_depfile_value(sorted, 'F', strchr(word + 4, ',') + 1);
        sorted->is_for_preprocessor = true;
    } else if (str_eq(word, "-MP")) {
        sorted->depfile.phony = true;
    } else if (str_among(word, "-fdiagnostics-color -fdiagnostics-color=always") ||
               (sorted->is_clang && str_eq(word, "-fcolor-diagnostics"))) {
        sorted->colours = COLOURS_ALWAYS;
    } else if (str_among(word, "-fno-diagnostics-color -fdiagnostics-color=never") ||
               (sorted->is_clang && str_eq(word, "-fno-color-diagnostics"))) {
        sorted->colours = COLOURS_NEVER;
    } else if (str_eq(word, "-fdiagnostics-color=auto")) {
        sorted->colours = COLOURS_AUTO;
    } else {
        return false;
    }
    return true;
}

/* The option that a word such as -ofile starts with, or NULL. */
static const char *joined_option(const char *word) {
    static const char *const NAMES[] = {"-o", "-x", "-MF", "-MT", "-MQ", "-B"};
    for (size_t i = 0; i < COUNT(NAMES) && !str_starts(word, "-obj"); i++)
        if (str_starts(word, NAMES[i]))
            return NAMES[i];
    return NULL;
}

/* Returns how many words it took. */
static size_t take_words(Sorted *sorted, size_t at) {
    Strs words = sorted->words;
    const char *word = words.items[at], *name = joined_option(word);
    if (!strchr("-@", *word) || str_eq(word, "-")) {
        VEC_PUSH(sorted->arena, &sorted->inputs, (Operand){at, sorted->language});
        return 1;
    }
    size_t count = host_flag_takes_value(word) ? 2 : 1;
    if (at + count > words.len) {
        sorted->fault = "an option lacks its value";
        return 1;
    }
    bool is_taken = count == 2 ? take_option(sorted, word, words.items[at + 1])
                    : name     ? take_option(sorted, name, word + strlen(name))
                               : take_switch(sorted, word);
    /* The colours that we add would move the places at which lines are wrapped. */
    if (!is_taken &&
        ((str_starts(word, "--") && !str_among(word, LONG_FLAGS) && !host_flag_is_for_cuda(word)) ||
         (sorted->is_clang && str_among(word, RECORDING_FLAGS)) ||
         (str_starts(word, "-fmessage-length=") && !str_ends(word, "=0"))))
        sorted->fault = str_format(sorted->arena, "the host compiler's option %.*s",
                                   (int)strcspn(word, "="), word);
    if (!is_taken)
        strs_append(sorted->arena, &sorted->flags, (Strs){words.items + at, count, 0});
    return count;
}

static Sorted sort_words(Arena *arena, Strs argv) {
    const char *real = file_real_path(arena, argv.items[0]);
    Sorted sorted = {arena, response_files_expand(arena, argv),
                     .is_clang = real && strstr(path_base(real), "clang")};
    for (size_t at = 1; at < sorted.words.len;)
        at += take_words(&sorted, at);
    return sorted;
}

/* A source on standard input cannot be read a second time, as it would be after a lack of memory.
 */
static bool compiles(const Sorted *sorted) {
    bool has_source = false;
    VEC_EACH (input, sorted->inputs) {
        if (str_eq(sorted->words.items[input->place], "-"))
            return false;
        has_source |= is_compiled(sorted, *input);
    }
    VEC_EACH (flag, sorted->flags)
        has_source |= **flag == '@';
    return has_source && !sorted->is_question && sorted->mode != MODE_PREPROCESS;
}

static const char *why_declined(const Sorted *sorted) {
    if (sorted->is_question)
        return "a question to the compiler";
    VEC_EACH (flag, sorted->flags)
        if (**flag == '@')
            return "a response file that cannot be read with certainty";
    if (!sorted->inputs.len)
        return sorted->mode ? "no input" : "a question to the compiler";
    if (!sorted->only_lists && (sorted->mode == MODE_LINK || sorted->mode == MODE_PREPROCESS))
        return sorted->mode ? "preprocessing only" : "a host link";
    if (sorted->fault)
        return sorted->fault;
    if (sorted->inputs.len > 1)
        return "several inputs";
    bool for_cuda = is_cuda(sorted, sorted->inputs.items[0]);
    if (!for_cuda && !is_source(sorted, sorted->inputs.items[0]))
        return "not a C or C++ source";
    if (for_cuda && sorted->only_lists)
        return "only a depfile for a CUDA source";
    if (!file_info(sorted->words.items[sorted->inputs.items[0].place]).is_regular)
        return "the source is not a file";
    if (sorted->language != sorted->inputs.items[0].language)
        return "-x after the last input";
    for (size_t i = 0; i < COUNT(VARIABLES); i++)
        if (env_get(VARIABLES[i]))
            return str_format(sorted->arena, "%s is set", VARIABLES[i]);
    if (sorted->only_lists)
        return sorted->output && sorted->depfile.path ? "several requests for a depfile" : NULL;
    if (!sorted->wants_depfile &&
        (sorted->depfile.path || sorted->targets.len || sorted->depfile.phony))
        return "depfile options without -MD";
    return NULL;
}

static void name_outputs(const Sorted *sorted, Args *args) {
    Arena *arena = sorted->arena;
    const char *name = path_base(sorted->words.items[sorted->inputs.items[0].place]);
    const char *object = path_with_extension(arena, name, ".o");
    DepfileRequest *depfile = &args->depfile;
    *depfile = sorted->depfile;
    args->output = sorted->output                ? sorted->output
                   : sorted->mode == MODE_OBJECT ? object
                                                 : path_with_extension(arena, name, ".s");
    if (sorted->only_lists) {
        depfile->path = depfile->path ? depfile->path : sorted->output;
        args->output = path_with_extension(arena, name, ".d");
    } else if (sorted->wants_depfile && !depfile->path) {
        depfile->path = path_with_extension(arena, args->output, ".d");
    }
    /* gcc's preprocessor learns of -o only from the driver's own -MD. */
    bool knows_output =
        sorted->output && !sorted->only_lists && (sorted->is_clang || !sorted->is_for_preprocessor);
    const char *target = !knows_output      ? object
                         : sorted->is_clang ? sorted->output
                                            : depfile_plain_name(sorted->output);
    depfile->target = sorted->targets.len ? strs_join(arena, sorted->targets, " ")
                                          : depfile_escape(arena, target);
    if ((!sorted->only_lists && !file_can_be_replaced(arena, args->output)) ||
        (depfile->path && !file_can_be_replaced(arena, depfile->path)))
        args_decline(arena, args, "an output that is not a plain file");
}

static bool wants_colours(const Sorted *sorted) {
    if (!sorted->is_clang && getenv("GCC_COLORS") && !env_get("GCC_COLORS"))
        return false;
    if (sorted->colours != COLOURS_AUTO)
        return sorted->colours == COLOURS_ALWAYS;
    return !(sorted->is_clang && env_get("NO_COLOR")) && env_get("TERM") &&
           !str_eq(env_get("TERM"), "dumb") && isatty(STDERR_FILENO);
}

HostCommand host_command_read(Arena *arena, const Paths *paths, Strs argv) {
    Sorted sorted = sort_words(arena, argv);
    HostCommand command = {
        .args = {why_declined(&sorted), MAKES_HOST_OBJECT, .compiler = argv.items[0]},
        .is_clang = sorted.is_clang,
        .wants_colours = wants_colours(&sorted)};
    if (sorted.inputs.items && !command.args.declined) {
        Operand source = sorted.inputs.items[0];
        Strs plain = {0};
        VEC_PUSH(arena, &plain, argv.items[0]);
        strs_append(arena, &plain, sorted.flags);
        const char *rest[] = {"-x", source.language, "-c", sorted.words.items[source.place],
                              "-o", "output"};
        size_t first = source.language ? 0 : 2;
        strs_append(arena, &plain, (Strs){rest + first, COUNT(rest) - first, 0});
        command.args = args_of_host(arena, paths, plain, &command.flags);
        name_outputs(&sorted, &command.args);
        /* clang then names each file by its architecture. */
        if (!sorted.output && is_cuda(&sorted, source) &&
            (command.args.makes == MAKES_DEVICE_CODE || sorted.mode == MODE_ASSEMBLY))
            args_decline(arena, &command.args, "device code or assembly code without -o");
    }
    if (sorted.only_lists) {
        command.args.makes = MAKES_LIST;
    } else if (sorted.mode == MODE_ASSEMBLY) {
        /* Assembly code has comments that give the line of each asm statement. */
        command.flags.keeps_lines = command.flags.keeps_folder = true;
        VEC_EACH (flag, command.args.flags)
            *flag = str_eq(*flag, "-c") ? "-S" : *flag;
    }
    command.args.compiles = compiles(&sorted);
    return command;
}

bool host_command_has_cuda(Arena *arena, Strs argv) {
    Sorted sorted = sort_words(arena, argv);
    VEC_EACH (input, sorted.inputs)
        if (is_cuda(&sorted, *input))
            return true;
    return false;
}

/* Dividing a command. */

/* The command without its other inputs. For a link, also without what only the link takes. */
static Strs piece_for(const Sorted *sorted, Operand source) {
    Strs argv = {0}, words = sorted->words;
    VEC_PUSH(sorted->arena, &argv, words.items[0]);
    for (size_t at = 1, count; at < words.len; at += count) {
        const char *word = words.items[at];
        count = host_flag_takes_value(word) ? 2 : 1;
        bool is_left_out = *word != '-' ? at != source.place
                                        : !sorted->mode && (str_among(word, LINKER_FLAGS) ||
                                                            str_starts(word, "-o"));
        if (!is_left_out)
            strs_append(sorted->arena, &argv, (Strs){words.items + at, count, 0});
    }
    if (sorted->mode)
        return argv;
    VEC_PUSH(sorted->arena, &argv, "-c");
    if (sorted->is_clang)
        VEC_PUSH(sorted->arena, &argv, "-Qunused-arguments");
    return argv;
}

/* Otherwise an input may be the value of an option, or the compiler may name a second file after
 * the link's output. */
static bool can_divide(const Sorted *sorted) {
    bool links = sorted->mode == MODE_LINK;
    if (!compiles(sorted) || sorted->fault || sorted->only_lists || sorted->language ||
        (links ? sorted->wants_depfile
               : sorted->output || sorted->depfile.path || sorted->inputs.len < 2))
        return false;
    Map stems = {0};
    VEC_EACH (input, sorted->inputs) {
        const char *path = sorted->words.items[input->place];
        const char *stem = path_with_extension(sorted->arena, path_base(path), "");
        if (input->language || !file_info(path).is_regular ||
            (!is_source(sorted, *input) && (!links || is_compiled(sorted, *input))) ||
            (!links && !map_add(sorted->arena, &stems, stem)))
            return false;
    }
    return true;
}

Division host_command_divide(Arena *arena, Strs argv) {
    Sorted sorted = sort_words(arena, argv);
    Division division = {.keeps_going = true};
    if (!can_divide(&sorted))
        return division;
    VEC_EACH (input, sorted.inputs) {
        if (!is_source(&sorted, *input))
            continue;
        Piece piece = {piece_for(&sorted, *input), input->place};
        if (host_command_read(arena, &(Paths){0}, piece.argv).args.declined)
            return (Division){0};
        VEC_PUSH(arena, &division.pieces, piece);
    }
    if (sorted.mode == MODE_LINK) {
        division.link = sorted.words;
        division.output = sorted.output ? sorted.output : "a.out";
        if (sorted.is_clang)
            VEC_PUSH(arena, &division.link, "-Qunused-arguments");
    }
    return division;
}
