/* The text that the host compiler reads: cudafe++'s output, which ends by including cicc's stub.
 * It still holds the bodies of kernels and device functions, between `#if 0` and `#endif`. */
#ifndef CUBUILD_DRIVERS_NVCC_HOST_TEXT_H
#define CUBUILD_DRIVERS_NVCC_HOST_TEXT_H

#include "base/digest.h"

/* Makes the text in this file include the stub of this name. False when that fails. */
bool host_text_name_stub(const char *path, const char *stub);

/* Only the directives that define macros and include files. Preprocessing these takes a fraction of
 * the time of the whole text, and shows all that the headers and the stub add to it. */
Bytes host_text_directives(Arena *arena, Bytes text);

typedef struct {
    Bytes text;
    Bytes expanded; /* the directives, preprocessed without line markers and with -dD */
    Strs options;   /* of the compile, without the paths of intermediate files */
} HostInputs;

/* A digest of what decides the assembly code of a compile without debug information. It leaves out
 * device code and the stub's name, and line numbers and the architecture unless the code can ask
 * for them. */
Digest host_text_essence(const HostInputs *inputs);

#endif
