#include "drivers/nvcc/stages.h"

#include "base/path.h"
#include "base/units.h"
#include "drivers/nvcc/host_text.h"
#include "drivers/nvcc/link_inputs.h"
#include "drivers/nvcc/probe.h"
#include "drivers/nvcc/threads.h"
#include "drivers/nvcc/tool_options.h"
#include "drivers/ptx.h"
#include "os/clock.h"
#include "os/process.h"

/* The guesses are on the high side, and the pool corrects one that is too low while the stage runs.
 * The gauge is cudafe++, which has parsed the same code before cicc and the host compile start.
 * Raise a tool's key version to disown its entries when some may be wrong. */
static const struct {
    Estimate estimate;
    const char *key_version;
    bool uses_remote;
} TOOLS[TOOL_COUNT] = {
    [TOOL_PREPROCESS] = {{200 * MILLISECOND, 100 * MEGABYTE, 0, 0, 0}, NULL, false},
    [TOOL_CUDAFE] = {{800 * MILLISECOND, 200 * MEGABYTE, 100, 0, 0}, "1", false},
    [TOOL_CICC] = {{2500 * MILLISECOND, 300 * MEGABYTE, 0, 3, 0}, "2", true},
    [TOOL_PTXAS] = {{1000 * MILLISECOND, 200 * MEGABYTE, 100, 0, 1500}, "1", true},
    [TOOL_NVLINK] = {{300 * MILLISECOND, 500 * MEGABYTE, 0, 0, 0}, "1", true},
    [TOOL_FATBINARY] = {{30 * MILLISECOND, 100 * MEGABYTE, 4, 0, 0}, "1", false},
    [TOOL_HOST] = {{1000 * MILLISECOND, 200 * MEGABYTE, 0, 2, 0}, NULL, false}};

/* What the output holds besides code. */

/* IR holds the working folder. Under a base folder cicc runs in "/", so that checkouts agree. */
static bool runs_at_root(const NvccCompile *compile) {
    return compile->dry_run.makes_ir && !compile->dry_run.line_info &&
           compile->request->site->paths.base;
}

static bool device_code_holds_folder(const NvccCompile *compile) {
    return compile->dry_run.line_info || (compile->dry_run.makes_ir && !runs_at_root(compile));
}

static bool device_code_ignores_lines(const NvccCompile *compile) {
    return !compile->dry_run.line_info && !compile->dry_run.makes_ir;
}

/* A stage's arguments. */

/* The module id is made from the source's path, so a rebased one is the same in every checkout. */
static Strs rebased_arguments(const NvccCompile *compile, const ToolRun *run) {
    const Request *request = compile->request;
    Strs argv = {0};
    strs_append(request->arena, &argv, run->argv);
    for (size_t i = 1; i < argv.len; i++)
        if (str_eq(argv.items[i - 1], "--orig_src_path_name"))
            argv.items[i] = paths_rebase(request->arena, &request->site->paths, argv.items[i]);
    return argv;
}

/* For keys. The job's folder never counts. Base names do `with_names`, for tools that record them.
 */
static Strs options_of(const NvccCompile *compile, const ToolRun *run, bool with_names) {
    const Request *request = compile->request;
    const char *folder = str_format(request->arena, "%s/", request->folder);
    Strs argv = rebased_arguments(compile, run);
    VEC_EACH (item, run->files) {
        const ToolFile *file = *item;
        bool named = with_names && (compile->args.makes != MAKES_OBJECT ||
                                    !str_eq(file->path, request->temp_output));
        argv.items[file->arg] =
            str_replace(request->arena, argv.items[file->arg], named ? folder : file->path, "\1");
    }
    return (Strs){argv.items + 1, argv.len - 1, 0};
}

/* How the host compiler names an included intermediate file under a plain `nvcc --keep`. */
static const char *included_name(const NvccCompile *compile, const char *path) {
    return str_format(compile->request->arena, "%s%s", compile->dry_run.clang ? "./" : "",
                      path_base(path));
}

/* Debug information must name the intermediate files as it does under a plain `nvcc --keep`. */
static void finish_host_command(const NvccCompile *compile, Command *command) {
    Arena *arena = compile->request->arena;
    const char *folder = compile->request->folder;
    const char *rest[] = {str_format(arena, "-fdebug-prefix-map=%s/=", folder), "-MD", "-MF",
                          path_join(arena, folder, HOST_DEPFILE)};
    strs_append(arena, &command->argv, (Strs){rest, COUNT(rest), 0});
    VEC_EACH (run, compile->dry_run.stages) {
        const char *path = tool_run_value(run, "--embedded-fatbin");
        if (path && compile->dry_run.clang)
            VEC_PUSH(
                arena, &command->argv,
                str_format(arena, "-fdebug-prefix-map=%s=%s", path, included_name(compile, path)));
    }
    /* Sanitizers record paths past any prefix map, so they get one that is always the same. */
    if (!compile->dry_run.host.sanitized)
        return;
    command->folder = folder;
    VEC_EACH (word, command->argv)
        *word = str_replace(arena, *word, folder, COMMAND_FOLDER);
}

static Command command_of(const NvccCompile *compile, const ToolRun *run, const char *program) {
    const Request *request = compile->request;
    const DryRun *dry_run = &compile->dry_run;
    Arena *arena = request->arena;
    Strs arguments = rebased_arguments(compile, run);
    Command command = {0};
    VEC_PUSH(arena, &command.argv, *program ? program : arguments.items[0]);
    if (request->seed && run->makes_module_id && dry_run->version >= SEEDS_SINCE) {
        VEC_PUSH(arena, &command.argv, "--frandom-seed");
        VEC_PUSH(arena, &command.argv, str_format(arena, "%u", request->seed));
    }
    if (request->seed && run->kind == TOOL_HOST && dry_run->host.lto)
        VEC_PUSH(arena, &command.argv, str_format(arena, "-frandom-seed=%u", request->seed));
    if (run->kind == TOOL_PREPROCESS || run->kind == TOOL_HOST)
        strs_append(arena, &command.argv, compiler_name_options(request, compile->host));
    strs_append(arena, &command.argv, (Strs){arguments.items + 1, arguments.len - 1, 0});
    strs_append(arena, &command.env, request->env);
    strs_append(arena, &command.env, dry_run->env);
    /* Or gcc would turn a rebased -isystem folder back into this checkout's, if that is shorter. */
    if (run->kind == TOOL_PREPROCESS && compile->args.rebased && !dry_run->clang)
        VEC_PUSH(arena, &command.argv, KEEP_HEADER_NAMES);
    if (run->kind == TOOL_HOST)
        finish_host_command(compile, &command);
    return command;
}

/* What happens just before and just after a stage. */

/* The host code names the stub without a folder, and the stub names itself with one. Where names
 * are recorded they must be the same, as they are under a plain `nvcc --keep`. */
static void drop_stubs_folder(Arena *arena, const NvccCompile *compile, const char *path) {
    Bytes stub;
    if (!file_read(arena, path, &stub, NULL))
        return;
    const char *renamed = str_replace(arena, stub.data, path, path_base(path));
    const char *name = included_name(compile, path);
    file_replace(path, bytes_of(str_format(arena, "# 1 \"%s\"\n%s", name, renamed)), NULL);
}

/* A file that cannot be read or written here fails the host compile, which then says why. */
static bool name_stub(Arena *arena, const Stage *stage) {
    const NvccCompile *compile = stage->detail;
    const char *text = NULL;
    VEC_EACH (run, compile->dry_run.stages) {
        if (run->kind == TOOL_CUDAFE)
            text = tool_run_value(run, "--gen_c_file_name");
        if (!run->feeds_host || !text)
            continue;
        const char *stub = tool_run_file(run, FILE_STUB, true)->path;
        host_text_name_stub(text, path_base(stub));
        if (compile->dry_run.host.keeps_lines)
            drop_stubs_folder(arena, compile, stub);
    }
    return true;
}

/* Before --frandom-seed, the id of a source with no external symbol ends in its mtime and a process
 * id. This puts our seed there, and has the front end run again with that id. */
static bool seed_module_id(Arena *arena, const Stage *stage, const Outcome *outcome, Stage *again) {
    const NvccCompile *compile = stage->detail;
    const StageFile *file = stage_file(stage->outputs, FILE_ID);
    Bytes id;
    const char *pid = file_read(arena, file->path, &id, NULL) ? strrchr(id.data, '_') : NULL;
    if (outcome->status || !pid || pid - id.data < 10 || !pid[1] ||
        pid[1 + strspn(pid + 1, "0123456789")] || pid[-9] != '_' ||
        strspn(pid - 8, "0123456789abcdef") != 8)
        return false;
    const char *seeded =
        str_format(arena, "%.*s_%08x", (int)(pid - 9 - id.data), id.data, compile->request->seed);
    *again = *stage;
    again->command.argv = (Strs){0};
    again->inputs = again->outputs = (StageFiles){0};
    VEC_EACH (word, stage->command.argv)
        if (!str_eq(*word, "--gen_module_id_file"))
            VEC_PUSH(arena, &again->command.argv, *word);
    VEC_EACH (input, stage->inputs)
        VEC_PUSH(arena, &again->inputs, *input);
    VEC_EACH (output, stage->outputs)
        VEC_PUSH(arena, output == file ? &again->inputs : &again->outputs, *output);
    return file_write(file->path, bytes_of(seeded), NULL);
}

/* What is particular to each tool. */

/* The options that say nothing of which source is compiled. */
static void add_shared_options(Digest *digest, Strs options, const char *others) {
    for (size_t i = 0; i < options.len; i++)
        if (!i || !str_among(options.items[i - 1], others))
            digest_add_str(digest, options.items[i]);
}

/* The stub's name changes with the list of architectures. cudafe++ only writes it at the end of its
 * output, where the host compile corrects it. */
static Digest essence_of_cudafe(const Stage *stage, const Text *text) {
    if (!text)
        return (Digest){0};
    Digest essence = text->exact;
    add_shared_options(&essence, stage->options, "--stub_file_name");
    return essence;
}

static void describe_cicc(const NvccCompile *compile, const ToolRun *run, Stage *stage) {
    const Request *request = compile->request;
    const char *libraries = dry_run_variable(&compile->dry_run, "NVVMIR_LIBRARY_DIR");
    const char *libdevice =
        libraries ? path_join(request->arena, libraries, "libdevice.10.bc") : "";
    VEC_PUSH(request->arena, &stage->tools, file_exists(libdevice) ? libdevice : "");
    if (libraries)
        VEC_PUSH(request->arena, &stage->toolkit_files, libdevice);
    stage->is_heavy = true;
    stage->holds_folder = device_code_holds_folder(compile);
    stage->ignores_lines = device_code_ignores_lines(compile);
    stage->stub_is_compiled = run->feeds_host;
    stage->stub_ignores_lines =
        !run->feeds_host || (!compile->dry_run.host.keeps_lines && !request->is_plain);
    stage->shortcut = probe_shortcut(&compile->dry_run, run);
    if (runs_at_root(compile))
        stage->command = probe_at_root(request->arena, stage->command, request->site->paths.cwd);
}

static void describe_nvlink(const NvccCompile *compile, const ToolRun *run, Stage *stage) {
    Arena *arena = compile->request->arena;
    stage->links = true;
    stage->is_heavy = strs_contain(run->argv, "-dlto") || strs_contain(run->argv, "-lto");
    if (!stage->is_heavy)
        return;
    stage->estimate.memory = 2000 * MEGABYTE;
    stage->other_files = link_inputs_list(arena, &compile->dry_run, run);
    const char *nvvm = tool_run_value(run, "-nvvmpath");
    if (nvvm)
        VEC_PUSH(arena, &stage->toolkit_files, path_join(arena, nvvm, "lib64/libnvvm.so"));
}

/* Where it writes the images as C for the host compile, nothing reads them in their binary form. */
static void describe_fatbinary(const ToolRun *run, Stage *stage) {
    const NvccCompile *compile = stage->detail;
    const char *binary = tool_run_value(run, "--create");
    VEC_EACH (file, stage->outputs)
        if (binary && str_eq(file->path, binary) && tool_run_value(run, "--embedded-fatbin") &&
            !str_eq(binary, compile->request->temp_output))
            file->role = FILE_UNUSED;
}

/* The host compile includes files that its command does not name. */
static void describe_host(const NvccCompile *compile, const Plan *plan, Stage *stage) {
    Arena *arena = compile->request->arena;
    stage->inputs = (StageFiles){0};
    VEC_EACH (earlier, plan->stages)
        VEC_EACH (file, earlier->outputs)
            if (file->role != FILE_UNUSED)
                VEC_PUSH(arena, &stage->inputs, *file);
    strs_append(arena, &stage->tools, compile->host->programs);
    stage->prepare = name_stub;
}

static Stage stage_of(const NvccCompile *compile, const Plan *plan, const ToolRun *run) {
    Arena *arena = compile->request->arena;
    const DryRun *dry_run = &compile->dry_run;
    const char *program = dry_run_program(arena, dry_run, run->argv.items[0]);
    Stage stage = {
        .label = run->label,
        .command = command_of(compile, run, program),
        .estimate = TOOLS[run->kind].estimate,
        .key_version = TOOLS[run->kind].key_version,
        .options = options_of(compile, run, dry_run->device_debug || run->kind == TOOL_FATBINARY),
        /* This one variable is read by the tools, and so does not show in the plan. */
        .environment = env_get("NV_NVVM_VERSION"),
        .preprocesses = run->kind == TOOL_PREPROCESS,
        .uses_remote = TOOLS[run->kind].uses_remote,
        .detail = compile};
    VEC_PUSH(arena, &stage.tools, program);
    VEC_EACH (file, run->files)
        VEC_PUSH(arena, (*file)->source ? &stage.inputs : &stage.outputs,
                 (StageFile){(*file)->path, (*file)->role});
    if (run->makes_module_id && compile->request->seed && dry_run->version < SEEDS_SINCE)
        stage.amend = seed_module_id;
    if (run->kind == TOOL_CUDAFE) {
        stage.essence = essence_of_cudafe;
    } else if (run->kind == TOOL_CICC) {
        describe_cicc(compile, run, &stage);
    } else if (run->kind == TOOL_PTXAS) {
        stage.is_heavy = stage.messages_lack_lines = true;
        stage.dated_files = dry_run->line_info ? ptx_sources : NULL;
    } else if (run->kind == TOOL_NVLINK) {
        describe_nvlink(compile, run, &stage);
    } else if (run->kind == TOOL_FATBINARY) {
        describe_fatbinary(run, &stage);
    } else if (run->kind == TOOL_HOST) {
        describe_host(compile, plan, &stage);
    }
    threads_describe(compile, run, &stage);
    return stage;
}

/* The host compile needs the search path only for the few headers that nvcc adds to its text, and
 * tracing_would_read checks those. */
static void add_without_folders(Digest *digest, Strs options) {
    for (size_t i = 0; i < options.len; i++) {
        const char *option = options.items[i];
        if (str_among(option, "-I -isystem"))
            i++;
        else if (!str_starts(option, "-I"))
            digest_add_str(digest, option);
    }
}

Plan stages_plan(const NvccCompile *compile) {
    const Request *request = compile->request;
    const DryRun *dry_run = &compile->dry_run;
    Plan plan = {.kind = PLAN_IN_STAGES,
                 .caveat = probe_caveat(dry_run),
                 .warnings = dry_run->warnings,
                 .gauge = tool_name(TOOL_CUDAFE),
                 .ignores_lines = !dry_run->host.keeps_lines && !request->invocation.links &&
                                  device_code_ignores_lines(compile),
                 .lambdas_hold_lines = dry_run->clang,
                 .holds_folder = (dry_run->host.keeps_folder && !request->fixed_cwd) ||
                                 device_code_holds_folder(compile),
                 .holds_mtimes = dry_run->line_info,
                 .holds_seed = dry_run->host.lto,
                 .seed_in_id = str_format(request->arena, "_%08x", request->seed),
                 .stub_in_text = ".stub.c",
                 .preamble = compile->args.makes == MAKES_OBJECT ? "/cuda_runtime.h" : NULL};
    if (dry_run->host.keeps_folder && request->fixed_cwd)
        digest_add_str(&plan.options, request->fixed_cwd);
    if (dry_run->host.native_cpu)
        steering_add_processor(request->arena, &plan.options);
    VEC_EACH (run, dry_run->stages) {
        Stage stage = stage_of(compile, &plan, run);
        VEC_PUSH(request->arena, &plan.stages, stage);
        /* A preprocessor's options show in its text. */
        digest_add_number(&plan.options, run->kind);
        if (run->kind == TOOL_HOST && !request->invocation.links)
            add_without_folders(&plan.options, options_of(compile, run, true));
        else if (run->kind != TOOL_PREPROCESS)
            digest_add_strs(&plan.options, options_of(compile, run, true));
        if (run->kind == TOOL_CUDAFE || run->kind == TOOL_CICC || run->kind == TOOL_HOST)
            add_shared_options(&plan.shared_options, stage.options,
                               "--orig_src_* --stub_file_name --include_file_name");
    }
    return plan;
}
