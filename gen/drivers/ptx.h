/* What the drivers know of PTX, whichever compiler wrote it. */
#ifndef CUBUILD_DRIVERS_PTX_H
#define CUBUILD_DRIVERS_PTX_H

#include "plan/stage.h"

/* The `dated_files` of ptxas. Under line information it records the size and mtime of each file
 * that its PTX names. */
Strs ptx_sources(Arena *kept, const Stage *stage);

#endif
