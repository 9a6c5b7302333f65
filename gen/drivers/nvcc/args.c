#include "drivers/nvcc/args.h"

#include "base/path.h"
#include "os/file.h"
#include "os/process.h"

/* nvcc's options that take a value, after '=' or as the next argument. */
static const char TAKE_VALUE[] =
    "-o --output-file -include --pre-include -l --library -D --define-macro -U --undefine-macro "
    "-I --include-path -isystem --system-include -L --library-path -odir --output-directory "
    "-ccbin --compiler-bindir -arbin --archiver-binary -cudart --cudart -cudadevrt --cudadevrt "
    "-ldir --libdevice-directory -target-dir --target-directory -opt-info --optimization-info "
    "-O --optimize -Ofc --Ofast-compile -dopt --dopt -ftemplate-backtrace-limit "
    "--ftemplate-backtrace-limit -ftemplate-depth --ftemplate-depth -x --x -std --std -m --machine "
    "-Xcompiler --compiler-options -Xlinker --linker-options -Xarchive --archive-options "
    "-Xptxas --ptxas-options -Xnvlink --nvlink-options -Xcudafe --cudafe-options -Xcicc "
    "--cicc-options -Xfatbin --fatbin-options -static-global-template-stub "
    "--static-global-template-stub -device-entity-has-hidden-visibility "
    "--device-entity-has-hidden-visibility -t --threads -split-compile --split-compile "
    "-split-compile-extended --split-compile-extended -fdevice-time-trace --fdevice-time-trace "
    "-keep-dir --keep-dir -time --time -run-args --run-args -idp --input-drive-prefix -ddp "
    "--dependency-drive-prefix -dp --drive-prefix -MT --dependency-target-name -MF "
    "--dependency-output -arch --gpu-architecture -code --gpu-code -gencode --generate-code -rdc "
    "--relocatable-device-code -e --entries -maxrregcount --maxrregcount -ftz --ftz -prec-div "
    "--prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream --default-stream -Werror "
    "--Werror -diag-error --diag-error -diag-suppress --diag-suppress -diag-warn --diag-warn -hls "
    "--host-linker-script -brief-diag --brief-diagnostics -jtd --jump-table-density "
    "-device-stack-protector --device-stack-protector -compress-mode --compress-mode "
    "-frandom-seed --frandom-seed -sanitize --sanitize -optf --options-file "
    "-fdevice-sanitize --fdevice-sanitize -dQ --version-ident -qpp-config --qpp-config "
    "-stdlib --stdlib -fmax-errors --fmax-errors -apply-controls --apply-controls -tile-preview "
    "--tile-preview -Xtileiras --tileiras-options -Xnvprune --nvprune-options "
    "-fdevice-time-trace-granularity --fdevice-time-trace-granularity";

/* The files that nvcc takes as inputs. */
static const char INPUT_EXTENSIONS[] =
    ".cu .c .cc .cpp .cxx .C .i .ii .o .obj .a .so .lib .ptx .cubin .fatbin .ltoir";

/* Under these nvcc compiles nothing, or goes on to run the program, which must not hold a slot. */
static const char QUESTIONS[] =
    "-V --version -h --help -code-ls --list-gpu-code -arch-ls --list-gpu-arch -dryrun --dryrun";
static const char PREPROCESS[] = "-E --preprocess", RUN[] = "-run --run";

static const struct {
    const char *names, *reason;
} NOT_STAGED[] = {
    {QUESTIONS, "a question to nvcc"},
    {"-v --verbose -v2 --verbose2", "a question to nvcc"},
    {PREPROCESS, "preprocessing only"},
    {RUN, "a host link"},
    {"-r --relocatable-link -hls --host-linker-script --host-relocatable-link -aug-hls "
     "--augment-host-linker-script",
     "a host link"},
    {"-keep --keep -keep-dir --keep-dir -save-temps --save-temps -cuda --cuda -clean "
     "--clean-targets",
     "intermediate files were asked for"},
    {"-time --time -fdevice-time-trace --fdevice-time-trace", "timings were asked for"},
    {"-src-in-ptx --source-in-ptx", "-src-in-ptx makes cicc read the sources"},
    {"-fdevice-syntax-only --fdevice-syntax-only", "a syntax check"},
    {"-idp --input-drive-prefix -ddp --dependency-drive-prefix -dp --drive-prefix",
     "a drive prefix"},
};

static const struct {
    const char *names, *extension;
    Makes makes;
} MODES[] = {
    {"-c --compile -dc --device-c -dw --device-w", ".o", MAKES_OBJECT},
    {"-ptx --ptx", ".ptx", MAKES_DEVICE_CODE},
    {"-cubin --cubin", ".cubin", MAKES_DEVICE_CODE},
    {"-fatbin --fatbin", ".fatbin", MAKES_DEVICE_CODE},
    {"-optix-ir --optix-ir", ".optixir", MAKES_DEVICE_CODE},
    {"-ltoir --ltoir", ".ltoir", MAKES_DEVICE_CODE},
    {"-tilebc --tilebc", ".tilebc", MAKES_DEVICE_CODE},
    {"-tilecubin --tilecubin", ".cubin", MAKES_DEVICE_CODE},
    {"-tilefatbin --tilefatbin", ".fatbin", MAKES_DEVICE_CODE},
};

enum { MAX_OPTIONS_FILES = 64 };

typedef struct {
    Arena *arena;
    const Paths *paths;
    Args args;
    const char *extension, *language, *output_dir;
    bool device_link, host_link, wants_depfile, only_lists;
    bool skips_limits, optimises_at_link;
    NvccLayout layout;
    bool is_typed; /* the words are those of the command line itself */
    int options_files;
    Strs operands; /* inputs that follow a switch, and so may be its value */
} Parser;

static void parse_words(Parser *parser, Strs words);

/* nvcc has quoting rules of its own, so this takes only what cannot be read in two ways. */
static void parse_text(Parser *parser, const char *text, const char *origin) {
    Strs words = {0};
    bool quoted = false, clear = !strpbrk(text, "\\'");
    while (*(text += strspn(text, " \t\r\n"))) {
        Buf word = buf_new(parser->arena);
        for (; *text && (quoted || !strchr(" \t\r\n", *text)); text++) {
            clear &= !(quoted && *text == ',');
            if (*text == '"')
                quoted = !quoted;
            else
                buf_putc(&word, *text);
        }
        VEC_PUSH(parser->arena, &words, word.data);
    }
    if (!clear || quoted)
        args_decline(parser->arena, &parser->args, "intricate quoting in %s", origin);
    bool was_typed = parser->is_typed;
    parser->is_typed = false;
    parse_words(parser, words);
    parser->is_typed = was_typed;
}

/* In these nvcc keeps the quotes that it takes out of an options file. */
static void parse_variable(Parser *parser, const char *name) {
    if (env_get(name) && strchr(env_get(name), '"'))
        args_decline(parser->arena, &parser->args, "intricate quoting in %s", name);
    if (env_get(name))
        parse_text(parser, env_get(name), name);
}

static void parse_options_files(Parser *parser, const char *list) {
    Strs paths = str_split(parser->arena, list, ",");
    VEC_EACH (path, paths) {
        Bytes text;
        if (++parser->options_files <= MAX_OPTIONS_FILES && file_info(*path).is_regular &&
            file_read(parser->arena, *path, &text, NULL))
            parse_text(parser, text.data, "an options file");
        else
            args_decline(parser->arena, &parser->args, "an unreadable options file");
    }
}

static void keep(Parser *parser, const char *word) {
    VEC_PUSH(parser->arena, &parser->args.flags, word);
}

static const char *rebase(Parser *parser, const char *path) {
    const char *rebased = paths_rebase(parser->arena, parser->paths, path);
    parser->args.rebased |= rebased != path;
    return rebased;
}

static void set_once(Parser *parser, const char **field, const char *name, const char *value) {
    if (*field)
        args_decline(parser->arena, &parser->args, "%s was given twice", name);
    *field = value;
}

/* Returns whether the option goes on to nvcc as it was typed. */
static bool take_switch(Parser *parser, const char *name) {
    Args *args = &parser->args;
    for (size_t i = 0; i < COUNT(MODES); i++) {
        if (!str_among(name, MODES[i].names))
            continue;
        if (parser->extension && !str_eq(parser->extension, MODES[i].extension))
            args_decline(parser->arena, args, "several kinds of output");
        parser->extension = MODES[i].extension;
        args->makes = MODES[i].makes;
    }
    args->relocatable |= str_among(name, "-dc --device-c");
    parser->device_link |= str_among(name, "-dlink --device-link");
    parser->host_link |= str_among(name, "-link --link -lib --lib");
    parser->optimises_at_link |= str_among(name, "-dlto --dlink-time-opt -lto --lto");
    parser->skips_limits |= str_among(name, QUESTIONS) || str_among(name, PREPROCESS) ||
                            str_among(name, RUN) || str_eq(name, "-");
    if (str_among(name, "-M --generate-dependencies -MM --generate-nonsystem-dependencies")) {
        if (parser->only_lists)
            args_decline(parser->arena, args, "several requests for a depfile");
        parser->only_lists = true;
        args->depfile.skip_system = str_among(name, "-MM --generate-nonsystem-dependencies");
        return true;
    }
    if (str_among(name, "-MP --generate-dependency-targets")) {
        args->depfile.phony = true;
    } else if (str_among(name, "-MD --generate-dependencies-with-compile")) {
        parser->wants_depfile = true;
    } else if (str_among(name, "-MMD --generate-nonsystem-dependencies-with-compile")) {
        parser->wants_depfile = args->depfile.skip_system = true;
    } else {
        /* Our intermediate files have folders of their own, and names that do not vary. */
        return !str_among(name, "-jobserver --jobserver -objtemp --objdir-as-tempdir");
    }
    return false;
}

static bool take_path_option(Parser *parser, const char *name, const char *value) {
    if (strpbrk(value, ",\\\""))
        return true; /* a list, or quoted for nvcc */
    value = rebase(parser, value);
    keep(parser, name);
    keep(parser, value);
    return false;
}

static bool take_option(Parser *parser, const char *name, const char *value) {
    Args *args = &parser->args;
    if (str_among(name, "-I --include-path -isystem --system-include -include --pre-include -L "
                        "--library-path"))
        return take_path_option(parser, name, value);
    if (str_among(name, "-x --x"))
        parser->language = value;
    if (str_among(name, "-ccbin --compiler-bindir"))
        args->host_compiler = value;
    args->has_seed |= str_among(name, "-frandom-seed --frandom-seed");
    args->relocatable |= str_among(name, "-rdc --relocatable-device-code") && str_eq(value, "true");
    args->native_gpu |= str_among(name, "-arch --gpu-architecture") && str_eq(value, "native");

    if (str_among(name, "-o --output-file"))
        set_once(parser, &args->output, "-o", value);
    else if (str_among(name, "-odir --output-directory"))
        set_once(parser, &parser->output_dir, "-odir", value);
    else if (str_among(name, "-MF --dependency-output"))
        set_once(parser, &args->depfile.path, "-MF", value);
    else if (str_among(name, "-MT --dependency-target-name"))
        set_once(parser, &args->depfile.target, "-MT", value);
    else if (str_among(name, "-optf --options-file"))
        parse_options_files(parser, value);
    else
        return !str_among(name, "-t --threads");
    return false;
}

/* -Idir, -t4, -ofile. Other such words stay as typed, and may be for the host compiler. */
static bool has_joined_value(const char *word) {
    const char *value = word + 2;
    return word[1] && *value &&
           (strchr("IL", word[1]) || (word[1] == 't' && !value[strspn(value, "0123456789")]) ||
            (word[1] == 'x' && str_among(value, "cu c c++")) ||
            (word[1] == 'o' && strpbrk(value, "./")));
}

static void note_role(Parser *parser, size_t first, size_t last, WordRole role) {
    NvccLayout *layout = &parser->layout;
    layout->has_hidden_roles |= role && !parser->is_typed;
    for (size_t i = first; parser->is_typed && i <= last; i++)
        layout->roles[i + 1] = role;
}

static WordRole role_of(const char *name) {
    return str_among(name, "-o --output-file")          ? WORD_OUTPUT
           : str_among(name, "-x --x")                  ? WORD_LANGUAGE
           : str_among(name, "-link --link -lib --lib") ? WORD_LINK
           : str_among(name, "-MD -MMD -MP -MF -MT --dependency-* --generate-dependency-targets "
                             "--generate-dependencies-with-compile "
                             "--generate-nonsystem-dependencies-with-compile")
               ? WORD_DEPFILE
               : WORD_OTHER;
}

static void take_input(Parser *parser, const char *path, bool after_switch) {
    bool is_operand = after_switch && !str_among(path_extension(path), INPUT_EXTENSIONS);
    VEC_PUSH(parser->arena, is_operand ? &parser->operands : &parser->args.inputs, path);
    keep(parser, path);
}

static void parse_words(Parser *parser, Strs words) {
    bool after_switch = false;
    for (size_t at = 0; at < words.len; at++) {
        const char *word = words.items[at], *value = NULL;
        if (*word != '-') {
            take_input(parser, rebase(parser, word), after_switch);
            note_role(parser, at, at, WORD_INPUT);
            after_switch = false;
            continue;
        }
        size_t first = at, name_len = strcspn(word, "=");
        const char *name = arena_copy(parser->arena, word, name_len);
        for (size_t i = 0; i < COUNT(NOT_STAGED); i++)
            if (str_among(name, NOT_STAGED[i].names))
                args_decline(parser->arena, &parser->args, "%s", NOT_STAGED[i].reason);
        if (str_among(name, TAKE_VALUE)) {
            value = word[name_len]     ? word + name_len + 1
                    : ++at < words.len ? words.items[at]
                                       : NULL;
            if (!value) {
                args_decline(parser->arena, &parser->args, "%s lacks its value", name);
                return;
            }
        } else if (has_joined_value(word)) {
            name = arena_copy(parser->arena, word, 2);
            value = word + 2;
        }
        note_role(parser, first, at, role_of(name));
        if (!value && word[name_len] && !str_among(word, "-D* -U* -l*"))
            VEC_PUSH(parser->arena, &parser->args.unknown_values, word);
        bool is_kept = value ? take_option(parser, name, value) : take_switch(parser, word);
        for (size_t i = first; is_kept && i <= at; i++)
            keep(parser, words.items[i]);
        /* The switches that we take out are known to have no value. */
        after_switch = is_kept && !value && !word[name_len];
    }
}

static bool is_cuda_source(const Parser *parser, const char *path) {
    return parser->language ? str_eq(parser->language, "cu") : str_ends(path, ".cu");
}

static bool is_host_source(const Parser *parser, const char *path) {
    return parser->language ? str_among(parser->language, "c c++")
                            : str_among(path_extension(path), HOST_EXTENSIONS);
}

static bool compiles(const Parser *parser) {
    bool has_source = parser->language || parser->device_link || parser->optimises_at_link;
    VEC_EACH (input, parser->args.inputs)
        has_source |= !str_among(path_extension(*input), LINKED_EXTENSIONS);
    return has_source && parser->args.inputs.len && !parser->skips_limits;
}

static const char *fault_in_inputs(const Parser *parser) {
    const Args *args = &parser->args;
    if (parser->host_link || (!parser->extension && !parser->device_link && !parser->only_lists))
        return "a host link";
    if (!args->inputs.len)
        return "no input";
    if (parser->only_lists && (parser->device_link || parser->wants_depfile))
        return "several requests for a depfile";
    if (!parser->device_link) {
        if (args->inputs.len > 1)
            return "several inputs";
        const char *source = args->inputs.items[0];
        if (!is_cuda_source(parser, source) &&
            (!is_host_source(parser, source) || args->makes == MAKES_DEVICE_CODE))
            return "not a CUDA source";
        return file_info(source).is_regular ? NULL : "the source is not a file";
    }
    VEC_EACH (input, args->inputs)
        if (parser->language || !str_among(path_extension(*input), ".o .obj .a .so .cubin .fatbin"))
            return "a device link of more than objects and libraries";
    return parser->wants_depfile ? "a depfile for a device link" : NULL;
}

/* Here -o names the depfile, and with no name it is printed. */
static const char *settle_list(Parser *parser) {
    Arena *arena = parser->arena;
    Args *args = &parser->args;
    DepfileRequest *depfile = &args->depfile;
    const char *name = path_base(args->inputs.items[0]);
    if (args->output && depfile->path)
        return "several requests for a depfile";
    depfile->path = depfile->path ? depfile->path : args->output;
    if (parser->output_dir && (depfile->path || depfile->target))
        return "-odir beside other output names";
    if (!depfile->target)
        depfile->target = path_join(arena, parser->output_dir ? parser->output_dir : "",
                                    path_with_extension(arena, name, ".o"));
    args->output = path_with_extension(arena, name, ".d");
    return !depfile->path || file_can_be_replaced(arena, depfile->path)
               ? NULL
               : "an output that is not a plain file";
}

static const char *settle_outputs(Parser *parser) {
    Args *args = &parser->args;
    DepfileRequest *depfile = &args->depfile;
    bool named = args->output;
    if (parser->output_dir && (named || depfile->path || depfile->target))
        return "-odir beside other output names";
    if (!parser->wants_depfile && (depfile->path || depfile->target || depfile->phony))
        return "depfile options without -MD";
    if (!named && parser->device_link && parser->extension)
        return "a device link with no output name";
    if (!named) {
        const char *name =
            parser->device_link
                ? "a_dlink.o"
                : path_with_extension(parser->arena, path_base(args->inputs.items[0]),
                                      parser->extension);
        args->output = path_join(parser->arena, parser->output_dir ? parser->output_dir : "", name);
    }
    if (parser->wants_depfile && !depfile->path)
        depfile->path = path_with_extension(parser->arena, args->output, ".d");
    /* Unless -o names the output, nvcc names an object here, whatever it makes. */
    if (!depfile->target)
        depfile->target =
            named ? args->output : path_with_extension(parser->arena, args->output, ".o");
    if (!file_can_be_replaced(parser->arena, args->output) ||
        (depfile->path && !file_can_be_replaced(parser->arena, depfile->path)))
        return "an output that is not a plain file";
    return NULL;
}

static Parser read_words(Arena *arena, const Paths *paths, Strs argv) {
    Parser parser = {.arena = arena,
                     .paths = paths,
                     .is_typed = true,
                     .args.compiler = fixed_folders_rename(paths->fixed, arena, argv.items[0]),
                     .layout.roles = ARENA_ARRAY(arena, WordRole, argv.len)};
    parser.args.rebased = parser.args.compiler != argv.items[0];
    parse_variable(&parser, "NVCC_PREPEND_FLAGS");
    parse_words(&parser, (Strs){argv.items + 1, argv.len - 1, 0});
    parse_variable(&parser, "NVCC_APPEND_FLAGS");
    return parser;
}

NvccLayout args_layout_of_nvcc(Arena *arena, Strs argv) {
    Parser parser = read_words(arena, &(Paths){0}, argv);
    NvccLayout layout = parser.layout;
    layout.is_plain = !parser.args.declined && !parser.device_link && !parser.operands.len &&
                      !parser.skips_limits;
    layout.links = parser.host_link || (!parser.extension && !parser.only_lists);
    layout.has_mode = parser.extension || parser.only_lists;
    layout.language = parser.language;
    layout.output = parser.args.output;
    layout.output_dir = parser.output_dir;
    layout.depfile = parser.args.depfile;
    layout.wants_depfile = parser.wants_depfile;
    return layout;
}

Args args_of_nvcc(Arena *arena, const Paths *paths, Strs argv) {
    Parser parser = read_words(arena, paths, argv);
    /* If one of these is a second source after all, nvcc will refuse our one output for the two. */
    bool are_values = parser.args.inputs.len && !parser.device_link;
    strs_append(arena, are_values ? &parser.args.unknown_values : &parser.args.inputs,
                parser.operands);
    if (parser.device_link)
        parser.args.makes = MAKES_DEVICE_LINK;
    if (!parser.args.host_compiler)
        parser.args.host_compiler = env_get("NVCC_CCBIN");
    const char *fault = fault_in_inputs(&parser);
    if (!fault && parser.only_lists)
        parser.args.makes = MAKES_LIST;
    else if (!fault && !parser.device_link && is_host_source(&parser, parser.args.inputs.items[0]))
        parser.args.makes = MAKES_HOST_OBJECT;
    if (!fault)
        fault = parser.only_lists ? settle_list(&parser) : settle_outputs(&parser);
    parser.args.compiles = compiles(&parser);
    if (fault)
        args_decline(arena, &parser.args, "%s", fault);
    return parser.args;
}

static bool check_name(const char *name, Error *err) {
    const char *part = !name                ? NULL
                       : strstr(name, "$(") ? "$("
                       : strchr(name, '`')  ? "`"
                       : strchr(name, '"')  ? "\""
                                            : NULL;
    return !part ||
           error_set(err, STATUS_USAGE,
                     "nvcc cannot take '%s', because of '%s' in its name; rename it", name, part);
}

bool args_check_names(Arena *arena, Strs inputs, const char *output, Error *err) {
    VEC_EACH (input, inputs) {
        /* A word that names no file may be the value of an option that we do not know. */
        const char *real = file_real_path(arena, *input);
        if (real && !(check_name(*input, err) && check_name(real, err)))
            return false;
    }
    /* nvcc itself takes quotes off an option's value. */
    return check_name(output ? str_replace(arena, output, "\"", "") : NULL, err);
}
