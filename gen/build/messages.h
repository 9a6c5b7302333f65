/* The tools' messages, as the runner shows them. */
#ifndef CUBUILD_BUILD_MESSAGES_H
#define CUBUILD_BUILD_MESSAGES_H

#include "store/records.h"

/* All that a command's steps printed, without the diagnostics that an earlier step printed too:
 * nvcc repeats each one for every architecture. */
Bytes messages_merge(Arena *arena, Messages said);
/* The cause of a failed link, where its messages show a known one; otherwise NULL. */
const char *messages_link_hint(Bytes messages);
/* The same, for a failed compile of a CUDA source. */
const char *messages_cuda_hint(Bytes messages);

#endif
