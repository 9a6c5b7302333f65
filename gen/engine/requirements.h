/* What a stage needs from the pool. */
#ifndef CUBUILD_ENGINE_REQUIREMENTS_H
#define CUBUILD_ENGINE_REQUIREMENTS_H

#include "engine/peaks.h"
#include "plan/stage.h"

/* All but the priority, and the time is the driver's guess. `label` is the one under which the
 * stage's peak memory is recorded, and `gauge` is the plan's gauge or NULL. */
Requirements requirements_of(Arena *arena, const Pool *pool, const Peaks *peaks, const Stage *stage,
                             const char *label, const Stage *gauge);

#endif
