/* Says which of nvcc's stages can go on from where their headers end (docs/held.md). */
#ifndef CUBUILD_DRIVERS_NVCC_RESUMING_H
#define CUBUILD_DRIVERS_NVCC_RESUMING_H

#include "drivers/nvcc/compile.h"

Resumable resuming_preprocessor(const NvccCompile *compile, const Stage *stage);
/* For cudafe++ or cicc, once its files have their final names. */
Resumable resuming_front_end(const NvccCompile *compile, const ToolRun *run, const Stage *stage);
/* For gcc, when it compiles `text` to assembly code, and another stage has written its depfile. */
Resumable resuming_host(const NvccCompile *compile, const char *text);

#endif
