/* cubuild wrap: any build command, with the launcher in place of its compilers. */
#include "base/path.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/compiler.h"
#include "cli/launched.h"
#include "os/attended.h"
#include "os/intercept.h"
#include "os/process.h"
#include "os/scratch.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void prepare_for_pytorch(Arena *arena) {
    /* It would put sccache in front of the compilers, and a static program loads no library. */
    setenv("TORCH_NO_COMPILER_WRAPPER", "1", 0);
    /* It takes the folder above nvcc's for the toolkit, even if that nvcc is a link to cubuild. */
    const char *found = file_find_program(arena, "nvcc", NULL);
    const char *real = found ? compiler_find(arena, "nvcc") : NULL;
    if (real && !str_eq(real, found) && !env_get("CUDA_HOME") && !env_get("CUDA_PATH"))
        setenv("CUDA_HOME", path_dir(arena, path_dir(arena, real)), 1);
}

static void print_summary(Arena *arena, const Stats *stats) {
    int64_t total = stats_commands(stats), partial = stats_hits(stats, true);
    int64_t uncached = reasons_total(stats->uncached);
    if (!total) {
        fputs("cubuild: the command ran no compile that cubuild could see\n", stderr);
        return;
    }
    Buf line = buf_new(arena);
    buf_printf(&line, "cubuild: reused %" PRId64 " of %" PRId64 " compile%s",
               stats_hits(stats, false), total, total == 1 ? "" : "s");
    if (partial)
        buf_printf(&line, ", and parts of %" PRId64, partial);
    if (uncached)
        buf_printf(&line, "; %" PRId64 " cannot be cached", uncached);
    if (stats->failed)
        buf_printf(&line, "; %" PRId64 " failed", stats->failed);
    if (stats->plain_microseconds > 0)
        buf_printf(&line, "; %s of CPU time in place of %s",
                   units_duration(arena, stats->spent_microseconds / 1000),
                   units_duration(arena, stats->plain_microseconds / 1000));
    fprintf(stderr, "%s\n", line.data);
}

int cli_wrap(Arena *arena, Strs command) {
    Error err;
    if (command.len && str_eq(command.items[0], "--"))
        command = (Strs){command.items + 1, command.len - 1, 0};
    if (!command.len || *command.items[0] == '-') {
        error_set(&err, STATUS_USAGE, "wrap takes a build command, as in 'cubuild wrap make -j8'");
        return error_report(&err);
    }
    Scratch tally = {0};
    if (!scratch_create(arena, &tally, &err))
        return error_report(&err);
    setenv(TALLY_VARIABLE, tally.path, 1);
    prepare_for_pytorch(arena);
    if (!intercept_start(arena, true))
        warn("this machine does not let cubuild preload its library, so nothing will be cached");
    Child child;
    bool ran = attended_run(arena, command, &child, &err);
    Stats stats = {0};
    stats_collect(arena, tally.path, &stats);
    scratch_remove(&tally);
    if (!ran)
        return error_report(&err);
    /* A reader that has gone must not change the status. */
    signal(SIGPIPE, SIG_IGN);
    print_summary(arena, &stats);
    if (child.signal)
        process_die_by(child.signal);
    return child.status;
}
