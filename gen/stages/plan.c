#include "stages/plan.h"

#include "base/path.h"
#include "base/shell.h"
#include "os/file.h"
#include "stages/tool_options.h"

#include <stdlib.h>

typedef struct {
    Arena *arena;
    const char *keep; /* with its slash */
    Plan plan;
    Map outputs; /* StageFile by path */
} Parser;

static void decline(Parser *parser, const char *format, const char *detail) {
    if (!parser->plan.declined)
        parser->plan.declined = str_replace(parser->arena, format, "%s", detail);
}

const char *plan_variable(const Plan *plan, const char *name) {
    VEC_EACH (entry, plan->env)
        if (str_starts(*entry, name) && (*entry)[strlen(name)] == '=')
            return *entry + strlen(name) + 1;
    return NULL;
}

const char *stage_value(const Stage *stage, const char *option) {
    for (size_t i = 1; i < stage->argv.len; i++) {
        const char *rest = str_after(stage->argv.items[i], option);
        if (rest && *rest == '=')
            return rest + 1;
        if (rest && !*rest && i + 1 < stage->argv.len)
            return stage->argv.items[i + 1];
    }
    return NULL;
}

StageFile *stage_file(const Stage *stage, FileRole role, bool output) {
    VEC_EACH (file, stage->files)
        if ((*file)->role == role && !(*file)->source == output)
            return *file;
    return NULL;
}

static bool classify(Stage *stage) {
    for (StageKind kind = STAGE_CUDAFE; kind < STAGE_HOST; kind++) {
        stage->kind = kind;
        if (str_eq(path_base(stage->argv.items[0]), tool_name(kind)))
            return true;
    }
    stage->kind = strs_contain(stage->argv, "-E") ? STAGE_PREPROCESS : STAGE_HOST;
    return stage_value(stage, "-x") &&
           (stage->kind == STAGE_PREPROCESS || strs_contain(stage->argv, "-c"));
}

static const char *label_of(Arena *arena, const Stage *stage) {
    const char *arch = stage->kind == STAGE_PREPROCESS ? stage_value(stage, "-D__CUDA_ARCH__")
                       : stage->kind == STAGE_NVLINK   ? stage_value(stage, "--arch")
                                                       : stage_value(stage, "-arch");
    return arch ? str_format(arena, "%s %s", tool_name(stage->kind), arch) : tool_name(stage->kind);
}

static void add_file(Parser *parser, Stage *stage, size_t arg, const char *start) {
    const char *word = stage->argv.items[arg];
    const char *option = start == word ? stage->argv.items[arg - 1] : word;
    StageFile *file = ARENA_NEW(parser->arena, StageFile);
    *file = (StageFile){.arg = arg, .stage = parser->plan.stages.len};
    file->path = arena_copy(parser->arena, start, strcspn(start, start == word ? "" : "\","));
    if (str_eq(option, "--module_id_file_name"))
        file->role = ROLE_MODULE_ID;
    else if (str_eq(option, "--stub_file_name"))
        file->role = ROLE_STUB;
    else if (stage->kind == STAGE_CICC &&
             str_among(option, "--gen_c_file_name --gen_device_file_name"))
        file->role = ROLE_UNUSED;
    bool output = file->role == ROLE_MODULE_ID
                      ? stage->makes_module_id
                      : file->role || str_among(option, "-o -olto --gen_c_file_name --create=* "
                                                        "--embedded-fatbin=* "
                                                        "--register-link-binaries=*");
    const char *name = str_after(file->path, parser->keep);
    if (!name || str_among(path_clean(parser->arena, name), ". .. ../* /*"))
        decline(parser, "nvcc's plan has an odd path for %s", tool_name(stage->kind));
    StageFile *made = map_get(&parser->outputs, file->path);
    if (output && made && str_starts(option, "--register-link-binaries=")) {
        /* Every nvlink names this file, and leaves it alone if it exists: the first one's counts.
         */
        const char *own = str_format(parser->arena, "%s.%zu", file->path, file->stage);
        stage->argv.items[arg] = str_replace(parser->arena, word, file->path, own);
        file->path = own;
    } else if (output == (made != NULL) || (made && made->stage == file->stage)) {
        decline(parser, "nvcc's plan has a file of unknown origin for %s", tool_name(stage->kind));
    } else if (output) {
        map_put(parser->arena, &parser->outputs, file->path, NULL)->pointer = file;
    } else {
        file->source = made;
    }
    VEC_PUSH(parser->arena, &stage->files, file);
}

static void judge_host_stage(Parser *parser, const Stage *stage) {
    HostFlags flags, *all = &parser->plan.host;
    Args args = args_of_host(parser->arena, &(Place){0}, stage->argv, &flags);
    if (args.declined || args.depfile.path || strs_contain(stage->argv, "-MD") ||
        strs_contain(stage->argv, "-MMD"))
        decline(parser, "%s", args.declined ? args.declined : "the host compiler writes a depfile");
    all->keeps_lines |= flags.keeps_lines;
    all->keeps_place |= flags.keeps_place;
    all->native_cpu |= flags.native_cpu;
    all->sanitized |= flags.sanitized;
    all->lto |= flags.lto;
    all->uses_clock |= flags.uses_clock;
    if (!all->search_flags.len) {
        all->search_flags = flags.search_flags;
        all->forced_includes = flags.forced_includes;
    }
    const char *major = stage_value(stage, "-D__CUDACC_VER_MAJOR__");
    const char *minor = stage_value(stage, "-D__CUDACC_VER_MINOR__");
    if (major && minor)
        parser->plan.version =
            (int)(strtol(major, NULL, 10) % 1000 * 100 + strtol(minor, NULL, 10) % 100);
}

static void judge_tool_stage(Parser *parser, const Stage *stage) {
    Plan *plan = &parser->plan;
    Strs link_inputs = {0};
    for (size_t i = 1; i < stage->argv.len; i++) {
        const char *word = stage->argv.items[i];
        if (*word == '-') {
            const char *name = arena_copy(parser->arena, word, strcspn(word, "="));
            if (!tool_option_is_known(stage->kind, name))
                decline(parser, "nvcc's plan has an unknown option: %s",
                        str_format(parser->arena, "%s %s", tool_name(stage->kind), name));
            plan->device_debug |= str_among(name, "-g --debug_mode --device-debug --debug");
            plan->line_info |=
                str_among(name, "-generate-line-info --generate-line-info -lineinfo");
            plan->makes_ir |= str_among(name, "-lto -olto --emit-optix-ir");
            plan->clang |= str_eq(name, "--clang");
        } else if (!str_starts(word, parser->keep) &&
                   !str_among(stage->argv.items[i - 1],
                              "--orig_src_* --host-ccbin --stub_file_name --include_file_name") &&
                   file_info(word).is_regular) {
            if (stage->kind != STAGE_NVLINK)
                decline(parser, "%s is given a file of the user's", tool_name(stage->kind));
            VEC_PUSH(parser->arena, &link_inputs, word);
        }
    }
    plan->line_info |= plan->device_debug;
    if (stage->kind == STAGE_NVLINK)
        plan->link_inputs = link_inputs;
}

static void add_stage(Parser *parser, const char *line) {
    Stage stage = {0};
    const char *cicc_folder = plan_variable(&parser->plan, "CICC_PATH");
    const char *rest = cicc_folder ? str_after(line, "\"$CICC_PATH/cicc\"") : NULL;
    if (rest)
        VEC_PUSH(parser->arena, &stage.argv, path_join(parser->arena, cicc_folder, "cicc"));
    if (!shell_split(parser->arena, rest ? rest : line, &stage.argv) || !stage.argv.len) {
        decline(parser, "%s", "nvcc's plan needs a shell");
        return;
    }
    if (!classify(&stage)) {
        decline(parser, "nvcc's plan has an unknown tool: %s", path_base(stage.argv.items[0]));
        return;
    }
    stage.label = label_of(parser->arena, &stage);
    stage.makes_module_id = strs_contain(stage.argv, "--gen_module_id_file");
    for (size_t i = 1; i < stage.argv.len; i++) {
        const char *start = strstr(stage.argv.items[i], parser->keep);
        if (start)
            add_file(parser, &stage, i, start);
    }
    if (stage.kind == STAGE_PREPROCESS || stage.kind == STAGE_HOST)
        judge_host_stage(parser, &stage);
    else
        judge_tool_stage(parser, &stage);
    bool has_output = stage_file(&stage, ROLE_OTHER, true);
    bool has_input = stage_file(&stage, ROLE_OTHER, false);
    if ((!has_output && stage.kind != STAGE_PTXAS) ||
        (stage.makes_module_id && !stage_file(&stage, ROLE_MODULE_ID, true)) ||
        (!has_input && stage.kind >= STAGE_CUDAFE && stage.kind <= STAGE_PTXAS))
        decline(parser, "nvcc's plan has unknown files for %s", tool_name(stage.kind));
    VEC_PUSH(parser->arena, &parser->plan.stages, stage);
}

static void add_line(Parser *parser, const char *line) {
    size_t name_len = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (name_len && line[name_len] == '=') {
        if (str_among(line, "PATH=* LD_LIBRARY_PATH=* CICC_PATH=* NVVMIR_LIBRARY_DIR=* _HERE_=*"))
            VEC_PUSH(parser->arena, &parser->plan.env, line);
    } else if (!str_starts(line, "rm ") && !str_starts(line, "-- Filter Dependencies --")) {
        add_stage(parser, line);
    }
}

/* cudafe++ names the stub that its output includes, without a folder. */
static void find_host_stub(Plan *plan) {
    const char *included = NULL;
    VEC_EACH (stage, plan->stages) {
        const StageFile *stub = stage_file(stage, ROLE_STUB, true);
        if (stage->kind == STAGE_CUDAFE)
            included = stage_value(stage, "--stub_file_name");
        stage->feeds_host = stub && included && str_eq(path_base(stub->path), included);
    }
}

Plan plan_parse(Arena *arena, const char *dry_run, const char *keep_dir) {
    Parser parser = {.arena = arena, .keep = str_format(arena, "%s/", keep_dir)};
    Buf warnings = buf_new(arena);
    Bytes rest = bytes_of(dry_run);
    for (Bytes line; bytes_next_line(&rest, &line);) {
        if (str_starts(line.data, "#$ "))
            add_line(&parser, arena_copy(arena, line.data + 3, strcspn(line.data + 3, "\n")));
        else
            buf_add(&warnings, line.data, line.len);
    }
    if (!parser.plan.stages.len)
        decline(&parser, "%s", "nvcc's plan is empty");
    parser.plan.warnings = buf_bytes(&warnings);
    find_host_stub(&parser.plan);
    return parser.plan;
}
