/* The threads of nvcc's tools: those that the user asks for, and those that ptxas can be given
 * without a change in its output. */
#ifndef CUBUILD_DRIVERS_NVCC_THREADS_H
#define CUBUILD_DRIVERS_NVCC_THREADS_H

#include "drivers/nvcc/compile.h"

/* The threads that the arguments of nvcc, or of one of its tools, ask for with --split-compile. */
Threads threads_asked(Strs argv);
/* Sets the stage's `threads`, and for a ptxas that can use idle slots also its `amend`. */
void threads_describe(const NvccCompile *compile, const ToolRun *run, Stage *stage);

/* Whether ptxas printed just what one thread prints under -v for these kernels, in their order. */
bool threads_reported_in_order(Arena *arena, Bytes printed, Strs kernels);

#endif
