/* cubuild launch: one compiler command of anyone's build. */
#include "base/path.h"
#include "cli/cli.h"
#include "os/process.h"
#include "report/recorder.h"
#include "stages/job.h"

#include <ctype.h>
#include <unistd.h>

typedef struct {
    const Place *place;
    Strs argv;
    Recorder *recorder; /* or NULL */
    int status;
    bool passed_back;
} Launch;

bool cli_names_nvcc(const char *program) {
    const char *rest = str_after(path_base(program), "nvcc");
    return rest && (!*rest || (*rest == '-' && isdigit((unsigned char)rest[1])));
}

static bool is_cubuild(Arena *arena, const char *path) {
    const char *real = file_real_path(arena, path), *own = file_own_program(arena);
    return real && ((own && str_eq(real, own)) || str_eq(path_base(real), "cubuild"));
}

/* The nvcc that `name` would run if there were no links to cubuild; NULL when there is none. */
static const char *find_real_nvcc(Arena *arena, const char *name) {
    const char *found = file_find_program(arena, name, NULL);
    if (!found || !is_cubuild(arena, found))
        return found;
    Strs folders = str_split(arena, env_get("PATH") ? env_get("PATH") : "", ":");
    const char *roots[] = {env_get("CUDA_HOME"), env_get("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; i < COUNT(roots); i++)
        if (roots[i])
            VEC_PUSH(arena, &folders, path_join(arena, roots[i], "bin"));
    VEC_EACH (folder, folders) {
        const char *path = path_join(arena, *folder, path_base(name));
        /* Another cache's link would look for nvcc as we do, and find ours. */
        const char *real = file_is_program(path) ? file_real_path(arena, path) : NULL;
        if (real && !is_cubuild(arena, path) && !str_among(path_base(real), "ccache sccache"))
            return path;
    }
    return NULL;
}

static void on_done(void *context, const JobResult *result) {
    Launch *launch = context;
    launch->status = result->status;
    launch->passed_back = result->passed_back;
    if (launch->recorder)
        recorder_add_launched(launch->recorder, launch->place, launch->argv, result);
    VEC_EACH (said, result->said) {
        file_write_all(STDOUT_FILENO, said->out);
        file_write_all(STDERR_FILENO, said->err);
    }
}

static int launch_nvcc(Arena *arena, JobSpec spec, const char *base) {
    Error err;
    Session *session = session_open(arena, &(PoolOptions){.launcher = true}, base, false, &err);
    if (!session)
        return error_report(&err);
    Launch launch = {&session->place, spec.argv,
                     .recorder = recorder_join(arena, pool_limit(session->pool))};
    spec.done = on_done;
    spec.context = &launch;
    job_start(session, &spec);
    while (pool_step(session->pool, true)) {
    }
    int signal = pool_signal(session->pool);
    if (launch.recorder)
        recorder_close(launch.recorder, recorder_ending(signal ? STATUS_CANCELLED : launch.status));
    session_close(session);
    if (signal)
        process_die_by(signal);
    return launch.passed_back ? process_become(arena, spec.argv) : launch.status;
}

int cli_launch(Arena *arena, Strs args) {
    JobSpec spec = {.caller = FOR_LAUNCHER};
    const char *base = env_get("CUBUILD_BASE_DIR");
    for (; args.len >= 2 && str_among(args.items[0], "--base-dir --seed"); args.len -= 2) {
        *(str_eq(args.items[0], "--seed") ? &spec.seed : &base) = args.items[1];
        spec.caller = FOR_EMITTED_FILE;
        args.items += 2;
    }
    Error err;
    if (!args.len || *args.items[0] == '-') {
        error_set(&err, STATUS_USAGE,
                  "launch takes a compiler and its arguments, as in "
                  "'cubuild launch nvcc -c kernel.cu'");
        return error_report(&err);
    }
    if (!cli_names_nvcc(args.items[0]))
        return process_become(arena, args);
    const char *nvcc = find_real_nvcc(arena, args.items[0]);
    if (!nvcc) {
        error_set(&err, 127, "cannot find the real %s: put the toolkit's bin folder into PATH",
                  args.items[0]);
        return error_report(&err);
    }
    strs_append(arena, &spec.argv, args);
    spec.argv.items[0] = nvcc;
    return launch_nvcc(arena, spec, base);
}
