#include "report/recorder.h"

#include "base/path.h"
#include "os/clock.h"
#include "os/machine.h"
#include "os/process.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* A runner that is killed loses no more than this much, or what ended within a second. */
enum { CHUNK_BYTES = 64 << 10 };

struct Recorder {
    int fd;             /* -1 when the file cannot be written */
    const char *shared; /* its path, when other processes write it too */
    Buf entries;
    int64_t started, flushed; /* by clock_now */
    int64_t to_date;          /* added to such a time, gives one since 1970 */
    int64_t cpu_before;
};

static int64_t own_cpu(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * SECOND +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

static Recorder *start(Arena *arena, int fd, const char *root, Strs build_dirs, int slots) {
    struct timespec date;
    timespec_get(&date, TIME_UTC);
    int64_t now = clock_now();
    Recorder *recorder = ARENA_NEW(arena, Recorder);
    *recorder =
        (Recorder){fd, .entries = buf_new(arena), .started = now,
                   .to_date = date.tv_sec * SECOND + date.tv_nsec - now, .cpu_before = own_cpu()};
    record_put_opening(&recorder->entries,
                       &(Recording){root, build_dirs, (unsigned)slots, (unsigned)machine_cores(""),
                                    .date = now + recorder->to_date});
    return recorder;
}

static void warn_unwritten(const char *path) {
    Error err;
    error_system(&err, "write", path);
    warn("CUBUILD_RECORD: %s", err.message);
}

static void flush(Recorder *recorder) {
    Arena *arena = arena_new();
    if (recorder->fd >= 0 &&
        !file_write_all(recorder->fd, record_chunk(arena, buf_bytes(&recorder->entries))) &&
        recorder->shared)
        warn_unwritten(recorder->shared);
    arena_free(arena);
    recorder->entries.len = 0;
    recorder->flushed = clock_now();
}

Recorder *recorder_create(Arena *arena, const char *path, const char *root, Strs build_dirs,
                          int slots) {
    /* A new file, so that a link there is not followed, and a copy made by linking stays whole. */
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    Recorder *recorder = start(arena, fd, root, build_dirs, slots);
    flush(recorder);
    return recorder;
}

static bool holds_record(int fd, const char *path) {
    char start[32];
    ssize_t len = file_info(path).is_regular ? pread(fd, start, sizeof start, 0) : -1;
    return len >= 0 && record_is_start((Bytes){start, (size_t)len});
}

Recorder *recorder_join(Arena *arena, int slots) {
    const char *path = env_get("CUBUILD_RECORD");
    if (!path)
        return NULL;
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0) {
        warn_unwritten(path);
        return NULL;
    }
    if (!holds_record(fd, path)) {
        warn("CUBUILD_RECORD: %s is not the record of a build, and is left as it is", path);
        close(fd);
        return NULL;
    }
    Recorder *recorder = start(arena, fd, "", (Strs){0}, slots);
    recorder->shared = path;
    return recorder;
}

Ending recorder_ending(int status) {
    return !status ? ENDING_OK : status == STATUS_CANCELLED ? ENDING_STOPPED : ENDING_FAILED;
}

void recorder_add(Recorder *recorder, ActionRun action, const JobResult *result) {
    Arena *arena = arena_new();
    int64_t now = clock_now();
    action.opened += recorder->to_date;
    action.closed = now + recorder->to_date;
    action.rung = result->rung;
    action.declined = result->declined;
    action.saved = result->saved;
    action.full_time = result->nanoseconds;
    VEC_EACH (span, result->timeline.spans) {
        const Usage *usage = &span->usage;
        StageRun stage = {span->label, span->reused, usage->started + recorder->to_date,
                          usage->wall, usage->cpu,   .memory = usage->peak_memory};
        VEC_EACH (need, span->needs)
            if (*need < action.stages.len)
                VEC_PUSH(arena, &stage.needs, (uint32_t)*need);
        VEC_PUSH(arena, &action.stages, stage);
    }
    record_put_action(&recorder->entries, &action);
    arena_free(arena);
    if (!recorder->shared &&
        (recorder->entries.len > CHUNK_BYTES || now - recorder->flushed > SECOND))
        flush(recorder);
}

static const char *absolute(Arena *arena, const Paths *paths, const char *path) {
    return path_clean(arena, paths_absolute(arena, paths, path));
}

/* nvcc gives the toolkit's folder with -I, so only the header that it always includes tells it. */
static HeadersRead headers_of(Arena *arena, const Paths *paths, const char *source, Inputs inputs) {
    const char *toolkit = NULL;
    VEC_EACH (input, inputs)
        if (input->listed && !toolkit && str_eq(path_base(input->path), "cuda_runtime.h"))
            toolkit = path_dir(arena, absolute(arena, paths, input->path));
    HeadersRead headers = {0};
    VEC_EACH (input, inputs) {
        const char *path = input->listed ? absolute(arena, paths, input->path) : source;
        bool own = input->listed == LISTED_ALWAYS && !(toolkit && path_under(path, toolkit));
        if (!str_eq(path, source))
            VEC_PUSH(arena, &headers, (HeaderRead){path, own});
    }
    return headers;
}

void recorder_add_launched(Recorder *recorder, const Paths *paths, const JobResult *result) {
    Arena *arena = recorder->entries.arena;
    const Invocation *given = &result->invocation;
    const char *source = given->source ? absolute(arena, paths, given->source) : NULL;
    const char *output = given->output ? absolute(arena, paths, given->output) : source;
    bool links = given->links;
    ActionRun action = {.verb = given->verb,
                        .label = links || !source ? output : source,
                        .ending = recorder_ending(result->status),
                        .opened = recorder->started,
                        .output = output};
    if (source && !links)
        action.headers = headers_of(arena, paths, source, result->inputs);
    if (action.label)
        recorder_add(recorder, action, result);
    else
        recorder->entries.len = 0;
}

void recorder_close(Recorder *recorder, Ending ending) {
    /* A launcher that was only asked something, such as nvcc's version, leaves no trace. */
    if (!recorder->shared || recorder->entries.len) {
        record_put_closing(&recorder->entries,
                           &(Recording){.ended = clock_now() + recorder->to_date,
                                        .own_cpu = own_cpu() - recorder->cpu_before,
                                        .ending = ending});
        flush(recorder);
    }
    if (recorder->fd >= 0)
        close(recorder->fd);
}
