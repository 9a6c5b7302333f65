/* Commands that run whole. What they read is learnt afterwards, from their depfile. */
#include "base/path.h"
#include "stages/job_state.h"

/* A host compiler is asked where it looks. For plain nvcc the command's own folders must do. */
static void trace_depfile(Job *job, const char *path, DepfileStyle style) {
    Bytes text;
    if (!file_read(job->arena, path, &text, NULL)) {
        job->trace.untraceable = "it wrote no depfile";
        return;
    }
    Strs paths = depfile_parse(job->arena, text, style);
    VEC_EACH (read, paths)
        trace_content(&job->trace, *read, LISTED_ALWAYS);
    const Compiler *compiler = &(Compiler){.answered = true, .dirs = job->args.include_dirs};
    if (job->spec->host) {
        Strs flags = {0};
        /* A declined command's flags could write files even in a query. */
        if (!job->result.declined)
            strs_append(job->arena, &flags, job->host.search_flags);
        for (size_t i = 0; job->result.declined && i < job->args.include_dirs.len; i++)
            VEC_PUSH(job->arena, &flags,
                     str_format(job->arena, "-I%s", job->args.include_dirs.items[i]));
        if (!strs_contain(flags, "-x"))
            VEC_PUSH(job->arena, &flags,
                     paths.len && str_ends(paths.items[0], ".c") ? "-xc" : "-xc++");
        compiler = compiler_ask(job->session->arena, &job->session->compilers, job->args.compiler,
                                flags, (Strs){0});
    }
    trace_lookups(&job->trace, compiler, job->host.forced_includes);
    job->trace.uses_clock |= job->host.uses_clock;
}

/* False when the command failed, which has ended the job. */
static bool take_outcome(Job *job, const Outcome *outcome, const char *label) {
    job->result.status = outcome->status;
    job->result.nanoseconds = outcome->usage.cpu;
    if (outcome->usage.started)
        timeline_add(job, label, outcome->usage);
    if (!outcome->status)
        peaks_note(&job->peaks, label, outcome->usage.peak_memory);
    VEC_PUSH(job->arena, &job->result.ran, label);
    job_say(job, 1, outcome->out, outcome->err);
    if (!outcome->status)
        return true;
    job_end(job);
    return false;
}

static void on_host_compiled(void *context, const Outcome *outcome) {
    Job *job = context;
    Error err;
    if (!take_outcome(job, outcome, "host compile"))
        return;
    if (!file_read(job->arena, job->made, &job->output, &err)) {
        job_fail(job, &err);
        return;
    }
    trace_depfile(job, path_join(job->arena, job->keep_dir, "host.d"), DEPFILE_ESCAPED);
    reuse_store(job, (Inputs){0});
    job_deliver(job);
}

void direct_compile_host(Job *job) {
    Arena *arena = job->arena;
    Command command = {.env = job->env};
    VEC_PUSH(arena, &command.argv, job->args.compiler);
    /* First, so that a seed of the user's wins. */
    job->seeded = job->host.lto;
    if (job->seeded)
        VEC_PUSH(arena, &command.argv, str_format(arena, "-frandom-seed=%u", job->seed));
    strs_append(arena, &command.argv, job->args.flags);
    const char *rest[] = {"-o", job->made, "-MD", "-MF", path_join(arena, job->keep_dir, "host.d")};
    strs_append(arena, &command.argv, (Strs){rest, COUNT(rest), 0});
    pool_submit(job->session->pool, arena, command, demand_of_command(job, "host compile"),
                on_host_compiled, job);
}

static void on_declined_ran(void *context, const Outcome *outcome) {
    Job *job = context;
    Error err;
    if (!take_outcome(job, outcome, path_base(job->args.compiler)))
        return;
    if (job->args.depfile.path)
        trace_depfile(job, job->args.depfile.path,
                      job->spec->host ? DEPFILE_ESCAPED : DEPFILE_NVCC);
    if (!job->args.depfile.target)
        job->args.depfile.target = job->args.output;
    if (!job->args.depfile.target || job_write_depfile(job, &err))
        job_end(job);
    else
        job_fail(job, &err);
}

void direct_run_declined(Job *job) {
    job->result.passed_back = job->spec->caller == FOR_LAUNCHER;
    if (job->result.passed_back || job->course == COURSE_CHECK) {
        job_end(job);
        return;
    }
    /* For the sake of TMPDIR: a killed nvcc leaves its files there. */
    if (!job->keep_dir && job->args.output && !job_make_folder(job))
        return;
    Command command = {job->spec->argv, .env = job->env, .keep_open = job->session->keep_open};
    Digest identity = {0};
    digest_add_strs(&identity, job->spec->argv);
    job->peaks = peaks_load(job->session->cache, job->arena, identity);
    Demand demand = demand_of_command(job, path_base(job->args.compiler));
    pool_submit(job->session->pool, job->arena, command, demand, on_declined_ran, job);
}
