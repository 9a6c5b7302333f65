#include "cli/options.h"

#include "base/path.h"
#include "base/units.h"
#include "os/file.h"
#include "os/glob.h"

#include <stdio.h>

typedef enum { SWITCH, TEXT, LIST, NUMBER, SIZE } OptionType;

typedef struct {
    const char *letter, *name; /* either may be NULL */
    const char *value;         /* its name in the help */
    OptionType type;
    unsigned group; /* 0 for every command */
    size_t field;
    const char *help;
} Option;

#define FIELD(name) offsetof(Options, name)

static const Option OPTIONS[] = {
    {"-C", NULL, "DIR", TEXT, TAKES_FOLDERS, FIELD(root), "the project's folder"},
    {"-B", NULL, "DIR", TEXT, TAKES_FOLDERS, FIELD(build_dir), "the build folder (default: build)"},
    {NULL, "--arch", "LIST", TEXT, TAKES_CONFIGURATION, FIELD(arch),
     "the GPU architectures, such as sm_80,sm_90+ptx"},
    {NULL, "--profile", "NAME", TEXT, TAKES_CONFIGURATION, FIELD(profile),
     "release, debug, device-debug, profile, or the project's own"},
    {"-D", NULL, "NAME=VALUE", LIST, TAKES_CONFIGURATION, FIELD(defines),
     "set one of the project's options"},
    {NULL, "--toolkit", "DIR", TEXT, TAKES_TOOLS, FIELD(toolkit), "the CUDA toolkit"},
    {NULL, "--cxx", "PATH", TEXT, TAKES_TOOLS, FIELD(cxx), "the host C++ compiler"},
    {NULL, "--cudacxx", "PATH", TEXT, TAKES_TOOLS, FIELD(cudacxx),
     "the CUDA compiler, nvcc or clang++, in place of CUDACXX"},
    {NULL, "--target", "TRIPLE", TEXT, TAKES_TOOLS, FIELD(target),
     "cross-compile for this system, such as aarch64-linux-gnu"},
    {NULL, "--sysroot", "DIR", TEXT, TAKES_TOOLS, FIELD(sysroot),
     "the root folder of the system to compile for"},
    {NULL, "--emulator", "COMMAND", TEXT, TAKES_TOOLS, FIELD(emulator),
     "what runs cross-compiled programs and tests, such as qemu-aarch64"},
    {NULL, "--python", "PATH", TEXT, TAKES_TOOLS, FIELD(python),
     "the Python to build modules for, or its virtual environment"},
    {NULL, "--fresh", NULL, SWITCH, TAKES_CONFIGURATION, FIELD(fresh),
     "forget what the build folder remembers"},
    {"-j", "--jobs", "N", NUMBER, TAKES_RUNNER, FIELD(pool.jobs),
     "run N stages at once (default: the cores)"},
    {NULL, "--max-memory", "SIZE", SIZE, TAKES_RUNNER, FIELD(pool.max_memory),
     "the memory for all stages together (default: what is available)"},
    {NULL, "--executor", "KIND", TEXT, TAKES_RUNNER, FIELD(pool.executor),
     "where heavy stages run: local or slurm"},
    {NULL, "--partition", "NAME", TEXT, TAKES_RUNNER, FIELD(pool.partition),
     "the Slurm partition to ask for"},
    {NULL, "--account", "NAME", TEXT, TAKES_RUNNER, FIELD(pool.account),
     "the Slurm account to charge"},
    {NULL, "--slurm-cpus", "N", NUMBER, TAKES_RUNNER, FIELD(pool.slurm_cpus),
     "the CPUs to ask Slurm for"},
    {"-k", "--keep-going", NULL, SWITCH, TAKES_RUNNER, FIELD(keep_going),
     "after a failure, build all that does not need it"},
    {"-n", "--dry-run", NULL, SWITCH, TAKES_RUNNER | TAKES_DRY_RUN, FIELD(dry_run),
     "say what would be done, and do not do it"},
    {"-v", "--verbose", NULL, SWITCH, TAKES_RUNNER, FIELD(verbose), "show the commands"},
    {NULL, "--explain", NULL, SWITCH, TAKES_RUNNER, FIELD(explain),
     "say what changed, and what was reused"},
    {NULL, "--no-cache", NULL, SWITCH, TAKES_RUNNER, FIELD(no_cache),
     "neither read nor write the cache"},
    {NULL, "--standalone", NULL, SWITCH, TAKES_STANDALONE, FIELD(standalone),
     "write a file that needs no cubuild; with cmake -B ., one to commit"},
    {NULL, "--prefix", "DIR", TEXT, TAKES_INSTALL, FIELD(prefix),
     "where to install, under DESTDIR (default: /usr/local)"},
    {NULL, "--no-build", NULL, SWITCH, TAKES_INSTALL | TAKES_NO_BUILD, FIELD(no_build),
     "use what is built, and neither configure nor build"},
    {NULL, "--format", "FORMAT", TEXT, TAKES_MATRIX, FIELD(format),
     "list the cells as json, or for github or gitlab"},
    {NULL, "--build", NULL, SWITCH, TAKES_MATRIX, FIELD(build), "build the cells"},
    {NULL, "--test", NULL, SWITCH, TAKES_MATRIX | TAKES_SEQUEL, FIELD(test),
     "build, and then run the tests"},
    {NULL, "--run", NULL, SWITCH, TAKES_SEQUEL, FIELD(run),
     "build a program, and then run it with the arguments after --"},
    {NULL, "--watch", NULL, SWITCH, TAKES_WATCH, FIELD(watch),
     "build again after each save, as the command watch does"},
    {NULL, "--cell", "CELL", LIST, TAKES_MATRIX, FIELD(cells), "only this cell; may be repeated"},
    {NULL, "--shard", "I/N", TEXT, TAKES_MATRIX, FIELD(shard), "only part I of N, from 1"},
    {NULL, "--junit", "FILE", TEXT, TAKES_TESTS, FIELD(junit), "write the results as JUnit XML"},
    {NULL, "--require-gpu", NULL, SWITCH, TAKES_TESTS, FIELD(require_gpu),
     "fail the tests whose GPU is missing, and do not skip them"},
    {NULL, "--list", NULL, SWITCH, TAKES_LIST, FIELD(list),
     "build, and then print the names of the tests, and run none"},
    {NULL, "--gpu", "GPU", LIST, TAKES_GPU, FIELD(gpus), "only for this GPU, such as sm_86"},
    {NULL, "--kernels", NULL, SWITCH, TAKES_INSPECT, FIELD(kernels),
     "list each kernel's registers, spills and shared memory"},
    {NULL, "--all", NULL, SWITCH, TAKES_INSPECT, FIELD(all), "shorten no list"},
    {NULL, "--under", "TOOL", TEXT, TAKES_UNDER, FIELD(under),
     "ncu, nsys, cuda-gdb or compute-sanitizer, with any options"},
    {NULL, "--html", "FILE", TEXT, TAKES_REPORT, FIELD(html), "write a page with a timeline"},
    {NULL, "--trace", "FILE", TEXT, TAKES_REPORT, FIELD(trace), "write a trace for Perfetto"},
    {NULL, "--cores", "LIST", TEXT, TAKES_REPORT, FIELD(cores),
     "simulate the build on these numbers of cores, such as 16,64"},
    {NULL, "--json", NULL, SWITCH, TAKES_JSON, FIELD(json), "print JSON"},
    {NULL, "--zero", NULL, SWITCH, TAKES_ZERO, FIELD(zero),
     "with stats: start the counts again after showing them"},
    {NULL, "--from-cmake", "BUILD", TEXT, TAKES_INIT, FIELD(from_cmake),
     "describe the targets of this configured CMake build folder"},
    {NULL, "--types", NULL, SWITCH, TAKES_INIT, FIELD(types),
     "write nothing; print the description's types for editors"},
    {"-h", "--help", NULL, SWITCH, 0, FIELD(help), "show this help"},
    {NULL, "--version", NULL, SWITCH, 0, FIELD(version), "show cubuild's version"},
};

static bool is_option(const char *arg) {
    return arg[0] == '-' && arg[1];
}

/* Sets `joined` to a value in the same argument (-j4, --jobs=4), or to NULL. */
static const Option *find_option(const char *arg, const char **joined) {
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT(OPTIONS); option++) {
        const char *rest = option->name ? str_after(arg, option->name) : NULL;
        if (rest && (!*rest || *rest == '=')) {
            *joined = *rest ? rest + 1 : NULL;
            return option;
        }
        rest = option->letter ? str_after(arg, option->letter) : NULL;
        if (rest) {
            *joined = *rest ? rest : NULL;
            return option;
        }
    }
    return NULL;
}

size_t options_first_word(Strs args) {
    size_t at = 0;
    while (at < args.len && is_option(args.items[at])) {
        const char *joined;
        const Option *option = find_option(args.items[at], &joined);
        at += option && option->type != SWITCH && !joined ? 2 : 1;
    }
    return at < args.len ? at : args.len;
}

static bool store(Arena *arena, const Option *option, const char *typed, const char *value,
                  Options *options, Error *err) {
    void *field = (char *)options + option->field;
    if (option->type == SWITCH) {
        *(bool *)field = true;
        return !value || error_set(err, STATUS_USAGE, "%s: this option takes no value", typed);
    }
    if (!value || !*value)
        return error_set(err, STATUS_USAGE, "%s needs a value: %s", typed, option->value);
    if (option->type == TEXT)
        *(const char **)field = value;
    else if (option->type == LIST)
        VEC_PUSH(arena, (Strs *)field, value);
    else if (option->type == SIZE && !units_parse_size(value, field))
        return error_set(err, STATUS_USAGE, "%s needs a size such as 16G, not '%s'", option->name,
                         value);
    else if (option->type == NUMBER && !str_to_count(value, field))
        return error_set(err, STATUS_USAGE, "%s needs a number above 0, not '%s'",
                         option->letter ? option->letter : option->name, value);
    return true;
}

/* The real path of a folder whose last parts may not exist yet. */
static const char *future_real_path(Arena *arena, const char *path) {
    const char *real = file_real_path(arena, path);
    if (real || str_eq(path, "/"))
        return real ? real : path;
    const char *parent = future_real_path(arena, path_dir(arena, path));
    return path_resolve(arena, parent, path_base(path));
}

static bool resolve_folders(Arena *arena, Options *options, Error *err) {
    const char *typed = options->root ? options->root : ".";
    options->root = file_real_path(arena, typed);
    if (!options->root || !file_info(options->root).is_folder)
        return error_set(err, STATUS_USAGE, "there is no folder %s", typed);
    typed = options->build_dir ? options->build_dir : "build";
    options->build_dir = future_real_path(arena, path_join(arena, options->root, typed));
    options->pool.state_folder = path_join(arena, options->build_dir, STATE_FOLDER);
    return true;
}

bool options_parse(Arena *arena, Strs args, const char *command, unsigned groups, Options *options,
                   Error *err) {
    bool words_only = false;
    options->args = args;
    for (size_t at = 0; at < args.len; at++) {
        const char *arg = args.items[at], *value;
        if (words_only || !is_option(arg)) {
            VEC_PUSH(arena, &options->words, arg);
            options->words_after_dashes += words_only;
            continue;
        }
        words_only = str_eq(arg, "--");
        if (words_only)
            continue;
        const Option *option = find_option(arg, &value);
        if (!option || (option->group && !(option->group & groups)))
            return error_set(err, STATUS_USAGE, "%s has no option %s (see 'cubuild %s --help')",
                             command, arg, command);
        if (option->type != SWITCH && !value && at + 1 < args.len)
            value = args.items[++at];
        if (!store(arena, option, arg, value, options, err))
            return false;
    }
    return resolve_folders(arena, options, err);
}

void options_print_help(unsigned groups) {
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT(OPTIONS); option++) {
        if (option->group && !(option->group & groups))
            continue;
        int width = printf("  %s%s%s %s", option->letter ? option->letter : "",
                           option->letter && option->name ? ", " : "",
                           option->name ? option->name : "", option->value ? option->value : "");
        printf("%*s%s\n", width < 22 ? 22 - width : 1, "", option->help);
    }
}
