/* cubuild show ptx|sass */
#include "base/path.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/prebuild.h"
#include "cli/sources.h"
#include "fatbin/binary.h"
#include "fatbin/verdict.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/lock.h"
#include "os/process.h"
#include "os/scratch.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    ImageKind kind;
    Gpus gpus;
    const char *source;    /* as typed */
    const char *cuobjdump; /* for SASS */
    Bytes compiled;
} Show;

static Actions compiles_of(Arena *arena, const Graph *graph, const char *source) {
    Actions all = sources_compiles(arena, graph, source), found = {0};
    VEC_EACH (action, all)
        if (graph_rule(graph, *action)->kind == RULE_CUDA)
            VEC_PUSH(arena, &found, *action);
    return found;
}

/* The first that the walk from the target reaches, so its own before a dependency's. */
static const Action *compile_for(Arena *arena, const Graph *graph, const Target *target,
                                 Actions candidates) {
    Actions reached = prebuild_compiles(arena, graph, target->files);
    VEC_EACH (action, reached)
        VEC_EACH (candidate, candidates)
            if (*action == *candidate)
                return *action;
    return NULL;
}

static const Action *find_compile(Arena *arena, const Graph *graph, Strs words, Error *err) {
    const char *source = words.items[1], *name = words.len > 2 ? words.items[2] : NULL;
    Actions found = compiles_of(arena, graph, source);
    if (!found.len) {
        error_set(err, STATUS_USAGE, "this configuration does not compile %s as CUDA", source);
        return NULL;
    }
    if (found.len == 1 && !name)
        return found.items[0];
    Strs names = {0};
    VEC_EACH (target, graph->targets) {
        const Action *action = compile_for(arena, graph, target, found);
        if (action && name && str_eq(target->name, name))
            return action;
        if (action)
            VEC_PUSH(arena, &names, target->name);
    }
    const char *problem =
        name ? str_format(arena, "is in no target '%s'", name) : "is compiled more than once";
    error_set(err, STATUS_USAGE, "%s %s; name one of these after it: %s", source, problem,
              strs_join(arena, names, ", "));
    return NULL;
}

/* The same compile, keeping each virtual architecture's PTX in place of its SASS. The list of
 * virtual architectures stays, so the cache has the PTX if the real compile has run. */
static Rule rule_for_ptx(Arena *arena, const Rule *real) {
    Rule rule = {real->kind, str_format(arena, "%s_ptx", real->name), "PTX", {0}};
    Map seen = {0};
    const char *previous = "";
    VEC_EACH (original, real->args) {
        Arg arg = *original;
        const char *text = arg.kind == ARG_TEXT ? arg.text : "";
        const char *virtual = str_eq(previous, "-gencode") ? str_after(text, "arch=") : NULL;
        previous = text;
        if (str_eq(text, "-cubin"))
            arg.text = "-fatbin";
        if (virtual) {
            virtual = arena_copy(arena, virtual, strcspn(virtual, ","));
            arg.text = str_format(arena, "arch=%s,code=%s", virtual, virtual);
        }
        if (virtual && !map_add(arena, &seen, virtual))
            rule.args.len--;
        else
            VEC_PUSH(arena, &rule.args, arg);
    }
    return rule;
}

/* Adds to the graph in memory only. */
static bool add_ptx_compile(Arena *arena, Graph *graph, Action action, FileId *goal, Error *err) {
    const char *real = graph_path(graph, action.outputs.items[0]);
    const char *output =
        str_format(arena, "%s/" STATE_FOLDER "/show/%016" PRIx64 "/%s", graph->build_dir,
                   digest_of(bytes_of(real)).low, path_base(real));
    Rule rule = rule_for_ptx(arena, graph_rule(graph, &action));
    action.rule = (uint32_t)graph->rules.len;
    VEC_PUSH(arena, &graph->rules, rule);
    *goal = graph_file(graph, output);
    action.outputs = (FileIds){arena_copy(arena, goal, sizeof *goal), 1, 1};
    return graph_add_action(graph, action, err);
}

static bool choose_goal(Arena *arena, Graph *graph, const Action *action, Show *show, FileId *goal,
                        Error *err) {
    if (prebuild_has_flag(graph, action, "-optix-ir"))
        return error_set(err, STATUS_USAGE, "%s is compiled to OptiX IR, and has no PTX or SASS",
                         show->source);
    if (show->kind == IMAGE_PTX && !prebuild_has_flag(graph, action, "-ptx"))
        return add_ptx_compile(arena, graph, *action, goal, err);
    *goal = action->outputs.items[0];
    show->cuobjdump = prebuild_find_tool(arena, graph, "cuobjdump");
    return show->kind == IMAGE_PTX || show->cuobjdump ||
           error_set(err, STATUS_USAGE,
                     "show sass needs cuobjdump, which is neither beside nvcc nor in PATH "
                     "(in conda: cuda-cuobjdump)");
}

static int compile(Arena *arena, const Options *options, int lock, Show *show) {
    Error err;
    FileId goal = 0;
    Graph *graph = configure_load(arena, options, &err);
    const Action *action = graph ? find_compile(arena, graph, options->words, &err) : NULL;
    if (!action || !choose_goal(arena, graph, action, show, &goal, &err))
        return error_report(&err);
    int status = prebuild_goals(arena, options, graph, (FileIds){&goal, 1, 1}, lock);
    if (status == STATUS_OK && !options->dry_run &&
        !file_read(arena, graph_path(graph, goal), &show->compiled, &err))
        return error_report(&err);
    return status;
}

/* fatbinary leaves an empty line for each comment that it removes. */
static void print_ptx(Bytes text) {
    bool after_empty = true;
    for (Bytes line; bytes_next_line(&text, &line);) {
        bool empty = *line.data == '\n';
        if (!empty || !after_empty)
            fwrite(line.data, 1, line.len, stdout);
        after_empty = empty;
    }
}

static bool print_sass(Arena *arena, const Show *show, Bytes cubin, Error *err) {
    Scratch scratch = {0};
    if (!scratch_create(arena, &scratch, err))
        return false;
    const char *argv[] = {show->cuobjdump, "-sass", path_join(arena, scratch.path, "image.cubin")};
    /* It looks for nvdisasm in PATH. */
    const char *path = str_format(arena, "PATH=%s:%s", path_dir(arena, show->cuobjdump),
                                  env_get("PATH") ? env_get("PATH") : "/usr/bin");
    bool ok = file_write(argv[2], cubin, err);
    if (ok) {
        Outcome outcome =
            process_run(arena, &(Command){{argv, COUNT(argv), 0}, .env = {&path, 1, 0}});
        fwrite(outcome.out.data, 1, outcome.out.len, stdout);
        ok = !outcome.status || error_set(err, STATUS_FAILED, "cuobjdump failed: %.*s",
                                          (int)outcome.err.len, outcome.err.data);
    }
    scratch_remove(&scratch);
    return ok;
}

static bool is_wanted(const Show *show, const Module *module, const Image *image) {
    VEC_EACH (gpu, show->gpus)
        if (verdict_best_image(module, show->kind, *gpu) == image)
            return true;
    return !show->gpus.len && image->kind == show->kind;
}

static bool print_images(Arena *arena, const Show *show, Error *err) {
    Binary binary;
    if (!binary_read(arena, show->source, show->compiled, &binary, err))
        return false;
    Strs others = {0};
    bool shown = false, has_lto = false;
    VEC_EACH (module, binary.modules) {
        VEC_EACH (image, module->images) {
            Bytes content;
            has_lto |= image->kind == IMAGE_LTO;
            if (module->role == MODULE_EMBEDDED)
                continue;
            VEC_PUSH(arena, &others, image_name(arena, image));
            if (!is_wanted(show, module, image))
                continue;
            if (!image_is_readable(image) || !image_unpack(arena, image, &content))
                return binary_bad_image(&binary, module, err);
            printf("%s// %s\n", shown ? "\n" : "", image_name(arena, image));
            shown = true;
            if (show->kind == IMAGE_PTX)
                print_ptx(content);
            else if (!print_sass(arena, show, content, err))
                return false;
        }
    }
    return shown || error_set(err, STATUS_USAGE, "%s has no %s%s: it is compiled to %s%s",
                              show->source, image_kind_name(show->kind),
                              show->gpus.len ? " for that GPU" : "", strs_join(arena, others, ", "),
                              has_lto ? ". With lto the device link makes the SASS, so run "
                                        "cuobjdump -sass on the program"
                                      : "");
}

int cli_show(Arena *arena, const Options *options) {
    Error err;
    Strs words = options->words;
    if (words.len < 2 || words.len > 3 || !str_among(words.items[0], "ptx sass")) {
        error_set(&err, STATUS_USAGE,
                  "show takes ptx or sass and a source, as in 'cubuild show ptx src/kernel.cu'");
        return error_report(&err);
    }
    Show show = {str_eq(words.items[0], "ptx") ? IMAGE_PTX : IMAGE_SASS, .source = words.items[1]};
    if (!cli_parse_gpus(arena, options, &show.gpus, &err))
        return error_report(&err);
    int lock = cli_lock_build_folder(arena, options, &err);
    if (lock == LOCK_FAILED)
        return error_report(&err);
    Options own = *options;
    int status = configure_aside(arena, &own, STATE_FOLDER "/show/build", &err)
                     ? compile(arena, &own, lock, &show)
                     : error_report(&err);
    lock_release(lock);
    if (status != STATUS_OK || options->dry_run)
        return status;
    return print_images(arena, &show, &err) ? STATUS_OK : error_report(&err);
}
