/* A module is one fatbin: the same device code, as images for several GPUs. */
#ifndef CUBUILD_FATBIN_MODULE_H
#define CUBUILD_FATBIN_MODULE_H

#include "fatbin/cubin.h"

typedef enum {
    MODULE_WHOLE,       /* needs no device link */
    MODULE_RELOCATABLE, /* an input of a device link */
    MODULE_LINKED,      /* the output of one */
    MODULE_EMBEDDED     /* mere data, which the program may hand to the driver itself */
} ModuleRole;

typedef struct Module {
    const char *name; /* of its object or source; NULL when the file does not tell */
    uint64_t offset;  /* in the file */
    Images images;
    const struct Module *link; /* for a relocatable one: the device link that took it, if any */
    ModuleRole role;
    bool has_code;    /* false for a source with no device function or variable */
    bool has_members; /* some module's `link` is this one */
} Module;
typedef VEC(Module) Modules;

/* Sets `has_code`. False when an image that it had to look into is damaged. */
bool module_find_code(Module *module);
/* Appends the kernels of a readable SASS image. False when it is damaged. */
bool module_kernels(Arena *arena, const Image *image, Kernels *kernels);
/* The mangled name of one of its kernels, or NULL. */
const char *module_any_kernel(Arena *arena, const Module *module);
/* Sets `link` and `has_members`. */
void module_connect_links(Modules modules);

#endif
