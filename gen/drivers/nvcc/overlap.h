/* Rearranges nvcc's plan so that its longest stages wait for less, and are reused more often.
 *
 * cicc reads a copy of the module id, and so need not wait for cudafe++. The host compile reads a
 * copy of the stub and an empty fatbin, and stops at assembly code. It therefore runs beside cicc
 * and ptxas, and an edit to device code does not change it. A last stage adds the images. */
#ifndef CUBUILD_DRIVERS_NVCC_OVERLAP_H
#define CUBUILD_DRIVERS_NVCC_OVERLAP_H

#include "drivers/nvcc/compile.h"

/* `plan` has one stage for each tool run of the dry run. Where the output or the messages could
 * differ from nvcc's, it stays as it is. */
void overlap_stages(const NvccCompile *compile, Plan *plan);

#endif
