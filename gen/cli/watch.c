/* cubuild watch
 *
 * Each round (round.h) says which premises its result rests on. An event only prompts a look at
 * them, and the disk alone decides whether one has changed. So it does not matter in which steps an
 * editor saves, or whether a file was saved before we knew that it counts. */
#include "graph/watch.h"
#include "base/path.h"
#include "build/progress.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/folder.h"
#include "cli/round.h"
#include "cli/watch_child.h"
#include "graph/saved.h"
#include "os/child.h"
#include "os/clock.h"
#include "os/file_clock.h"
#include "os/glob.h"
#include "os/notify.h"
#include "os/process.h"
#include "os/signals.h"
#include "report/shown.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A burst of saves is over when nothing has changed for this long. */
#define QUIET (100 * MILLISECOND)
/* The events of one save come within this time. */
#define MOMENT (10 * MILLISECOND)
/* A program that keeps making files under a glob must not keep us busy. */
enum { REST_PER_LOOK = 5 };

typedef struct {
    const Options *options;
    const char *program, *folder; /* ours */
    int input, pipe;              /* for a program to read, and for a round to write */
    Signals signals;
    Notify notify;
    News news;
    Arena *review_arena;
    Strs glob_folders;

    Child child;
    bool is_round;        /* and not a program */
    int64_t round_began;  /* a file time */
    bool may_mean_target; /* and so nothing is watched yet */
    bool is_outdated;     /* something has changed since the last round began */
    bool is_idle;         /* and has said so */
    int64_t look_at;      /* by clock_now, or 0 when nothing calls for a look */
    int64_t rest_until;   /* before which no event leads to a look */
} Watcher;

static void look_soon(Watcher *watcher) {
    int64_t soon = clock_now() + MOMENT;
    if (!watcher->look_at)
        watcher->look_at = soon > watcher->rest_until ? soon : watcher->rest_until;
}

/* The child is cubuild, so it needs our whole environment. */
static void start_child(Watcher *watcher, const char *command, Strs args, bool is_round) {
    Arena *arena = arena_new();
    ChildSpec spec = {.env = environ,
                      .cwd = watcher->folder,
                      .input = is_round ? 0 : watcher->input,
                      .out = STDOUT_FILENO,
                      .err = STDERR_FILENO,
                      .keep_open = is_round ? watcher->pipe : 0,
                      .death_signal = SIGTERM};
    VEC_PUSH(arena, &spec.argv, watcher->program);
    VEC_PUSH(arena, &spec.argv, command);
    if (is_round)
        VEC_PUSH(arena, &spec.argv, str_format(arena, "%d", watcher->pipe));
    strs_append(arena, &spec.argv, args);
    watcher->is_round = is_round;
    Error err;
    if (!child_start(&watcher->child, &spec, &err)) {
        error_report(&err);
        look_soon(watcher);
    }
    arena_free(arena);
}

static void start_round(Watcher *watcher) {
    watcher->is_outdated = watcher->is_idle = false;
    watcher->round_began = clock_file_time();
    news_begin_round(&watcher->news);
    start_child(watcher, watcher->may_mean_target ? ROUND_OR_TARGET_COMMAND : ROUND_COMMAND,
                watcher->options->args, true);
}

/* A description that passes one of its limits ends the round before that can tell anything. */
static void follow_descriptions(Watcher *watcher) {
    Arena *arena = arena_new();
    Strs paths = glob_expand(arena, watcher->options->root, "**/cubuild.lua").files;
    VEC_PUSH(arena, &paths, path_join(arena, watcher->options->root, "cubuild.lua"));
    VEC_EACH (path, paths) {
        FileInfo info = file_info(*path);
        bool is_unsure = file_changed_since(*path, info, watcher->round_began);
        premises_add(&watcher->news.premises,
                     premise_of_content(*path, is_unsure ? STAMP_UNKNOWN : info.stamp));
    }
    arena_free(arena);
}

static void outdate(Watcher *watcher, Arena *arena, const Premise *changed) {
    bool is_glob = changed->kind == PREMISE_GLOB;
    const char *path = is_glob ? path_join(arena, changed->path, changed->pattern) : changed->path;
    if (!watcher->is_outdated) {
        /* A build may have drawn its status line. */
        Progress progress = progress_new(false);
        progress.drawn = progress.live && watcher->child.pid && watcher->is_round;
        progress_clear(&progress);
        fprintf(stderr, "cubuild: %s%s changed\n", is_glob ? "the matches of " : "",
                shown(arena, path_display(path, watcher->options->root)));
        child_signal(&watcher->child, SIGTERM);
    }
    watcher->is_outdated = true;
    watcher->look_at = clock_now() + QUIET;
}

/* Leaves `look_at` at 0 only if all is as it was, and the next change will bring an event. */
static bool look(Watcher *watcher, Error *err) {
    int64_t began = clock_now();
    Arena *arena = arena_new();
    Strs paths = {0};
    VEC_EACH (premise, watcher->news.premises.list)
        VEC_PUSH(arena, &paths, premise->path);
    bool ok = notify_follow(&watcher->notify, paths, watcher->glob_folders, err);
    Review review = premises_review(&watcher->news.premises, arena);
    watcher->rest_until = clock_now() + REST_PER_LOOK * (clock_now() - began);
    watcher->look_at = 0;
    if (review.changed)
        outdate(watcher, arena, review.changed);
    else if (!watcher->is_outdated &&
             !digest_eq(watch_see_files(review.folders), watch_see_files(watcher->glob_folders)))
        look_soon(watcher);
    arena_free(watcher->review_arena);
    watcher->review_arena = arena;
    watcher->glob_folders = review.folders;
    return ok;
}

/* For when no child runs, and a look has found nothing new. */
static void move_on(Watcher *watcher) {
    Strs program = watcher->news.program;
    watcher->news.program = (Strs){0};
    if (watcher->is_outdated) {
        start_round(watcher);
    } else if (program.len) {
        start_child(watcher, PROGRAM_COMMAND, program, false);
    } else if (!watcher->is_idle) {
        fputs("cubuild: waiting for a change\n", stderr);
        watcher->is_idle = true;
    }
}

/* Returns false when the one round of a project with a target called "watch" is over. */
static bool hear_child(Watcher *watcher) {
    News *news = &watcher->news;
    bool ran = watcher->child.pid, has_ended = child_reap(&watcher->child);
    if (news_read(news))
        look_soon(watcher);
    /* If the description fails, a script that builds the target must get the failure, and not wait
     * for ever. */
    if (watcher->may_mean_target && has_ended && !news->is_configured &&
        (news->means_target || configure_seems_to_have(watcher->options, WATCH_NAME)))
        return false;
    if (has_ended || news->is_configured)
        watcher->may_mean_target = false;
    if (has_ended && !news->has_told && !watcher->is_outdated) {
        follow_descriptions(watcher);
        news->has_told = true;
    }
    if (ran && has_ended && !(watcher->is_outdated && watcher->look_at))
        watcher->look_at = clock_now();
    return true;
}

/* Returns the exit status, or 0 after setting `signal`. */
static int keep_watching(Watcher *watcher, int *signal) {
    Error err;
    start_round(watcher);
    while (hear_child(watcher)) {
        if (notify_read(&watcher->notify))
            look_soon(watcher);
        int64_t look_at = watcher->may_mean_target ? 0 : watcher->look_at;
        if (look_at && clock_now() >= look_at) {
            if (!look(watcher, &err))
                return error_report(&err);
            if (!watcher->look_at && !watcher->child.pid)
                move_on(watcher);
            look_at = watcher->look_at;
        }
        *signal = signals_wait(&watcher->signals, watcher->notify.fd, watcher->news.pipe, look_at);
        if (*signal)
            return STATUS_OK;
    }
    fprintf(stderr,
            "cubuild: note: here 'watch' %s a target; to build after each save, use 'cubuild build "
            "--watch'\n",
            watcher->news.means_target ? "is" : "may be");
    return watcher->child.status;
}

static void stop_child(Watcher *watcher) {
    child_signal(&watcher->child, SIGTERM);
    while (!child_reap(&watcher->child)) {
        signals_wait(&watcher->signals, watcher->news.pipe, -1, 0);
        news_read(&watcher->news);
    }
}

static bool check_options(Arena *arena, const Options *options, Error *err) {
    if (options->test && options->run)
        return error_set(err, STATUS_USAGE, "watch takes --test or --run, not both");
    if (options->under && !options->run)
        return error_set(err, STATUS_USAGE, "watch takes --under only with --run");
    if ((options->junit || options->require_gpu) && !options->test)
        return error_set(err, STATUS_USAGE, "watch takes %s only with --test",
                         options->junit ? "--junit" : "--require-gpu");
    return folder_check_description(arena, options, err);
}

static bool open_watcher(Arena *arena, Watcher *watcher, Error *err) {
    int ends[2];
    watcher->program = file_own_program(arena);
    if (!watcher->program)
        return error_system(err, "find", "cubuild's own program");
    watcher->input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (watcher->input < 0 || pipe2(ends, O_CLOEXEC) != 0 ||
        fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0)
        return error_system(err, "watch", watcher->options->root);
    if (!signals_open(&watcher->signals, err))
        return false;
    watcher->folder = folder_current(arena);
    watcher->pipe = ends[1];
    watcher->news = news_new(ends[0]);
    watcher->notify = notify_new(watcher->options->root);
    watcher->review_arena = arena_new();
    return true;
}

int cli_watch(Arena *arena, const Options *options) {
    Watcher watcher = {options,
                       .may_mean_target = !options->watch && !options->test && !options->run};
    Error err;
    if (!check_options(arena, options, &err) || !open_watcher(arena, &watcher, &err))
        return error_report(&err);
    int signal = 0, status = keep_watching(&watcher, &signal);
    stop_child(&watcher);
    arena_free(watcher.review_arena);
    notify_close(&watcher.notify);
    news_free(&watcher.news);
    signals_close(&watcher.signals);
    if (signal)
        process_die_by(signal);
    return status;
}
