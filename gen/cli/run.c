/* cubuild run */
#include "base/path.h"
#include "base/shell.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/prebuild.h"
#include "cli/round.h"
#include "cli/settings.h"
#include "os/holders.h"
#include "os/lock.h"
#include "os/process.h"

#include <stdio.h>

#define DEVICE_DEBUG "-G --device-debug"
#define LINES DEVICE_DEBUG " -lineinfo --generate-line-info"
#define HOST_DEBUG "-g --debug"

typedef struct {
    const char *name, *package;
    const char *before, *after; /* around the user's own options; may be NULL */
    const char *needs, *lack;   /* flags of which it wants one, and what it misses without */
    const char *profile;
    bool measures;
} Tool;

static const Tool TOOLS[] = {
    {"ncu", "Nsight Compute", NULL, NULL, LINES,
     "no line information (-lineinfo), so ncu cannot relate its figures to the source", "profile",
     true},
    {"nsys", "Nsight Systems", "profile", NULL, HOST_DEBUG,
     "no debug information (-g), so nsys's backtraces will lack source lines", "profile", true},
    {"cuda-gdb", "the CUDA toolkit", NULL, "--args", DEVICE_DEBUG,
     "no device debug information (-G), so cuda-gdb cannot show a kernel's variables or step "
     "through it reliably",
     "device-debug", false},
    /* By itself it exits with 0 whatever it finds. */
    {"compute-sanitizer", "the CUDA toolkit", "--error-exitcode=1", NULL, LINES,
     "no line information (-lineinfo), so compute-sanitizer cannot name source lines", "debug",
     false},
};

typedef struct {
    const Tool *tool; /* or NULL */
    Strs under;       /* as typed: the tool, and its options */
    Strs argv;
} Run;

static bool parse_under(Arena *arena, const char *typed, Run *run, Error *err) {
    if (!shell_split(arena, typed, &run->under))
        return error_set(err, STATUS_USAGE,
                         "--under '%s' needs a shell, and none is used; put its special "
                         "characters in quotes",
                         typed);
    for (size_t i = 0; run->under.len && i < COUNT(TOOLS); i++)
        if (str_eq(path_base(run->under.items[0]), TOOLS[i].name))
            run->tool = &TOOLS[i];
    return run->tool ||
           error_set(err, STATUS_USAGE,
                     "--under takes ncu, nsys, cuda-gdb or compute-sanitizer, not '%s'", typed);
}

/* The user may have given the word that we would add, with a value of their own. */
static void add_unless_typed(Arena *arena, Run *run, const char *word) {
    if (!word)
        return;
    const char *name = arena_copy(arena, word, strcspn(word, "="));
    const char *spellings = str_format(arena, "%s %s=*", name, name);
    VEC_EACH (typed, run->under)
        if (str_among(*typed, spellings))
            return;
    VEC_PUSH(arena, &run->argv, word);
}

static bool add_tool(Arena *arena, const Graph *graph, Run *run, Error *err) {
    const char *name = run->under.items[0], *path = prebuild_find_tool(arena, graph, name);
    if (!path)
        return error_set(err, STATUS_USAGE,
                         "cannot find %s beside nvcc or in PATH; it is part of %s", name,
                         run->tool->package);
    VEC_PUSH(arena, &run->argv, path);
    add_unless_typed(arena, run, run->tool->before);
    strs_append(arena, &run->argv, (Strs){run->under.items + 1, run->under.len - 1, 0});
    add_unless_typed(arena, run, run->tool->after);
    return true;
}

static const char *sources_named(Arena *arena, Strs labels) {
    if (labels.len == 1)
        return str_format(arena, "%s has", labels.items[0]);
    return str_format(arena, "%s and %zu more have", labels.items[0], labels.len - 1);
}

/* Goes by the commands and not by the profile's name, since any setting can add or drop a flag. */
static void advise(Arena *arena, const Graph *graph, const Target *target, const Tool *tool) {
    Actions compiles = prebuild_compiles(arena, graph, target->files);
    Strs lacking = {0}, slowed = {0};
    VEC_EACH (action, compiles) {
        if (!prebuild_has_flag(graph, *action, tool->needs))
            VEC_PUSH(arena, &lacking, (*action)->label);
        if (tool->measures && prebuild_has_flag(graph, *action, DEVICE_DEBUG))
            VEC_PUSH(arena, &slowed, (*action)->label);
    }
    if (lacking.len)
        fprintf(stderr, "cubuild: %s %s; use --profile %s\n", sources_named(arena, lacking),
                tool->lack, tool->profile);
    if (slowed.len)
        fprintf(stderr,
                "cubuild: %s unoptimised device code (-G), so %s's times will not be a release's; "
                "use --profile %s\n",
                sources_named(arena, slowed), tool->name, tool->profile);
}

/* NULL for a target that is no executable. A name with a slash is cubuild's own, as that of the
 * files to install. */
static const char *program_of(Arena *arena, const Graph *graph, const Target *target) {
    if (strchr(target->name, '/'))
        return NULL;
    VEC_EACH (file, target->files) {
        uint32_t producer = graph->files.items[*file].producer;
        const Action *action = producer == GRAPH_NONE ? NULL : &graph->actions.items[producer];
        if (action && graph_rule(graph, action)->kind == RULE_LINK &&
            !prebuild_has_flag(graph, action, "-shared"))
            return str_copy(arena, graph_path(graph, *file));
    }
    return NULL;
}

static const Target *find_program(Arena *arena, const Graph *graph, Strs words, Error *err) {
    const Target *target = words.len ? graph_find_target(graph, words.items[0]) : NULL;
    if (target && program_of(arena, graph, target))
        return target;
    Strs names = {0};
    VEC_EACH (other, graph->targets)
        if (program_of(arena, graph, other))
            VEC_PUSH(arena, &names, other->name);
    if (!words.len && names.len == 1)
        return graph_find_target(graph, names.items[0]);
    const char *problem = !words.len ? "run needs a target"
                          : target   ? str_format(arena, "'%s' is not an executable", target->name)
                                     : str_format(arena, "there is no target '%s'", words.items[0]);
    error_set(err, STATUS_USAGE, "%s; the executables are: %s", problem,
              names.len ? strs_join(arena, names, ", ") : "none");
    return NULL;
}

/* In a cross build, the program runs under an emulator. */
static bool add_emulator(Arena *arena, const Options *options, Run *run, Error *err) {
    Request request;
    Bytes words = {0};
    if (!settings_merge(arena, options, &request, err) ||
        ((request.target || request.emulator) &&
         !configure_text(arena, options, "rules.commands.emulator", &words, err)))
        return false;
    if (words.len && run->tool)
        return error_set(err, STATUS_USAGE,
                         "%s cannot follow a program into an emulator; run it on the target system",
                         run->tool->name);
    for (size_t at = 0; at < words.len; at += strlen(words.data + at) + 1)
        VEC_PUSH(arena, &run->argv, words.data + at);
    return true;
}

static int prepare(Arena *arena, const Options *options, int lock, Run *run) {
    Error err;
    const Graph *graph = configure_load(arena, options, &err);
    Strs names = options->words;
    /* Only `run` itself takes its target from after "--" too. */
    names.len -= options->round ? options->words_after_dashes : 0;
    const Target *target = graph ? find_program(arena, graph, names, &err) : NULL;
    if (!target || !add_emulator(arena, options, run, &err) ||
        (run->tool && !add_tool(arena, graph, run, &err)))
        return error_report(&err);
    VEC_PUSH(arena, &run->argv, program_of(arena, graph, target));
    for (size_t i = names.len ? 1 : 0; i < options->words.len; i++)
        VEC_PUSH(arena, &run->argv, options->words.items[i]);
    int status = prebuild_goals(arena, options, graph, target->files, lock);
    if (status == STATUS_OK && run->tool)
        advise(arena, graph, target, run->tool);
    return status;
}

int cli_run(Arena *arena, const Options *options) {
    Error err;
    Run run = {0};
    if (options->under && !parse_under(arena, options->under, &run, &err))
        return error_report(&err);
    int lock = cli_lock_build_folder(arena, options, &err);
    if (lock == LOCK_FAILED)
        return error_report(&err);
    int status = prepare(arena, options, lock, &run);
    lock_release(lock);
    if (status != STATUS_OK)
        return status;
    if (options->dry_run || options->verbose)
        fprintf(options->dry_run ? stdout : stderr, "%s\n", shell_join(arena, run.argv));
    if (!options->dry_run)
        round_tell_program(options->round, run.argv);
    if (options->round || options->dry_run)
        return STATUS_OK;
    holders_disown();
    return process_become(arena, run.argv);
}
