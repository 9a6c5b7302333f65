/* Puts the device images into host code that was compiled without them.
 *
 * fatbinary writes the images as the `.quad` lines of a top-level `asm` in a C file, which the stub
 * includes. gcc copies those lines into its assembly code. The rest of the file depends on the
 * images only through the length of an extern array, which reaches nothing but debug information.
 */
#ifndef CUBUILD_DRIVERS_NVCC_IMAGES_H
#define CUBUILD_DRIVERS_NVCC_IMAGES_H

#include "base/str.h"

typedef struct {
    Bytes assembly;     /* compiled with `empty`, possibly from a file of another name */
    Bytes empty, full;  /* fatbinary's C files, without images and with them */
    const char *source; /* the base name of the file that this compile would have read */
} Unassembled;

/* The assembly code that compiling with `full` would have given. Its data is NULL if a file is not
 * as described above. */
Bytes images_insert(Arena *arena, const Unassembled *parts);

#endif
