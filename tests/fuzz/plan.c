/* The output of `nvcc --dryrun --keep --keep-dir /K`, or of `clang -###` with /K as its TMPDIR. A
 * plan that can be staged must have all that the steps take for granted. */
#include "fuzz.h"

#include "base/path.h"
#include "base/shell.h"
#include "drivers/clang_cuda/jobs.h"
#include "drivers/nvcc/dry_run.h"

static void check_files(Arena *arena, const ToolRun *stage, size_t index) {
    VEC_EACH (each, stage->files) {
        const ToolFile *file = *each;
        REQUIRE(file->stage == index && file->arg < stage->argv.len);
        REQUIRE(strstr(stage->argv.items[file->arg], file->path));
        const char *name = path_under(path_clean(arena, file->path), "/K");
        REQUIRE(name && *name);
        REQUIRE(!file->source || file->source->stage < index);
    }
    REQUIRE(stage->kind == TOOL_PTXAS || tool_run_file(stage, FILE_PLAIN, true));
    REQUIRE(!stage->makes_module_id || tool_run_file(stage, FILE_ID, true));
    REQUIRE(!stage->feeds_host || tool_run_file(stage, FILE_STUB, true));
    if (stage->kind >= TOOL_CUDAFE && stage->kind <= TOOL_PTXAS)
        REQUIRE(tool_run_file(stage, FILE_PLAIN, false));
}

static void check_clang(Arena *arena, Bytes printed) {
    ClangJobs jobs = clang_jobs_parse(arena, printed, "/K", "/K/out/a.o");
    clang_jobs_take_cuid(arena, &jobs, printed);
    if (jobs.declined)
        return;
    Map made = {0};
    VEC_EACH (job, jobs.list) {
        REQUIRE(clang_job_is_pass(job) || job->inputs.len);
        VEC_EACH (file, job->inputs)
            REQUIRE(map_find(&made, file->path));
        REQUIRE(str_starts(job->output, "/K/") && map_add(arena, &made, job->output));
    }
    REQUIRE(map_find(&made, "/K/out/a.o"));
}

static void run(Arena *arena, Bytes input) {
    const char *printed = fuzz_take_text(arena, &input);
    check_clang(arena, bytes_of(printed));
    DryRun plan = dry_run_parse(arena, printed, "/K");
    REQUIRE(plan.unstaged || plan.stages.len);
    for (size_t i = 0; i < plan.stages.len; i++) {
        const ToolRun *stage = &plan.stages.items[i];
        Strs words = {0};
        REQUIRE(shell_split(arena, shell_join(arena, stage->argv), &words));
        REQUIRE(fuzz_same_strs(words, stage->argv));
        if (!plan.unstaged)
            check_files(arena, stage, i);
    }
}

const FuzzTarget FUZZ_PLAN = {"plan", run, NULL};
