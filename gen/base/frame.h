/* zstd frames from outside, whose sizes cannot be trusted. */
#ifndef CUBUILD_BASE_FRAME_H
#define CUBUILD_BASE_FRAME_H

#include "base/str.h"

/* False unless `frame` unpacks to exactly `size` bytes. A wrong size costs little memory. */
bool frame_unpack(Arena *arena, Bytes frame, uint64_t size, Bytes *content);

#endif
