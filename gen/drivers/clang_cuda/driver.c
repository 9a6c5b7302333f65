#include "drivers/clang_cuda/driver.h"

#include "base/path.h"
#include "base/units.h"
#include "drivers/clang_cuda/stages.h"
#include "drivers/host/driver.h"
#include "drivers/host/response_files.h"
#include "os/file.h"

/* The first clang whose front end refuses a wrong SOURCE_DATE_EPOCH. */
enum { CHECKS_EPOCH_SINCE = 16 };

typedef struct {
    ClangCompile compile;
    bool knows_compiler;
    size_t first_answer; /* after those about the compiler */
} Notes;

bool clang_cuda_is_compiler(const char *path) {
    Arena *arena = arena_new();
    const char *real = file_real_path(arena, path);
    const char *names = str_format(arena, "%s/%s", path_base(path), real ? path_base(real) : "");
    bool is_clang = strstr(names, "clang") && !strstr(names, "nvcc");
    arena_free(arena);
    return is_clang;
}

/* clang makes a relocatable object's module id from its source's name, so making the names relative
 * must not give one name to the sources of two folders. This one leads through the base folder. */
static void keep_source_apart(Request *request, Args *args) {
    Arena *arena = request->arena;
    const Paths *paths = &request->site->paths;
    const char *source = args->inputs.items[0];
    const char *rest = path_under(path_resolve(arena, paths->cwd, source), paths->real_base);
    if (!rest || strs_contain(response_files_expand(arena, request->argv), source))
        return;
    const char *name = path_join(arena, path_relative(arena, paths->real_base, paths->cwd), rest);
    VEC_EACH (flag, args->flags)
        *flag = *flag == source ? name : *flag;
    request->invocation.source = args->inputs.items[0] = name;
}

static bool parse(Request *request, Error *err) {
    (void)err;
    Notes *notes = request->notes = ARENA_NEW(request->arena, Notes);
    ClangCompile *compile = &notes->compile;
    Invocation *invocation = &request->invocation;
    compile->request = request;
    host_parse(request, &compile->args, &compile->flags);
    invocation->verb = "CUDA";
    invocation->has_seed = false;
    VEC_EACH (flag, compile->args.flags)
        invocation->has_seed |= str_starts(*flag, "-cuid=");
    bool is_shared = request->site->paths.base || invocation->is_rebased;
    if (compile->args.relocatable && !invocation->has_seed)
        compile->cuid = request->from_description || is_shared ? CUID_FROM_SEED : CUID_FROM_CLANG;
    if (compile->args.relocatable && !request->from_description &&
        *paths_subfolder(&request->site->paths))
        keep_source_apart(request, &compile->args);
    return true;
}

static Identity identify(const Request *request) {
    Arena *arena = request->arena;
    const Notes *notes = request->notes;
    const ClangCompile *compile = &notes->compile;
    const Args *args = &compile->args;
    Identity identity = host_identify(request, args, &compile->flags);
    Digest *key = &identity.command;
    /* These decide which toolkit clang finds by itself, and which of the tools that it lacks. */
    Strs programs = str_split(
        arena, "ptxas /usr/local/cuda/bin/ptxas llvm-offload-binary clang-offload-packager", " ");
    VEC_EACH (program, programs)
        steering_add_program(request->site, key, *program, NULL);
    /* ptxas -g records its output's name. */
    if (args->makes == MAKES_DEVICE_CODE)
        digest_add_str(key, path_base(args->output));
    if (compile->cuid == CUID_FROM_SEED)
        args_identify_code(arena, &request->site->paths, args, &identity);
    if (compile->cuid == CUID_FROM_CLANG) {
        digest_add_strs(key, response_files_expand(arena, request->argv));
        digest_add_str(key, identity.source);
    }
    return identity;
}

/* The questions: where clang looks for headers, what its jobs are, and perhaps their CUID. */

static Questions ask_about_compiler(Request *request, ClangCompile *compile) {
    Arena *arena = request->arena;
    HostFlags flags = {0};
    strs_append(arena, &flags.search_flags, compile->flags.search_flags);
    strs_append(arena, &flags.search_flags, str_split(arena, "--cuda-host-only -x cuda", " "));
    return compiler_ask(request, compile->args.compiler, &flags, (Strs){0}, request->answers,
                        &compile->compiler);
}

/* For a declined command it only shows which tools run. */
static Command dry_run_command(const ClangCompile *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Command command = {.one_stream = true};
    Strs *argv = &command.argv;
    strs_append(arena, &command.env, request->env);
    if (compile->args.declined) {
        strs_append(arena, argv, request->argv);
        VEC_PUSH(arena, argv, "-###");
        return command;
    }
    VEC_PUSH(arena, argv, compile->args.compiler);
    strs_append(arena, argv, compiler_name_options(request, compile->compiler));
    /* One stored result serves a terminal and a log, since the launcher can take colours out. */
    if (!request->from_description)
        VEC_PUSH(arena, argv, "-fdiagnostics-color=always");
    if (compile->cuid == CUID_FROM_SEED)
        VEC_PUSH(arena, argv, str_format(arena, "-cuid=%08x", request->seed));
    strs_append(arena, argv, compile->args.flags);
    const char *rest[] = {"-o", request->temp_output, "-###"};
    strs_append(arena, argv, (Strs){rest, COUNT(rest), 0});
    return command;
}

/* -### would itself be part of the hash. So this is the user's very command, which prints its first
 * job as it starts it. That job fails before it reads anything. clang then removes the job's
 * output, and runs no other. */
static Command cuid_command(const Request *request) {
    Command command = {request->argv, .one_stream = true};
    strs_append(request->arena, &command.env, request->env);
    VEC_PUSH(request->arena, &command.env, "CC_PRINT_OPTIONS=1");
    VEC_PUSH(request->arena, &command.env, "SOURCE_DATE_EPOCH=none");
    return command;
}

/* The first job must be sure to fail, which a wrapper could prevent, and its output must not be the
 * user's. */
static bool may_ask_for_cuid(const ClangCompile *compile) {
    const ClangJobs *jobs = &compile->jobs;
    return !jobs->declined && jobs->list.len > 1 &&
           compile->compiler->version >= CHECKS_EPOCH_SINCE &&
           file_is_same(file_info(compile->request->argv.items[0]),
                        file_info(jobs->list.items[0].programs.items[0]));
}

static void take_dry_run(ClangCompile *compile, const Outcome *answer) {
    const Request *request = compile->request;
    compile->jobs =
        clang_jobs_parse(request->arena, answer->out, request->folder, request->temp_output);
    /* An older clang exits with 0 even so. */
    if (answer->status || bytes_contain(compile->jobs.warnings, "error: "))
        compile->jobs.declined = "clang refuses the command";
    else if (compile->jobs.is_relocatable && !compile->args.relocatable)
        compile->jobs.declined = "-fgpu-rdc does not come from the command line";
}

static Questions ask(Request *request) {
    Notes *notes = request->notes;
    ClangCompile *compile = &notes->compile;
    if (!notes->knows_compiler) {
        Questions questions = ask_about_compiler(request, compile);
        if (questions.commands.len)
            return questions;
        notes->knows_compiler = true;
        notes->first_answer = request->answers.len;
    }
    Questions questions = {.label = "dry run"};
    size_t count = request->answers.len - notes->first_answer;
    if (!count) {
        VEC_PUSH(request->arena, &questions.commands, dry_run_command(compile));
        return questions;
    }
    const Outcome *answer = &request->answers.items[request->answers.len - 1];
    if (count == 1)
        take_dry_run(compile, answer);
    if (compile->cuid != CUID_FROM_CLANG)
        return questions;
    if (count == 1 && may_ask_for_cuid(compile))
        VEC_PUSH(request->arena, &questions.commands, cuid_command(request));
    else
        clang_jobs_take_cuid(request->arena, &compile->jobs,
                             count == 1 ? bytes_of("") : answer->out);
    return questions;
}

/* The plan: in stages, or as given. */

static const char *why_declined(const ClangCompile *compile) {
    const Request *request = compile->request;
    if (request->invocation.declined)
        return request->invocation.declined;
    if (compile->jobs.declined)
        return compile->jobs.declined;
    return compiler_why_declined(request, compile->compiler, true);
}

static const char *header_log(const Request *request) {
    return path_join(request->arena, request->folder, "headers");
}

/* Each pass writes over the depfile, but adds to the log, where a line is like a string literal. */
static void trace_as_given(const Plan *plan, Trace *trace, Inputs none) {
    (void)none;
    const ClangCompile *compile = plan->detail;
    Arena *arena = trace->arena;
    if (!compile->args.depfile.path)
        return;
    Inputs headers = compiler_read_depfile(trace, compile->args.depfile.path, DEPFILE_ESCAPED);
    Bytes log = bytes_of("");
    file_read(arena, header_log(compile->request), &log, NULL);
    Strs lines = str_split(arena, log.data, "\n");
    VEC_EACH (line, lines) {
        Marker marker = {.file = bytes_of(str_format(arena, "\"%s\"", *line))};
        const char *path = depfile_plain_name(text_marker_path(arena, &marker));
        if (file_info(path).is_regular)
            VEC_PUSH(arena, &headers, (Input){path, .listed = LISTED_ALWAYS});
    }
    clang_stages_trace(compile, trace, headers);
}

static Plan plan(Request *request) {
    const Notes *notes = request->notes;
    Arena *arena = request->arena;
    const char *declined = why_declined(&notes->compile);
    if (!declined)
        return clang_stages_plan(&notes->compile);
    Plan plan = args_plan_whole(request, declined, (Strs){0}, "clang", 2000 * MEGABYTE);
    if (request->from_description) {
        Strs *env = &plan.stages.items[0].command.env;
        VEC_PUSH(arena, env, "CC_PRINT_HEADERS=1");
        VEC_PUSH(arena, env, str_format(arena, "CC_PRINT_HEADERS_FILE=%s", header_log(request)));
    }
    plan.trace = trace_as_given;
    plan.detail = &notes->compile;
    return plan;
}

const Driver CLANG_CUDA_DRIVER = {NULL, parse, identify, ask, plan, NULL};
