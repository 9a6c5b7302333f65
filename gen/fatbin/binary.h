/* The device code in any file that can hold some. Input may be damaged. */
#ifndef CUBUILD_FATBIN_BINARY_H
#define CUBUILD_FATBIN_BINARY_H

#include "fatbin/module.h"

typedef struct {
    const char *path;
    const char *format; /* "program", "shared library", "object", "archive", "fatbin", ... */
    Modules modules;    /* in the file's order; they point into its content */
} Binary;

bool binary_read(Arena *arena, const char *path, Bytes content, Binary *binary, Error *err);
/* The error for an image of `module` that cannot be taken apart. Returns false. */
bool binary_bad_image(const Binary *binary, const Module *module, Error *err);

#endif
