/* The driver for clang's CUDA compiles. It reads clang's own plan from `clang -###`, and shares
 * with the host driver all that concerns the command line and the headers. Start at driver.c. */
#ifndef CUBUILD_DRIVERS_CLANG_CUDA_DRIVER_H
#define CUBUILD_DRIVERS_CLANG_CUDA_DRIVER_H

#include "plan/driver.h"

extern const Driver CLANG_CUDA_DRIVER;

#endif
