/* The commands that clang would run for one CUDA source, which it calls jobs. */
#ifndef CUBUILD_DRIVERS_CLANG_CUDA_JOBS_H
#define CUBUILD_DRIVERS_CLANG_CUDA_JOBS_H

#include "plan/stage.h"

typedef enum {
    CLANG_DEVICE, /* this and the next are passes over the source */
    CLANG_HOST,
    CLANG_PTXAS,
    CLANG_FATBINARY,
    CLANG_PACKAGER, /* takes fatbinary's place under the new offload driver with -fgpu-rdc */
    CLANG_TOOL_COUNT
} ClangTool;

typedef struct {
    ClangTool tool;
    const char *arch; /* "sm_80", or NULL */
    Strs argv;        /* the names of its intermediate files have lost their random part */
    Strs programs;    /* paths: the tool's, or "" if it is missing, and libdevice */
    StageFiles inputs;
    const char *output;
} ClangJob;

typedef struct {
    VEC(ClangJob) list;   /* each needs only earlier ones */
    const char *declined; /* why they cannot be run one by one, or NULL */
    Bytes warnings;
    bool is_relocatable;
    bool line_info;       /* ptxas records its sources' sizes and mtimes */
    bool searches_differ; /* the passes do not all look for headers in the same folders */
    Strs forced_includes;
} ClangJobs;

/* `printed` is what `clang -### -o OUTPUT` printed, with `folder` as its TMPDIR. */
ClangJobs clang_jobs_parse(Arena *arena, Bytes printed, const char *folder, const char *output);
/* Gives the jobs the CUID of the first job in another such text. Declines them if it has none. */
void clang_jobs_take_cuid(Arena *arena, ClangJobs *jobs, Bytes printed);

static inline bool clang_job_is_pass(const ClangJob *job) {
    return job->tool <= CLANG_HOST;
}

#endif
