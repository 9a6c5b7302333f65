/* The driver for clang's CUDA compiles. It reads clang's own plan from `clang -###`, and shares
 * with the host driver all that concerns the command line and the headers. Start at driver.c. */
#ifndef CUBUILD_DRIVERS_CLANG_CUDA_DRIVER_H
#define CUBUILD_DRIVERS_CLANG_CUDA_DRIVER_H

#include "plan/driver.h"

/* It claims no program. The launcher gets to it through the host driver (drivers/drivers.h). */
extern const Driver CLANG_CUDA_DRIVER;

/* Whether a description's CUDA compiler is clang. rules/compilers/named.lua has the same test. */
bool clang_cuda_is_compiler(const char *path);

#endif
