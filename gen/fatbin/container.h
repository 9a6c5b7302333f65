/* The containers that device code travels in: ELF files and archives. Input may be damaged. */
#ifndef CUBUILD_FATBIN_CONTAINER_H
#define CUBUILD_FATBIN_CONTAINER_H

#include "base/str.h"

typedef struct {
    const char *name;
    Bytes content; /* points into the container */
} Part;
typedef VEC(Part) Parts;

/* False for anything but a sound 64-bit little-endian ELF file. */
bool container_sections(Arena *arena, Bytes file, Parts *sections);
/* False for anything but a sound archive that holds its members itself. */
bool container_members(Arena *arena, Bytes file, Parts *members);

#endif
