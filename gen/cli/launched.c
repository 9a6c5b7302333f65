#include "cli/launched.h"

#include "base/path.h"
#include "engine/peaks.h"
#include "os/file.h"
#include "os/process.h"
#include "os/terminal.h"
#include "report/recorder.h"

#include <stdio.h>
#include <unistd.h>

typedef struct Launch Launch;

/* One job, and what it printed. */
typedef struct {
    Launch *launch;
    JobSpec spec;
    int status;
    Messages messages;
} Part;

struct Launch {
    Arena *arena;
    Session *session;
    Recorder *recorder; /* or NULL */
    Division division;
    VEC(Part) parts;
    size_t running;
    bool has_failed, passed_back;
    Stats tally;
    Bytes warnings; /* about the command line, which every part and the link would repeat */
};

static Bytes for_user(const Launch *launch, Bytes text, bool strips_colours) {
    Arena *arena = launch->arena;
    text = strips_colours ? terminal_without_colours(arena, text) : bytes_copy(arena, text);
    return fixed_folders_restore(launch->session->site.paths.fixed, arena, text);
}

static void on_done(void *context, const JobResult *result) {
    Part *part = context;
    Launch *launch = part->launch;
    launch->running--;
    launch->has_failed |= result->status != 0;
    launch->passed_back = result->passed_back;
    part->status = result->status;
    if (launch->recorder)
        recorder_add_launched(launch->recorder, &launch->session->site.paths, result);
    if (!result->passed_back && result->status != STATUS_CANCELLED)
        job_result_count(result, launch->arena, &launch->tally);
    VEC_EACH (message, result->messages)
        VEC_PUSH(launch->arena, &part->messages,
                 (Message){message->step, for_user(launch, message->out, false),
                           for_user(launch, message->err, result->invocation.strips_colours)});
}

/* For --check. The status is 0 only if the command would run in stages. */
static void on_planned(void *context, const JobResult *result) {
    Part *part = context;
    Launch *launch = part->launch;
    launch->running--;
    part->status = result->status || result->declined || result->unstaged ? STATUS_FAILED : 0;
    VEC_EACH (message, result->messages)
        file_write_all(STDERR_FILENO, message->err);
    if (launch->parts.len > 1)
        printf("%s: ", result->invocation.source);
    if (result->declined)
        printf("not staged or cached: %s\n", result->declined);
    else if (result->unstaged)
        printf("not staged, and reused only while the source and its headers are unchanged: %s\n",
               result->unstaged);
    else if (!result->status)
        printf("staged: %s\n", strs_join(launch->arena, result->timeline.ran, ", "));
    if (!part->status && result->caveat)
        puts(result->caveat);
}

/* The objects of a link go into temporary folders, under the names that the compiler would give
 * them. */
static bool make_parts(Launch *launch, JobSpec spec, Error *err) {
    Arena *arena = launch->arena;
    Division *division = &launch->division;
    if (!division->pieces.len)
        VEC_PUSH(arena, &launch->parts, (Part){launch, .spec = spec});
    VEC_EACH (piece, division->pieces) {
        spec.argv = piece->argv;
        if (division->link.len) {
            const char **input = &division->link.items[piece->place];
            const char *name = path_with_extension(arena, path_base(*input), ".o");
            const char *folder = session_folder(launch->session, arena, err);
            if (!folder)
                return false;
            *input = path_join(arena, folder, name);
            spec.known_as = path_join(arena, division->output, name);
            VEC_PUSH(arena, &spec.argv, "-o");
            VEC_PUSH(arena, &spec.argv, *input);
        }
        VEC_PUSH(arena, &launch->parts, (Part){launch, .spec = spec});
    }
    return true;
}

static void run_parts(Launch *launch) {
    Session *session = launch->session;
    VEC_EACH (part, launch->parts) {
        while (launch->running >= session_room(session) && session_step(session, true)) {
        }
        if (pool_signal(session->pool) || (launch->has_failed && !launch->division.keeps_going))
            break;
        part->spec.done = part->spec.only_plans ? on_planned : on_done;
        part->spec.context = part;
        launch->running++;
        job_start(session, &part->spec);
    }
    while (session_step(session, true)) {
    }
}

/* Prints the messages in the order of the sources, and returns the first failure's status. */
static int report_parts(Launch *launch) {
    int status = STATUS_OK;
    VEC_EACH (part, launch->parts) {
        VEC_EACH (message, part->messages) {
            if (!message->step && bytes_eq(message->err, launch->warnings))
                continue;
            launch->warnings = message->step ? launch->warnings : message->err;
            file_write_all(STDOUT_FILENO, message->out);
            file_write_all(STDERR_FILENO, message->err);
        }
        status = status ? status : part->status;
        if (status && !launch->division.keeps_going)
            break;
    }
    return status;
}

static bool has_line(Bytes text, Bytes line) {
    for (Bytes other; bytes_next_line(&text, &other);)
        if (bytes_eq(other, line))
            return true;
    return false;
}

static int run_link(Launch *launch) {
    Arena *arena = launch->arena;
    Session *session = launch->session;
    const Division *division = &launch->division;
    const char *output = path_resolve(arena, session->site.paths.cwd, division->output);
    Peaks peaks;
    Requirements requirements = {.memory =
                                     peaks_begin_link(&peaks, session->store.cache, arena, output)};
    Outcome outcome = {.status = STATUS_CANCELLED};
    pool_submit(session->pool, arena, (Command){.argv = division->link}, requirements,
                loop_keep_outcome, &outcome);
    while (session_step(session, true)) {
    }
    if (!outcome.status)
        peaks_end_link(&peaks, outcome.usage.peak_memory);
    file_write_all(STDOUT_FILENO, outcome.out);
    for (Bytes line; bytes_next_line(&outcome.err, &line);)
        if (!has_line(launch->warnings, line))
            file_write_all(STDERR_FILENO, line);
    return outcome.status;
}

/* A link of temporary objects would get past the compiler's guard against writing over a source. */
static Division divide(Arena *arena, const JobSpec *spec) {
    Division division = spec->driver->divide(arena, spec->argv);
    VEC_EACH (piece, division.pieces)
        if (division.link.len &&
            file_is_same(file_info(division.link.items[piece->place]), file_info(division.output)))
            return (Division){0};
    return division;
}

int launched_run(Arena *arena, JobSpec spec, const char *base) {
    Error err;
    bool is_ours = spec.caller != FOR_LAUNCHER;
    FixedFolders *fixed = is_ours ? NULL : fixed_folders_new(arena, &err);
    Session *session = is_ours || fixed ? session_open(arena, &(PoolOptions){.launcher = true},
                                                       base, spec.only_plans, &err)
                                        : NULL;
    if (!session)
        return error_report(&err);
    session->site.paths.fixed = fixed;
    Launch launch = {arena, session, .warnings = bytes_of("")};
    if (!is_ours && spec.driver->divide)
        launch.division = divide(arena, &spec);
    if (!spec.only_plans)
        launch.recorder = recorder_join(arena, pool_limit(session->pool));
    int status = make_parts(&launch, spec, &err) ? STATUS_OK : error_report(&err);
    if (!status) {
        run_parts(&launch);
        status = report_parts(&launch);
    }
    if (!status && launch.division.link.len && !spec.only_plans && !pool_signal(session->pool))
        status = run_link(&launch);
    int signal = pool_signal(session->pool);
    if (launch.recorder)
        recorder_close(launch.recorder, recorder_ending(signal ? STATUS_CANCELLED : status));
    session_close(session);
    const char *tally = env_get(TALLY_VARIABLE);
    if (tally && stats_commands(&launch.tally) && file_info(tally).is_folder)
        stats_leave(arena, tally, &launch.tally);
    if (signal)
        process_die_by(signal);
    if (!launch.passed_back || launch.division.pieces.len)
        return status;
    return process_become(arena, spec.argv);
}
