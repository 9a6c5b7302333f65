/* All that `cubuild inspect` found in one file, and the two ways to print it. */
#ifndef CUBUILD_CLI_INSPECTION_H
#define CUBUILD_CLI_INSPECTION_H

#include "cli/options.h"
#include "fatbin/binary.h"
#include "fatbin/spare.h"

typedef struct {
    const Image *sample; /* has the kind and the architecture */
    uint64_t count, stored, size;
} Total;

typedef struct {
    const Module *module;
    const Image *image;
    Kernel kernel;
} KernelRow;

typedef struct {
    Binary binary;
    VEC(Total) totals;
    VEC(Verdict) verdicts;
    Spares spares;
    VEC(KernelRow) kernels;
    size_t unreadable; /* images that may be SASS, and whose kernels cannot be listed */
} Inspection;

void inspection_print_text(Arena *arena, const Inspection *found, const Options *options);
void inspection_print_json(Arena *arena, const Inspection *found, const Options *options);

/* Whether the text has the tables of the whole file, which --gpu and --kernels replace. */
bool inspection_has_overview(const Options *options);
/* A module's name, or its place in the file. */
const char *inspection_module_name(Arena *arena, const Module *module);
/* As its source has it. */
const char *inspection_kernel_name(Arena *arena, const char *symbol);
/* NULL for a GPU that is newer than this program, or rare. */
const char *inspection_generation(unsigned gpu);
/* What else there is to know about a verdict, in whole sentences. */
Strs inspection_notes(Arena *arena, const Verdict *verdict);

#endif
