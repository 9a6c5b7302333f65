/* What a cubin says about itself and its kernels. Input may be damaged. */
#ifndef CUBUILD_FATBIN_CUBIN_H
#define CUBUILD_FATBIN_CUBIN_H

#include "fatbin/container.h"
#include "fatbin/image.h"

typedef struct {
    const char *name; /* mangled */
    uint32_t registers;
    uint32_t stack;  /* bytes of its own frame, spills included */
    uint64_t shared; /* static bytes */
    bool spills_known;
    uint64_t spill_stores, spill_loads; /* bytes, as ptxas -v counts them */
} Kernel;
typedef VEC(Kernel) Kernels;

/* A cubin that is a file of its own. */
Image cubin_image(const Elf *cubin, Bytes file);
/* Whether it defines any function or variable. */
bool cubin_has_code(const Elf *cubin);
/* Whether two lists of attributes are sound, and equal but for those whose ids are `ignored`. */
bool cubin_same_attributes(Bytes first, Bytes second, Bytes ignored);
/* Appends them, sorted by name. False when their attributes are damaged. */
bool cubin_kernels(Arena *arena, const Elf *cubin, Kernels *kernels);

#endif
