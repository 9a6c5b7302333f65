/* The note in which ptxas records its own options in a cubin. Input may be damaged. */
#ifndef CUBUILD_DRIVERS_NVCC_TOOL_NOTE_H
#define CUBUILD_DRIVERS_NVCC_TOOL_NOTE_H

#include "base/str.h"

/* Makes the cubin that ptxas would have written if its note lacked the text `option`. A cubin that
 * has no such note stays as it is. Returns false unless the note holds the text, and the whole file
 * is laid out in the way that we know. */
bool tool_note_remove(Arena *arena, Bytes cubin, const char *option, Bytes *repaired);

#endif
