/* What the driver does with a binary on a given GPU. A GPU is its number: 86 for sm_86. */
#ifndef CUBUILD_FATBIN_VERDICT_H
#define CUBUILD_FATBIN_VERDICT_H

#include "fatbin/module.h"

typedef enum { RUNS_NATIVELY, RUNS_THROUGH_JIT, RUNS_NOT, RUNS_UNKNOWN } Runs;

typedef VEC(const Module *) ModuleRefs;

typedef struct {
    unsigned gpu;
    Runs runs;      /* as its worst module does */
    size_t judged;  /* the modules that count */
    Strs sass, ptx; /* the names of the images that are loaded */
    ModuleRefs jit, lacking;
    ModuleRefs unknown; /* nothing is sure to serve these, but something may */
    bool has_unread;    /* an image in an unknown form may be loaded instead */
    bool has_doubtful;  /* so may SASS that is not promised to run on this GPU */
    bool in_part;       /* some modules lack an image, and others can be used, or perhaps can */
    bool links_at_load; /* no linked image fits, so the driver links the relocatable ones */
    bool left_out;      /* a linked image fits, but was linked without some lacking module */
} Verdict;

typedef struct {
    unsigned gpu;
    const char *name;
} Generation;

/* Oldest first. The last has no name. */
extern const Generation GENERATIONS[];

/* From sm_86, 86 or 8.6. A suffix is dropped, since it belongs to code and not to a GPU. */
bool verdict_parse_gpu(const char *text, unsigned *gpu);
/* The newest image of a kind that is sure to suit the GPU, or NULL. */
const Image *verdict_best_image(const Module *module, ImageKind kind, unsigned gpu);
/* The older SASS that every GPU which loads the SASS `image` is sure to load without it, or NULL.
 */
const Image *verdict_stand_in(const Module *module, const Image *image);
Verdict verdict_for(Arena *arena, Modules modules, unsigned gpu);

#endif
