#include "drivers/host/flags.h"

#include "base/path.h"
#include "deps/named_files.h"

#define ONE_OF_EACH "the host compiler has other than one input and one output"

static const char TAKE_PATH[] = "-I -isystem -iquote -idirafter -include -imacros";
static const char LONG_TAKE_PATH[] = "--include --imacros";
static const char TAKE_VALUE[] = "-D -U -x -o -MF -MT -MQ -isysroot --sysroot -target --param "
                                 "-Xlinker -L -l -z -u -T -e -A -imultilib -gcc-toolchain";
static const char HAZARDS_WITH_VALUE[] =
    "-B -MJ -aux-info -dumpbase -dumpbase-ext -dumpdir -include-pch -iprefix -ivfsoverlay "
    "-iwithprefix -iwithprefixbefore -specs --specs -wrapper --config --serialize-diagnostics";

/* Spellings with the value joined on, and the options that they stand for. */
static const struct {
    const char *prefix, *name;
} JOINED[] = {{"-I", "-I"},
              {"-isystem", "-isystem"},
              {"-iquote", "-iquote"},
              {"-idirafter", "-idirafter"},
              {"-D", "-D"},
              {"-U", "-U"},
              {"-x", "-x"},
              {"--define-macro=", "-D"},
              {"-include", "-include"},
              {"--include=", "-include"},
              {"-imacros", "-imacros"},
              {"--imacros=", "-imacros"}};

static const char HAZARDS[] =
    /* These read a file that no depfile names. */
    "@* -B* -specs* --specs* -fplugin* -fpass-plugin* -fprofile-use* -fprofile-instr-use* "
    "-fprofile-sample-use* -fauto-profile* -fbranch-probabilities -fmodule* -include-pch "
    "--config* -wrapper --prefix* -ivfsoverlay* -remap -fpch-preprocess -fprebuilt-* "
    "-fcxx-modules -fimplicit-module* -isystem-after -ivfsstatcache* "
    /* These preprocess more than once. */
    "--offload* -foffload* -fopenmp-targets* -fsycl* --cuda* --hip* -fcompare-debug* -Xarch_* "
    "-Xcuda-* -fuse-cuid* "
    /* These write a second file, or name one in the object. */
    "--coverage -coverage -ftest-coverage -fprofile-arcs -fprofile-generate* -gsplit-dwarf* "
    "-save-temps* --save-temps* -fstack-usage -fcallgraph-info* -fdump-* -fopt-info* -ftime-* "
    "-fprofile-note* "
    "-fsave-optimization-record* -aux-info* -fdiagnostics-format* --serialize-diagnostics "
    "-fcondition-coverage -fpath-coverage -fdeps-* -frepo -foptimization-record-* -save-stats* "
    "-fdiagnostics-add-output* -fdiagnostics-set-output* -fproc-stat-report* -fthin-link-* -time* "
    "-dump* -da -gen-* -index-* "
    /* These make something other than an object, or are other spellings of what we deal with. */
    "--analyze* -analyze -emit-* --precompile --output* --language* --driver-mode* -Q -MV -obj* "
    /* These hand options on unseen, or change what the preprocessor writes. */
    "-Xclang -Xpreprocessor -Xassembler -mllvm -M -MM -MG -MJ* -P -C -CC -I- -iprefix "
    "-iwithprefix* "
    "-dD -dM -dI -dN -dU -fdirectives-only -fsyntax-only -S -v -H --for-assembler* "
    "--include-prefix* --include-with-prefix* --include-barrier --dependencies --user-dependencies "
    "--write-dependencies --write-user-dependencies";

/* The hazards that can change where headers are looked for, and that write nothing. */
static const char STEERING_HAZARDS[] = "@* -B* -specs* --specs* --config* --prefix* -I- -iprefix* "
                                       "-iwithprefix* --include-* -Xclang -Xpreprocessor";
/* The next word belongs to another tool, even if it starts with a dash. */
static const char HAND_ON[] = "-Xclang -Xpreprocessor -Xassembler -mllvm";

/* None of these lets line numbers reach the output. */
static const char FOR_CUDA[] =
    "--cuda-path=* --cuda-path-ignore-env --ptxas-path=* --cuda-gpu-arch=* --no-cuda-gpu-arch=* "
    "--offload-arch=* --no-offload-arch=* --cuda-include-ptx=* --no-cuda-include-ptx=* "
    "--cuda-feature=* --cuda-device-only --cuda-host-only --cuda-compile-host-device "
    "--offload-device-only --offload-host-only --offload-host-device --offload-new-driver "
    "--no-offload-new-driver --no-cuda-version-check --cuda-noopt-device-debug "
    "--no-cuda-noopt-device-debug -nocudainc -nocudalib -nogpuinc -nogpulib --no-offload-inc "
    "--no-offloadlib -fgpu-rdc -fcuda-rdc -fcuda-short-ptr -fcuda-flush-denormals-to-zero "
    "-fgpu-flush-denormals-to-zero -fcuda-approx-transcendentals -fgpu-approx-transcendentals "
    "-fgpu-defer-diag -cuid=* -fuse-cuid=hash";
/* The next word is a flag for some of the passes over a CUDA source, or for one of its tools. */
static const char FOR_PASSES[] = "-Xarch_*";
static const char FOR_CUDA_TOOLS[] = "-Xcuda-ptxas -Xcuda-fatbinary";

static const char FREE_OF_LINES[] =
    "-c -E -O* -W* -w -m* -std=* -pedantic* -pthread -pipe -g0 -D* -U* -L* -l* -x* -nostdinc* "
    "-stdlib=* --sysroot* --gcc-toolchain=* -shared -rdynamic -fPIC -fpic -fPIE -fpie -fno-* "
    "-fvisibility* -fopenmp -fopenmp-simd -fexceptions -frtti -ffast-math -fpermissive "
    "-fstack-protector* -fstack-clash-protection -fcf-protection* -ffunction-sections "
    "-fdata-sections -fomit-frame-pointer -funroll-loops -fstrict-aliasing -fwrapv "
    "-fsigned-char -funsigned-char -ffp-contract=* -ftemplate-* -fdiagnostics-color* "
    "-fcolor-diagnostics -fmessage-length=* -fmax-errors=* -frandom-seed=* -ffile-prefix-map=* "
    "-fdebug-prefix-map=* -fmacro-prefix-map=* -fasynchronous-unwind-tables -ftree-vectorize "
    "-fabi-version=* -faligned-new -fsized-deallocation -fcommon -funwind-tables -ansi -pie "
    "-static* -fuse-ld=* --target=* -Qunused-arguments -fdiagnostics-show-* -finline-functions "
    "-fstrict-overflow -ffinite-math-only -fconcepts -fconstexpr-* --gcc-install-dir=*";

static bool is_hazard(Arena *arena, const char *flag) {
    if (str_starts(flag, "-Wp,")) {
        for (const char *at = flag; (at = strchr(at, ',')); at++)
            if (!str_among(at, ",-D* ,-U*") || !at[3] || at[3] == ',')
                return true;
        return false;
    }
    /* The assembler's listings, depfile and response files. */
    if (str_starts(flag, "-Wa,") &&
        (strstr(flag, ",-a") || strstr(flag, "-MD") || strchr(flag, '@')))
        return true;
    return str_among(flag, HAZARDS) ||
           (strpbrk(flag, "=,") && !str_among(flag, "-frandom-seed=* -Wl,* -std=*") &&
            !strstr(flag, "-prefix-map=") && named_files_find(arena, flag));
}

/* All of -Wp's options may steer the search, but for those that write a depfile. */
static void take_preprocessor_options(Arena *arena, const char *list, HostFlags *flags) {
    Strs options = str_split(arena, list, ",");
    for (size_t i = 0; i < options.len; i++) {
        const char *option = options.items[i];
        if (str_starts(option, "-M"))
            i += str_among(option, "-MD -MMD -MF -MT -MQ");
        else if (str_starts(option, "-D") && option[2])
            VEC_PUSH(arena, &flags->definitions, option + 2);
        else
            VEC_PUSH(arena, &flags->search_flags, str_format(arena, "-Wp,%s", option));
    }
}

/* Returns whether the flag has joined the search flags. */
static bool judge(Arena *arena, const char *flag, Args *args, HostFlags *flags) {
    bool hazard = is_hazard(arena, flag);
    if (hazard)
        args_decline(arena, args, "the host compiler's option %.*s", (int)strcspn(flag, "=/"),
                     flag);
    if (str_starts(flag, "-Wp,"))
        take_preprocessor_options(arena, flag + strlen("-Wp,"), flags);
    /* A contract of C++26 records its line. */
    if (!str_among(flag, FREE_OF_LINES) ||
        str_among(flag, "-Wa,* -std=c++26 -std=gnu++26 -std=c++2c -std=gnu++2c"))
        flags->keeps_lines = flags->keeps_folder = true;
    flags->native_cpu |= strstr(flag, "=native") != NULL;
    flags->sanitized |= str_starts(flag, "-fsanitize=");
    args->has_seed |= str_starts(flag, "-frandom-seed=");
    flags->lto |= str_starts(flag, "-flto");
    bool steers = hazard ? str_among(flag, STEERING_HAZARDS)
                         : !str_among(flag, "-c -E -W* -w -U* -g* -frandom-seed=* -pedantic*");
    if (steers)
        VEC_PUSH(arena, &flags->search_flags, flag);
    return steers;
}

static void take_value(Arena *arena, const char *name, const char *value, Args *args,
                       HostFlags *flags) {
    if (str_among(name, "-o -MF -MT -MQ")) {
        *(name[1] == 'o'   ? &args->output
          : name[2] == 'F' ? &args->depfile.path
                           : &args->depfile.target) = value;
        return;
    }
    VEC_PUSH(arena, &args->flags, name);
    VEC_PUSH(arena, &args->flags, value);
    if (str_among(name, "-include -imacros")) {
        VEC_PUSH(arena, &flags->forced_includes, value);
        if (file_exists(value) && !file_info(value).is_regular && !str_eq(value, "/dev/null"))
            args_decline(arena, args, "a forced header is not a file");
    } else if (str_eq(name, "-D")) {
        VEC_PUSH(arena, &flags->definitions, value);
    } else if (!str_eq(name, "-U")) {
        VEC_PUSH(arena, &flags->search_flags, name);
        VEC_PUSH(arena, &flags->search_flags, value);
    }
}

static const char *rebased(Arena *arena, const Paths *paths, const char *name, const char *value,
                           Args *args) {
    const char *path = str_among(name, TAKE_PATH) ? paths_rebase(arena, paths, value) : value;
    args->rebased |= path != value;
    return path;
}

/* Takes a word such as -Idir or --include=file. False for any other. */
static bool take_joined(Arena *arena, const Paths *paths, const char *word, Args *args,
                        HostFlags *flags) {
    for (size_t i = 0; !str_among(word, HAZARDS) && i < COUNT(JOINED); i++) {
        const char *name = JOINED[i].name, *value = str_after(word, JOINED[i].prefix);
        if (value && *value) {
            take_value(arena, name, rebased(arena, paths, name, value, args), args, flags);
            return true;
        }
    }
    return false;
}

static bool takes_value(const char *word) {
    return str_among(word, TAKE_PATH) || str_among(word, LONG_TAKE_PATH) ||
           str_among(word, TAKE_VALUE);
}

static bool hands_on(const char *word) {
    return str_among(word, HAND_ON) || str_among(word, FOR_PASSES) ||
           str_among(word, FOR_CUDA_TOOLS);
}

bool host_flag_takes_value(const char *word) {
    return takes_value(word) || hands_on(word) || str_among(word, HAZARDS_WITH_VALUE);
}

bool host_flag_is_for_cuda(const char *word) {
    return str_among(word, FOR_CUDA);
}

bool host_input_is_cuda(const char *path, const char *language) {
    return language ? str_eq(language, "cuda") : str_ends(path, ".cu");
}

/* A pass must not have a search path or forced headers of its own. */
static void judge_for_passes(Arena *arena, const char *name, const char *flag, Args *args,
                             HostFlags *flags) {
    HostFlags own = {0};
    if (str_starts(flag, "-D"))
        VEC_PUSH(arena, &flags->definitions, flag + 2);
    else if (!str_among(flag, "-O* -g* -W* -w -f* -m* -U*") ||
             str_among(flag, "-Wp,* -grecord-* -frecord-*"))
        args_decline(arena, args, "clang's option %s %.2s", name, flag);
    else if (!host_flag_is_for_cuda(flag))
        judge(arena, flag, args, &own);
    flags->keeps_lines |= own.keeps_lines;
    flags->keeps_folder |= own.keeps_folder;
    flags->native_cpu |= own.native_cpu;
}

/* Returns how many words it took: none, unless `word` has a meaning of its own for CUDA. */
static size_t take_for_cuda(Arena *arena, const char *word, const char *next, Args *args,
                            HostFlags *flags) {
    bool is_for_passes = str_among(word, FOR_PASSES);
    /* clang's driver has no options for CUDA's default stream, or for exact square roots. */
    bool is_setting =
        next && ((str_eq(word, "-Xclang") && str_starts(next, "-fgpu-default-stream=")) ||
                 (str_eq(word, "-mllvm") && str_starts(next, "-nvvm-reflect-add=")));
    if (next && (is_for_passes || is_setting || str_among(word, FOR_CUDA_TOOLS))) {
        if (is_for_passes)
            judge_for_passes(arena, word, next, args, flags);
        strs_append(arena, &args->flags, (Strs){(const char *[]){word, next}, 2, 0});
        return 2;
    }
    const char *folder = str_eq(word, "-B") ? next : str_after(word, "-B");
    if (folder && file_info(folder).is_folder) {
        VEC_PUSH(arena, &flags->tool_folders, folder);
        VEC_PUSH(arena, &args->flags, str_format(arena, "-B%s", folder));
        return folder == next ? 2 : 1;
    }
    if (str_eq(word, "-S"))
        flags->keeps_lines = flags->keeps_folder = true;
    else if (host_flag_is_for_cuda(word))
        VEC_PUSH(arena, &flags->search_flags, word);
    else
        return 0;
    VEC_PUSH(arena, &args->flags, word);
    args->relocatable |= str_among(word, "-fgpu-rdc -fcuda-rdc");
    args->native_gpu |= str_ends(word, "-arch=native");
    if (str_ends(word, "-device-only"))
        args->makes = MAKES_DEVICE_CODE;
    return 1;
}

static bool is_cuda(Strs argv, size_t source) {
    const char *language = NULL;
    for (size_t at = 1; at < source; at += host_flag_takes_value(argv.items[at]) ? 2 : 1)
        if (str_starts(argv.items[at], "-x"))
            language = argv.items[at][2] ? argv.items[at] + 2 : argv.items[at + 1];
    return host_input_is_cuda(argv.items[source],
                              language && !str_eq(language, "none") ? language : NULL);
}

/* The last word that is neither an option nor a known option's value. 0 when there is none. */
static size_t find_source(Strs argv) {
    size_t source = 0;
    for (size_t at = 1; at < argv.len; at++) {
        const char *word = argv.items[at];
        if (host_flag_takes_value(word))
            at++;
        else if (!strchr("-@", *word))
            source = at;
    }
    return source;
}

Args args_of_host(Arena *arena, const Paths *paths, Strs argv, HostFlags *flags) {
    size_t source = find_source(argv);
    bool for_cuda = is_cuda(argv, source);
    Args args = {.makes = for_cuda ? MAKES_OBJECT : MAKES_HOST_OBJECT, .compiler = argv.items[0]};
    *flags = (HostFlags){0};
    for (size_t at = 1; at < argv.len; at++) {
        const char *word = argv.items[at], *next = at + 1 < argv.len ? argv.items[at + 1] : NULL;
        size_t taken = for_cuda ? take_for_cuda(arena, word, next, &args, flags) : 0;
        if (taken) {
            at += taken - 1;
        } else if (at == source) {
            VEC_PUSH(arena, &args.inputs, paths_rebase(arena, paths, word));
            VEC_PUSH(arena, &args.flags, args.inputs.items[0]);
            args.rebased |= args.inputs.items[0] != word;
        } else if (takes_value(word) && !next) {
            args_decline(arena, &args, "%s lacks its value", word);
        } else if (takes_value(word)) {
            word += str_among(word, LONG_TAKE_PATH);
            take_value(arena, word, rebased(arena, paths, word, next, &args), &args, flags);
            at++;
        } else if (!strchr("-@", *word)) {
            args_decline(arena, &args, ONE_OF_EACH);
        } else if (!str_among(word, "-MD -MMD -MP") &&
                   !take_joined(arena, paths, word, &args, flags)) {
            bool steers = judge(arena, word, &args, flags);
            VEC_PUSH(arena, &args.flags, word);
            /* An option that we do not know may have a value, and must not lose it. */
            if (next && at + 1 != source && (hands_on(word) || !strchr("-@", *next))) {
                args_decline(arena, &args, ONE_OF_EACH);
                at++;
                if (steers)
                    VEC_PUSH(arena, &flags->search_flags, next);
            }
        }
    }
    if (!source || !args.output)
        args_decline(arena, &args, ONE_OF_EACH);
    if (!args.depfile.target)
        args.depfile.target = args.output;
    return args;
}
