/* The threads of nvcc's tools. */
#ifndef CUBUILD_DRIVERS_NVCC_THREADS_H
#define CUBUILD_DRIVERS_NVCC_THREADS_H

#include "drivers/nvcc/compile.h"

/* Sets the stage's `threads`. */
void threads_describe(const NvccCompile *compile, const ToolRun *run, Stage *stage);

#endif
