/* The GPUs that a program started now would see, as the driver lists them. */
#ifndef CUBUILD_OS_GPU_H
#define CUBUILD_OS_GPU_H

#include "base/str.h"

typedef struct {
    const char *selector; /* the value of CUDA_VISIBLE_DEVICES that shows only this one */
    const char *uuid;     /* the same in every process, whatever it can see */
    int arch;             /* 86 for sm_86 */
} Gpu;

typedef struct {
    VEC(Gpu) list;
    const char *why_none; /* set when the list is empty */
} Gpus;

/* Asks in a child process, so that the driver's threads and memory never become ours. */
Gpus gpus_find(Arena *arena);

#endif
