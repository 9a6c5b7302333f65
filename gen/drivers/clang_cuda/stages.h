/* clang's jobs as stages. Each pass over the source gets a preprocessor before it, whose text is
 * only for the keys: as for C and C++ (host/stages.h), the pass itself reads the source. */
#ifndef CUBUILD_DRIVERS_CLANG_CUDA_STAGES_H
#define CUBUILD_DRIVERS_CLANG_CUDA_STAGES_H

#include "drivers/clang_cuda/jobs.h"
#include "drivers/host/compiler.h"

/* The CUID keeps the static names of one relocatable object from those of another. */
typedef enum {
    CUID_AS_PLANNED, /* the user has chosen one, or the code is not relocatable */
    CUID_FROM_SEED,  /* so that checkouts agree */
    CUID_FROM_CLANG  /* a hash of the source's path and of every argument */
} CuidSource;

/* All that is known of one command when it is planned. */
typedef struct {
    const Request *request;
    Args args;
    HostFlags flags;
    const Compiler *compiler;
    ClangJobs jobs;
    CuidSource cuid;
} ClangCompile;

Plan clang_stages_plan(const ClangCompile *compile);
/* Adds the source, these headers, where they were looked for, and the tools. */
void clang_stages_trace(const ClangCompile *compile, Trace *trace, Inputs headers);

#endif
