/* Architectures that add nothing, since their GPUs would load the same machine code without them.
 */
#ifndef CUBUILD_FATBIN_SPARE_H
#define CUBUILD_FATBIN_SPARE_H

#include "fatbin/verdict.h"

typedef struct {
    const char *name;  /* "sm_89" */
    Strs same_as;      /* the names of the images that would be loaded instead */
    size_t modules;    /* those with code that have it */
    ModuleRefs needed; /* the few of them in which it is not known to be spare */
    Strs kept;         /* the PTX and LTO images of its number, which are not counted as saved */
    uint64_t stored;   /* the bytes of its SASS, but for that of `needed` */
} Spare;

typedef struct {
    VEC(Spare) found;  /* oldest first */
    Strs not_compared; /* the architectures that the limit left undecided */
} Spares;

/* Finds those that are spare in all modules or nearly all, and unpacks at most `limit` bytes. */
Spares spare_find(Arena *arena, Modules modules, uint64_t limit);
/* The advice, in whole sentences. `saving` is "4.6 KB", and `needed` names those modules. */
const char *spare_advice(Arena *arena, const Spare *spare, Strs needed, const char *saving);

#endif
