/* The process that runs one resumable task (pool/executors/resume.h). */
#ifndef CUBUILD_RESUME_HELPER_H
#define CUBUILD_RESUME_HELPER_H

#include "base/str.h"

/* Prints what the task's command would, and returns its status. */
int resume_helper_main(Arena *arena, const char *order_path);

#endif
