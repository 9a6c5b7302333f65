#include "drivers/clang_cuda/stages.h"

#include "base/path.h"
#include "base/units.h"
#include "drivers/host/stages.h"
#include "drivers/ptx.h"
#include "os/clock.h"
#include "plan/ladder.h"

#define ARCH_LIST "-D__CUDA_ARCH_LIST__="
#define NAME_FOLDER "-fdebug-compilation-dir=* -fcoverage-compilation-dir=*"

/* The guesses are on the high side. A device compile's input is its preprocessed text, and a host
 * compile's the images. Raise a key version to disown its entries when some may be wrong. */
static const struct {
    const char *name;
    Estimate estimate;
    const char *key_version;
    bool uses_remote;
} TOOLS[CLANG_TOOL_COUNT] = {
    [CLANG_DEVICE] = {"device compile", {2000 * MILLISECOND, 200 * MEGABYTE, 100, 0, 0}, "1", true},
    [CLANG_HOST] = {"host compile", {1500 * MILLISECOND, 600 * MEGABYTE, 8, 0, 0}, NULL, false},
    [CLANG_PTXAS] = {"ptxas", {1000 * MILLISECOND, 200 * MEGABYTE, 100, 0, 1500}, "1", true},
    [CLANG_FATBINARY] = {"fatbinary", {30 * MILLISECOND, 100 * MEGABYTE, 4, 0, 0}, "1", false},
    [CLANG_PACKAGER] = {"packager", {30 * MILLISECOND, 100 * MEGABYTE, 4, 0, 0}, "1", false}};

/* The detail of the plan and of its stages. The preprocessors fill in the last two fields. */
typedef struct {
    const ClangCompile *compile;
    Plan traits; /* the plan without its stages */
    Strs depfiles;
    bool has_messages;
    const Trace *trace;
} Staging;

/* Keys. */

/* The job's arguments without what cannot reach its output. The CUID does only in relocatable
 * code, where it ends the names of static variables and kernels. */
static Strs options_of(const ClangCompile *compile, const ClangJob *job) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    const char *folder = str_format(arena, "%s/", request->folder);
    bool keeps_folder = compile->flags.keeps_folder || compile->compiler->keeps_lines;
    Strs options = {0};
    for (size_t i = 1; i < job->argv.len; i++) {
        const char *word = job->argv.items[i];
        bool is_idle = (clang_job_is_pass(job) && str_eq(word, job->output)) ||
                       (!compile->jobs.is_relocatable && str_starts(word, "-cuid=")) ||
                       (!keeps_folder && str_among(word, NAME_FOLDER));
        VEC_PUSH(arena, &options, is_idle ? "" : str_replace(arena, word, folder, "\1"));
    }
    return options;
}

/* One architecture's key follows the rules of the whole command's at rung 2. It lacks the list of
 * architectures where the text shows all that the list does. */
static Digest essence_of_device(const Stage *stage, const Text *text) {
    const Staging *staging = stage->detail;
    const Plan *plan = &staging->traits;
    ResultInputs inputs = {.texts = {&text, 1, 0}, .has_messages = staging->has_messages};
    bool ignores_lines = ladder_result_ignores_lines(plan, &inputs);
    bool needs_list = !plan->ignores_lines || text->has_open_pragma;
    Strs options = ignores_lines
                       ? host_stages_unshown(staging->compile->request->arena, stage->options)
                       : stage->options;
    Digest essence = ignores_lines ? text->loose : text->exact;
    digest_add_number(&essence, ignores_lines);
    VEC_EACH (option, options)
        if (needs_list || !str_starts(*option, ARCH_LIST))
            digest_add_str(&essence, *option);
    if (plan->warnings_are_errors)
        digest_add_strs(&essence, staging->compile->flags.definitions);
    digest_add(&essence, staging->trace->direct_reads);
    return ignores_lines ? essence : keys_of_sources(essence, staging->trace->inputs);
}

/* What was read. */

void clang_stages_trace(const ClangCompile *compile, Trace *trace, Inputs headers) {
    HostFlags flags = compile->flags;
    /* The jobs add clang's own header, but lack one of the user's that is precompiled. */
    flags.forced_includes = (Strs){0};
    strs_append(trace->arena, &flags.forced_includes, compile->flags.forced_includes);
    strs_append(trace->arena, &flags.forced_includes, compile->jobs.forced_includes);
    compiler_trace(trace,
                   (Preprocessing){compile->compiler, &flags, compile->request->invocation.source,
                                   headers, .keeps_names = true, .may_precompiled = true});
    if (compile->jobs.searches_differ)
        trace->untraceable = "its passes look for headers in different folders";
    VEC_EACH (job, compile->jobs.list) {
        VEC_EACH (path, job->programs)
            if (**path)
                trace_content(trace, *path, LISTED_NEVER);
        VEC_EACH (folder, flags.tool_folders)
            trace_presence(trace, path_join(trace->arena, *folder, path_base(job->argv.items[0])));
        /* clang takes the toolkit's version from this header, even under -nocudainc. */
        if (job->tool == CLANG_PTXAS)
            trace_named(trace, path_join(trace->arena, path_dir(trace->arena, job->argv.items[0]),
                                         "../include/cuda.h"));
    }
}

/* The last pass goes first, since a plain compile's depfile is that one's. */
static void trace_passes(const Plan *plan, Trace *trace, Inputs entered) {
    Staging *staging = (Staging *)plan->detail;
    Inputs named = {0};
    for (size_t i = staging->depfiles.len; i-- > 0;) {
        Inputs more = compiler_read_depfile(trace, staging->depfiles.items[i], DEPFILE_ESCAPED);
        VEC_EACH (header, more)
            VEC_PUSH(trace->arena, &named, *header);
    }
    clang_stages_trace(staging->compile, trace,
                       host_stages_headers(staging->compile->request, named, entered));
    host_stages_trace_spelling(plan, trace);
    staging->trace = trace;
}

/* A compile reads the sources after its key was made. If they have changed since, this returns the
 * source as unsettled, which keeps the compile's output from being stored. */
static Inputs trace_changes(const Plan *plan, Trace *trace) {
    (void)plan;
    bool has_changed = false;
    VEC_EACH (input, trace->inputs)
        has_changed |= input_is_outdated(input);
    Inputs changes = {0};
    if (has_changed || !digests_confirm(&trace->site->digests, trace->inputs))
        VEC_PUSH(trace->arena, &changes,
                 (Input){trace->inputs.items[0].path, .stamp = STAMP_UNKNOWN});
    return changes;
}

/* The stages. */

static const char *label_of(Arena *arena, const char *name, const ClangJob *job) {
    return job->arch ? str_format(arena, "%s %s", name, job->arch) : name;
}

static const char *file_of(const ClangCompile *compile, const ClangJob *job, const char *kind) {
    const Request *request = compile->request;
    return str_format(request->arena, "%s/pass%td.%s", request->folder,
                      job - compile->jobs.list.items, kind);
}

static Command command_of(const ClangCompile *compile, const ClangJob *job) {
    Arena *arena = compile->request->arena;
    Command command = {0};
    strs_append(arena, &command.argv, job->argv);
    strs_append(arena, &command.env, compile->request->env);
    return command;
}

/* A #warning is not in the text, and the compile prints it too. */
static bool note_messages(Arena *arena, const Stage *stage, const Outcome *outcome, Stage *again) {
    (void)arena, (void)again;
    ((Staging *)stage->detail)->has_messages |= outcome->out.len || outcome->err.len;
    return false;
}

static Stage preprocessor_for(Staging *staging, const ClangJob *job) {
    const ClangCompile *compile = staging->compile;
    Arena *arena = compile->request->arena;
    const char *text = file_of(compile, job, "ii"), *depfile = file_of(compile, job, "d");
    Stage stage = {label_of(arena, "preprocess", job),
                   command_of(compile, job),
                   .estimate = {200 * MILLISECOND, .memory = 150 * MEGABYTE},
                   .preprocesses = true,
                   .is_silent = true,
                   .amend = note_messages,
                   .detail = staging};
    VEC_EACH (word, stage.command.argv)
        *word = str_among(*word, "-S -emit-obj -emit-llvm-bc") ? "-E"
                : str_eq(*word, job->output)                   ? text
                                                               : *word;
    const char *rest[] = {"-dependency-file", depfile, "-MT", "text", "-sys-header-deps"};
    size_t count = COUNT(rest) - compile->request->invocation.depfile.skip_system;
    strs_append(arena, &stage.command.argv, (Strs){rest, count, 0});
    VEC_PUSH(arena, &stage.outputs, (StageFile){text, FILE_PLAIN});
    VEC_PUSH(arena, &staging->depfiles, depfile);
    return stage;
}

static Stage stage_of(const Staging *staging, const ClangJob *job) {
    const ClangCompile *compile = staging->compile;
    Arena *arena = compile->request->arena;
    Stage stage = {label_of(arena, TOOLS[job->tool].name, job),
                   command_of(compile, job),
                   job->inputs,
                   .estimate = TOOLS[job->tool].estimate,
                   .key_version = TOOLS[job->tool].key_version,
                   .tools = job->programs,
                   .options = options_of(compile, job),
                   .uses_remote = TOOLS[job->tool].uses_remote,
                   .detail = staging};
    VEC_PUSH(arena, &stage.outputs, (StageFile){job->output, FILE_PLAIN});
    if (job->tool == CLANG_DEVICE) {
        VEC_PUSH(arena, &stage.inputs, (StageFile){file_of(compile, job, "ii"), FILE_PLAIN});
        stage.needs_essence = true;
        stage.essence = essence_of_device;
    } else if (job->tool == CLANG_PTXAS) {
        stage.is_heavy = stage.messages_lack_lines = true;
        stage.dated_files = compile->jobs.line_info ? ptx_sources : NULL;
    }
    return stage;
}

Plan clang_stages_plan(const ClangCompile *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    /* The jobs' own words also show what -Xarch_device and configuration files add. */
    HostStages all = {request, compile->compiler, &compile->flags,
                      .program = compile->args.compiler};
    VEC_EACH (job, compile->jobs.list)
        strs_append(arena, &all.words, options_of(compile, job));
    Plan plan = host_stages_empty_plan(&all);
    steering_add_variables(&plan.options, HOST_VARIABLES);
    plan.warnings = compile->jobs.warnings;
    plan.failure_status = 1;
    plan.holds_mtimes = compile->jobs.line_info;
    plan.holds_seed = compile->cuid == CUID_FROM_SEED;
    /* No key says how such a message would number the macros of another command line. */
    plan.stub_in_text = "<command";
    plan.trace = trace_passes;
    plan.trace_late = trace_changes;
    Staging *staging = ARENA_NEW(arena, Staging);
    *staging = (Staging){compile, .traits = plan};
    plan.detail = staging;
    VEC_EACH (job, compile->jobs.list)
        if (clang_job_is_pass(job))
            VEC_PUSH(arena, &plan.stages, preprocessor_for(staging, job));
    VEC_EACH (job, compile->jobs.list)
        VEC_PUSH(arena, &plan.stages, stage_of(staging, job));
    return plan;
}
