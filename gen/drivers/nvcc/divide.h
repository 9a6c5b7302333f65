/* Divides an nvcc command with several sources, or one that also links. See Driver's `divide`. */
#ifndef CUBUILD_DRIVERS_NVCC_DIVIDE_H
#define CUBUILD_DRIVERS_NVCC_DIVIDE_H

#include "plan/driver.h"

Division divide_nvcc(Arena *arena, Strs argv);

#endif
