/* All that is known of one nvcc command when it is planned. Nothing changes it after that. */
#ifndef CUBUILD_DRIVERS_NVCC_COMPILE_H
#define CUBUILD_DRIVERS_NVCC_COMPILE_H

#include "drivers/host/compiler.h"
#include "drivers/nvcc/dry_run.h"

typedef struct {
    const Request *request;
    Args args;
    DryRun dry_run;
    const Compiler *host; /* NULL when the dry run shows none */
    Digest steering;      /* what decides the host compiler's output and is not in its command */
} NvccCompile;

#endif
