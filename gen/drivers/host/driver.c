#include "drivers/host/driver.h"

#include "base/path.h"
#include "base/units.h"
#include "drivers/host/command.h"
#include "drivers/host/stages.h"
#include "os/process.h"
#include "preload/names.h"

typedef struct {
    const Request *request;
    Args args;
    HostFlags flags;
    const Compiler *compiler;
} HostCompile;

static bool claims(const char *program) {
    return names_host_compiler(path_base(program));
}

void host_parse(Request *request, Args *args, HostFlags *flags) {
    const Paths *paths = &request->site->paths;
    if (request->from_description) {
        *args = args_of_host(request->arena, paths, request->argv, flags);
        request->invocation = args_invocation(args, DEPFILE_ESCAPED);
        return;
    }
    HostCommand command = host_command_read(request->arena, paths, request->argv);
    *args = command.args;
    *flags = command.flags;
    args->compiler = fixed_folders_rename(paths->fixed, request->arena, command.args.compiler);
    request->invocation = args_invocation(args, command.is_clang ? DEPFILE_CLANG : DEPFILE_GCC);
    request->invocation.strips_colours = !command.wants_colours;
    request->invocation.removes_output = command.is_clang && !request->invocation.only_lists;
}

static bool parse(Request *request, Error *err) {
    (void)err;
    HostCompile *compile = request->notes = ARENA_NEW(request->arena, HostCompile);
    compile->request = request;
    host_parse(request, &compile->args, &compile->flags);
    if (compile->args.makes == MAKES_OBJECT || compile->args.makes == MAKES_DEVICE_CODE)
        request->invocation.declined = "a C or C++ compile of CUDA code";
    return true;
}

static void add_steering(Site *site, const char *program, Digest *key) {
    steering_add_variables(key, HOST_VARIABLES);
    steering_add_wrapper(site, key, &HOST_DRY_RUN, program, NULL);
}

/* The files that a compiler would take from the folders in these variables, in place of its own. */
static void add_overrides(Arena *arena, Digest *key) {
    static const char *const PLACES[][2] = {
        {"COMPILER_PATH", "as"},    {"COMPILER_PATH", "cc1"},       {"COMPILER_PATH", "cc1plus"},
        {"COMPILER_PATH", "ptxas"}, {"COMPILER_PATH", "fatbinary"}, {"LIBRARY_PATH", "specs"}};
    for (size_t i = 0; i < COUNT(PLACES); i++) {
        Strs folders = str_split(arena, env_get(PLACES[i][0]) ? env_get(PLACES[i][0]) : "", ":");
        VEC_EACH (folder, folders)
            if (file_exists(path_join(arena, *folder, PLACES[i][1])))
                digest_add_str(key, path_join(arena, *folder, PLACES[i][1]));
    }
}

Identity host_identify(const Request *request, const Args *args, const HostFlags *flags) {
    Arena *arena = request->arena;
    const char *program = file_find_program(arena, args->compiler, NULL);
    Digest key = digest_of(bytes_of(program));
    digest_add_strs(&key, args->flags);
    steering_add_program(request->site, &key, program, NULL);
    steering_add_program(request->site, &key, "as", NULL);
    /* Only the launcher's records say which headers are the system's, and have coloured messages.
     */
    if (!request->from_description) {
        digest_add_number(&key, args->makes);
        digest_add_number(&key, args->depfile.skip_system);
    }
    add_steering(request->site, program, &key);
    add_overrides(arena, &key);
    if (flags->native_cpu)
        steering_add_processor(arena, &key);
    return (Identity){key, .source = args_source_name(arena, &request->site->paths, args)};
}

static Identity identify(const Request *request) {
    const HostCompile *compile = request->notes;
    return host_identify(request, &compile->args, &compile->flags);
}

static Questions ask(Request *request) {
    HostCompile *compile = request->notes;
    return compiler_ask(request, compile->args.compiler, &compile->flags, (Strs){0},
                        request->answers, &compile->compiler);
}

static const char *own_depfile(const Request *request) {
    return path_join(request->arena, request->folder, HOST_DEPFILE);
}

static void trace(const Plan *plan, Trace *trace, Inputs none) {
    (void)none;
    const HostCompile *compile = plan->detail;
    const Request *request = compile->request;
    const char *depfile =
        plan->kind == PLAN_WHOLE ? own_depfile(request) : compile->args.depfile.path;
    if (depfile)
        compiler_trace(
            trace, (Preprocessing){compile->compiler, &compile->flags, request->invocation.source,
                                   compiler_read_depfile(trace, depfile, DEPFILE_ESCAPED),
                                   .keeps_names = true, .may_precompiled = true});
}

static Strs own_command(const HostCompile *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Strs argv =
        compiler_begin_command(request, compile->compiler, compile->args.compiler, &compile->flags);
    strs_append(arena, &argv, compile->args.flags);
    const char *rest[] = {"-o", request->temp_output, "-MD", "-MF", own_depfile(request)};
    strs_append(arena, &argv, (Strs){rest, COUNT(rest), 0});
    return argv;
}

static void trace_stages(const Plan *plan, Trace *trace, Inputs entered) {
    const HostCompile *compile = plan->detail;
    const Request *request = compile->request;
    Inputs named = compiler_read_depfile(trace, own_depfile(request), DEPFILE_ESCAPED);
    Inputs headers = host_stages_headers(request, named, entered);
    compiler_trace(trace,
                   (Preprocessing){compile->compiler, &compile->flags, request->invocation.source,
                                   headers, .keeps_names = compile->args.rebased,
                                   .may_precompiled = true});
    host_stages_trace_spelling(plan, trace);
}

static Inputs trace_late(const Plan *plan, Trace *trace) {
    const HostCompile *compile = plan->detail;
    host_stages_check_headers(compile->request, compile->compiler, trace);
    return (Inputs){0};
}

static Plan plan_stages(const HostCompile *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    bool only_lists = request->invocation.only_lists;
    HostStages stages = {request, compile->compiler, &compile->flags, compile->args.compiler,
                         .shows_preprocessor = only_lists};
    /* One stored result serves a terminal and a log, since the launcher can take colours out. */
    VEC_PUSH(arena, &stages.words, "-fdiagnostics-color=always");
    strs_append(arena, &stages.words, compile->args.flags);
    /* -M implies this. */
    if (only_lists)
        VEC_PUSH(arena, &stages.words, "-w");
    Plan plan = host_stages_plan(&stages);
    add_steering(request->site, compile->args.compiler, &plan.options);
    plan.trace = trace_stages;
    plan.trace_late = trace_late;
    plan.detail = compile;
    return plan;
}

static Plan plan(Request *request) {
    const HostCompile *compile = request->notes;
    const char *declined = request->invocation.declined;
    if (!declined)
        declined = compiler_why_declined(request, compile->compiler, !request->from_description);
    if (!request->from_description) {
        return declined
                   ? args_plan_whole(request, declined, (Strs){0}, "host compile", 600 * MEGABYTE)
                   : plan_stages(compile);
    }
    Plan plan =
        args_plan_whole(request, declined, own_command(compile), "host compile", 600 * MEGABYTE);
    if (compile->compiler->is_gcc)
        VEC_PUSH(request->arena, &plan.stages.items[0].command.argv, KEEP_HEADER_NAMES);
    plan.holds_folder = compile->flags.keeps_folder || compile->compiler->keeps_lines;
    plan.holds_seed = compile->flags.lto;
    plan.trace = trace;
    plan.detail = compile;
    return plan;
}

const Driver HOST_DRIVER = {claims, parse, identify, ask, plan, host_command_divide};

void host_add_steering(Site *site, const Rule *rule, Digest *digest) {
    add_steering(site, rule->args.items[0].text, digest);
}

void host_add_link_steering(Site *site, const Rule *rule, Digest *digest) {
    static const DryRunStyle LINKING = {"gcc g++ clang", "-### /dev/null -o /dev/null", " "};
    steering_add_wrapper(site, digest, &LINKING, rule->args.items[0].text, NULL);
    steering_add_variables(digest, "LIBRARY_PATH LD_RUN_PATH");
}
