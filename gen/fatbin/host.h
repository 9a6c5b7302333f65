/* What the host side of an ELF file tells about its fatbins. Input may be damaged. */
#ifndef CUBUILD_FATBIN_HOST_H
#define CUBUILD_FATBIN_HOST_H

#include "fatbin/module.h"

/* Marks the outputs of device links among `modules`, and names the nameless after their sources.
 * Their offsets count from the start of the ELF file, in rising order. */
void host_describe_modules(Arena *arena, const Elf *elf, Modules modules);

#endif
