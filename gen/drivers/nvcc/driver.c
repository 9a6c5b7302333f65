#include "drivers/nvcc/driver.h"

#include "base/path.h"
#include "base/units.h"
#include "drivers/host/stages.h"
#include "drivers/nvcc/args.h"
#include "drivers/nvcc/divide.h"
#include "drivers/nvcc/overlap.h"
#include "drivers/nvcc/stages.h"
#include "drivers/nvcc/threads.h"
#include "drivers/nvcc/tracing.h"
#include "os/process.h"
#include "preload/names.h"

#define VARIABLES                                                                                  \
    HOST_VARIABLES " NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS NVCC_CCBIN PTXAS_FLAGS CUDAFE_FLAGS "    \
                   "INCLUDES SYSTEM_INCLUDES LIBRARIES NVVM_FLAGS OCG_FLAGS NVLINK_FLAGS "         \
                   "NVASM_FLAGS LLVMC_FLAGS NV_NVVM_VERSION"

static bool claims(const char *program) {
    return names_nvcc(path_base(program));
}

static bool parse(Request *request, Error *err) {
    NvccCompile *compile = request->notes = ARENA_NEW(request->arena, NvccCompile);
    compile->request = request;
    compile->args = args_of_nvcc(request->arena, &request->site->paths, request->argv);
    request->invocation = args_invocation(&compile->args, DEPFILE_LINES);
    return args_check_names(request->arena, compile->args.inputs, compile->args.output, err);
}

/* What tells the command from others. */

static void add_nvcc_wrapper(Site *site, Digest *key, const char *nvcc, const char *ccbin) {
    /* Without --keep, the names of its files would hold a process id. */
    static const DryRunStyle STYLE = {"nvcc", "--keep --dryrun -c -x cu /dev/null", "#$ "};
    steering_add_wrapper(site, key, &STYLE, nvcc,
                         ccbin ? str_format(site->arena, "-ccbin=%s", ccbin) : NULL);
}

/* The variables, and the host compiler that nvcc will find. A plan shows neither in full, but it
 * names the programs, so only a key that is made before the plan needs their paths. */
static void add_host(const NvccCompile *compile, Digest *key, bool with_paths) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    const char *nvcc = file_find_program(arena, compile->args.compiler, NULL);
    const char *search =
        str_format(arena, "%s:%s", path_dir(arena, nvcc), env_get("PATH") ? env_get("PATH") : "");
    const char *ccbin = compile->args.host_compiler, *host = ccbin ? ccbin : "gcc";
    if (ccbin && file_info(ccbin).is_folder)
        host = path_join(arena, ccbin, "gcc");
    steering_add_variables(key, VARIABLES);
    if ((host = file_find_program(arena, host, search)))
        steering_add_wrapper(request->site, key, &HOST_DRY_RUN, host, NULL);
    if (!with_paths)
        return;
    steering_add_program(request->site, key, host ? host : "", search);
    steering_add_program(request->site, key, "as", search);
}

static Identity identify(const Request *request) {
    Arena *arena = request->arena;
    const NvccCompile *compile = request->notes;
    const Args *args = &compile->args;
    const char *nvcc = file_find_program(arena, args->compiler, NULL);
    Identity identity = {digest_of(bytes_of(nvcc)),
                         .source = args_source_name(arena, &request->site->paths, args)};
    Digest *key = &identity.command;
    digest_add_strs(key, args->flags);
    digest_add_number(key, args->depfile.path != NULL);
    steering_add_program(request->site, key, nvcc, NULL);
    add_nvcc_wrapper(request->site, key, nvcc, args->host_compiler);
    add_host(compile, key, true);
    /* The module id is made from the source's real path, and ptxas -g records its output's name. */
    digest_add_str(key, identity.source);
    if (args->makes == MAKES_DEVICE_CODE)
        digest_add_str(key, path_base(args->output));
    if (strstr(strs_join(arena, args->flags, " "), "=native"))
        steering_add_processor(arena, key);
    args_identify_code(arena, &request->site->paths, args, &identity);
    return identity;
}

static const char *ccbin_of(const Rule *rule) {
    for (size_t i = 1; i + 1 < rule->args.len; i++)
        if (rule->args.items[i].kind == ARG_TEXT && str_eq(rule->args.items[i].text, "-ccbin"))
            return rule->args.items[i + 1].text;
    return NULL;
}

void nvcc_add_steering(Site *site, const Rule *rule, Digest *digest) {
    const char *ccbin = ccbin_of(rule);
    steering_add_variables(digest, VARIABLES);
    add_nvcc_wrapper(site, digest, rule->args.items[0].text, ccbin);
    if (ccbin)
        steering_add_wrapper(site, digest, &HOST_DRY_RUN, ccbin, NULL);
}

/* The questions: first the dry run, and then where its host compiler looks for headers. */

/* nvcc with the command's flags, made to keep all of its files in the job's folder. */
static Command keeping_command(const NvccCompile *compile, bool dry_run) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Command command = {.one_stream = dry_run};
    VEC_PUSH(arena, &command.argv, compile->args.compiler);
    strs_append(arena, &command.argv, compile->args.flags);
    if (dry_run)
        VEC_PUSH(arena, &command.argv, "--dryrun");
    const char *rest[] = {"--keep", "--keep-dir", request->folder, "-o", request->temp_output};
    strs_append(arena, &command.argv, (Strs){rest, COUNT(rest), 0});
    /* We write the depfile, but asking for one changes the order of stages and so of messages. */
    const char *depfile[] = {"-MD", "-MF", path_join(arena, request->folder, "nvcc.d")};
    if (compile->args.depfile.path && compile->args.makes != MAKES_LIST)
        strs_append(arena, &command.argv, (Strs){depfile, COUNT(depfile), 0});
    strs_append(arena, &command.env, request->env);
    /* These are in `flags` already. */
    VEC_PUSH(arena, &command.env, "NVCC_PREPEND_FLAGS=");
    VEC_PUSH(arena, &command.env, "NVCC_APPEND_FLAGS=");
    return command;
}

static Questions ask(Request *request) {
    NvccCompile *compile = request->notes;
    Outcomes answers = request->answers;
    Questions questions = {.label = "dry run"};
    if (!answers.len) {
        VEC_PUSH(request->arena, &questions.commands, keeping_command(compile, true));
        return questions;
    }
    DryRun *dry_run = &compile->dry_run;
    if (!dry_run->stages.len)
        *dry_run = dry_run_parse(request->arena, answers.items[0].out.data, request->folder);
    bool is_traced = request->from_description || (!dry_run->declined && !answers.items[0].status);
    if (!dry_run->host_compiler || !is_traced)
        return questions;
    return compiler_ask(request, dry_run->host_compiler, &dry_run->host, dry_run->env,
                        (Outcomes){answers.items + 1, answers.len - 1, 0}, &compile->host);
}

/* The plan: in stages, whole with rung 1, or as given. */

static const char *why_unstaged(const NvccCompile *compile) {
    const DryRun *dry_run = &compile->dry_run;
    if (dry_run->unstaged)
        return dry_run->unstaged;
    VEC_EACH (word, compile->args.unknown_values)
        if (!dry_run_forwards(dry_run, *word))
            return **word == '-'
                       ? str_format(compile->request->arena, "nvcc has an unknown option: %.*s",
                                    (int)strcspn(*word, "="), *word)
                       : "nvcc has an unknown option with a value";
    Makes makes = compile->args.makes;
    /* A list takes only preprocessors. A host source may have one, and then its compile. */
    if (makes == MAKES_LIST || makes == MAKES_HOST_OBJECT) {
        VEC_EACH (run, dry_run->stages) {
            bool is_compile =
                makes != MAKES_LIST && run == &dry_run->stages.items[dry_run->stages.len - 1];
            if (run->kind != (is_compile ? TOOL_HOST : TOOL_PREPROCESS))
                return "nvcc's plan has an unknown shape";
        }
        return NULL;
    }
    Tool first = makes == MAKES_DEVICE_LINK ? TOOL_NVLINK : TOOL_PREPROCESS;
    bool makes_output = false;
    VEC_EACH (run, dry_run->stages)
        VEC_EACH (file, run->files)
            makes_output |=
                !(*file)->source && str_eq((*file)->path, compile->request->temp_output);
    if (dry_run->stages.items[0].kind != first || !makes_output)
        return "nvcc's plan has an unknown shape";
    return NULL;
}

/* Only the preprocessed texts tell what a command read when it runs whole. */
static bool can_cache_whole(const NvccCompile *compile) {
    bool preprocesses = false;
    VEC_EACH (run, compile->dry_run.stages)
        preprocesses |= run->kind == TOOL_PREPROCESS;
    return preprocesses && !compile->request->invocation.needs_plan &&
           compile->args.makes != MAKES_LIST && compile->args.makes != MAKES_HOST_OBJECT &&
           !strs_contain(compile->dry_run.unknown_words, compile->args.inputs.items[0]);
}

static Plan plan_whole(const NvccCompile *compile, const char *declined) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Command own = keeping_command(compile, false);
    if (request->seed && compile->dry_run.version >= SEEDS_SINCE)
        VEC_PUSH(arena, &own.argv, str_format(arena, "--frandom-seed=%u", request->seed));
    /* The host compile is the last to write this depfile. */
    VEC_PUSH(arena, &own.argv,
             str_format(arena, "-Xcompiler=-MD,-MF,'%s/" HOST_DEPFILE "','-fdebug-prefix-map=%s/='",
                        request->folder, request->folder));
    Plan plan = args_plan_whole(request, declined, own.argv, "nvcc", 2000 * MEGABYTE);
    plan.stages.items[0].threads = threads_asked(own.argv);
    Command *command = &plan.stages.items[0].command;
    if (!declined)
        command->env = own.env;
    if (compile->host && compile->host->is_gcc &&
        (declined ? request->from_description && compile->args.depfile.path
                  : compile->args.rebased))
        VEC_PUSH(arena, &command->argv, "-Xcompiler=" KEEP_HEADER_NAMES);
    /* The result is reused only in the same folder, which an unknown option may record, and with
     * the same seed, since objects with equal module ids cannot be device-linked. */
    plan.holds_folder = plan.holds_seed = true;
    plan.holds_mtimes = compile->dry_run.line_info;
    return plan;
}

/* nvcc only hands a C or C++ source to the host compiler. */
static Plan plan_host_source(const NvccCompile *compile) {
    const DryRun *dry_run = &compile->dry_run;
    const ToolRun *run = &dry_run->stages.items[dry_run->stages.len - 1];
    Arena *arena = compile->request->arena;
    HostFlags flags;
    Plan plan = host_stages_plan(
        &(HostStages){compile->request, compile->host, &dry_run->host, run->argv.items[0],
                      args_of_host(arena, &(Paths){0}, run->argv, &flags).flags, dry_run->env,
                      .shows_preprocessor = dry_run->stages.len > 1});
    plan.warnings = dry_run->warnings;
    return plan;
}

static Plan plan(Request *request) {
    NvccCompile *compile = request->notes;
    const char *declined = request->invocation.declined, *unstaged = NULL;
    if (!request->answers.len)
        return plan_whole(compile, declined);
    if (compile->host && compile->host->keeps_lines)
        compile->dry_run.host.keeps_lines = compile->dry_run.host.keeps_folder = true;
    bool refused = request->answers.items[0].status;
    bool is_host_source = compile->args.makes == MAKES_HOST_OBJECT;
    if (!compile->args.declined)
        unstaged = refused ? "nvcc's dry run fails" : why_unstaged(compile);
    if (!declined)
        declined = refused ? "nvcc refuses the command" : compile->dry_run.declined;
    if (!declined && compile->host)
        declined = compiler_why_declined(request, compile->host, compile->host->has_hidden_inputs);
    if (!declined && unstaged && !can_cache_whole(compile))
        declined = unstaged;
    Plan plan = declined || unstaged ? plan_whole(compile, declined)
                : is_host_source     ? plan_host_source(compile)
                                     : stages_plan(compile);
    if (plan.kind == PLAN_IN_STAGES) {
        add_host(compile, &plan.options, false);
        add_host(compile, &compile->steering, false);
        if (compile->dry_run.host.native_cpu)
            steering_add_processor(request->arena, &compile->steering);
        digest_add(&plan.shared_options, compile->steering);
    }
    if (plan.kind == PLAN_IN_STAGES && !request->is_plain && !is_host_source)
        overlap_stages(compile, &plan);
    plan.unstaged = unstaged;
    plan.trace = tracing_trace;
    plan.trace_late = tracing_trace_late;
    plan.would_read = tracing_would_read;
    plan.detail = compile;
    return plan;
}

const Driver NVCC_DRIVER = {claims, parse, identify, ask, plan, divide_nvcc};
