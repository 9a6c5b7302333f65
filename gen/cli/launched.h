/* Runs a launcher's command: as one job, or as one job for each source and then the link. */
#ifndef CUBUILD_CLI_LAUNCHED_H
#define CUBUILD_CLI_LAUNCHED_H

#include "engine/job.h"

/* A folder in which each launcher leaves its statistics for `cubuild wrap`. */
#define TALLY_VARIABLE "CUBUILD_WRAP_TALLY"

/* `base` may be NULL. Returns the exit status, unless it becomes the compiler. */
int launched_run(Arena *arena, JobSpec spec, const char *base);

#endif
