/* The names and notes that the text and the JSON of `cubuild inspect` share. */
#include "cli/inspection.h"

#include "os/demangle.h"

#include <inttypes.h>
#include <stdlib.h>

bool inspection_has_overview(const Options *options) {
    return options->all || !(options->gpus.len || options->kernels);
}

const char *inspection_module_name(Arena *arena, const Module *module) {
    return module->name ? module->name : str_format(arena, "fatbin at 0x%" PRIx64, module->offset);
}

/* In relocatable code a static kernel is __nv_static_N_ID_NAME, where ID has N characters. */
const char *inspection_kernel_name(Arena *arena, const char *symbol) {
    const char *rest = str_after(symbol, "__nv_static_");
    char *id = NULL;
    size_t len = rest ? strtoul(rest, &id, 10) : 0;
    if (len && len < strlen(id) && id[len + 1] == '_')
        symbol = id + len + 2;
    return demangle(arena, symbol);
}

const char *inspection_generation(unsigned gpu) {
    const Generation *generation = GENERATIONS;
    while (generation->name && generation->gpu != gpu)
        generation++;
    return generation->name;
}

Strs inspection_notes(Arena *arena, const Verdict *verdict) {
    Strs notes = {0};
    bool needs_link = false;
    VEC_EACH (module, verdict->lacking)
        needs_link |= !(*module)->link && verdict_best_image(*module, IMAGE_LTO, verdict->gpu);
    if (verdict->runs == RUNS_THROUGH_JIT || (verdict->in_part && verdict->jit.len))
        VEC_PUSH(arena, &notes,
                 "JIT: the driver compiles the PTX when it is loaded, so a profiler will show "
                 "other SASS than cuobjdump does. The driver must be as new as the toolkit.");
    if (verdict->links_at_load && verdict->runs != RUNS_NOT)
        VEC_PUSH(arena, &notes,
                 "Where no linked image fits, the driver links the relocatable ones when they are "
                 "loaded.");
    if (verdict->left_out)
        VEC_PUSH(arena, &notes,
                 "The device link left out the objects that lack its architecture. Their kernels "
                 "fail with cudaErrorSymbolNotFound.");
    if (verdict->has_unread)
        VEC_PUSH(arena, &notes,
                 "Images of the kind 'other' are in a form that this cubuild cannot read, and may "
                 "serve any GPU. Their toolkit's cuobjdump can list them.");
    if (verdict->has_doubtful)
        VEC_PUSH(arena, &notes,
                 "NVIDIA does not promise that sm_87 or sm_88 shares SASS with other GPUs, though "
                 "a driver may load it. Build for the GPU by name.");
    if (needs_link)
        VEC_PUSH(arena, &notes, "LTO images run only after a device link with -dlto.");
    if (verdict->in_part)
        VEC_PUSH(arena, &notes,
                 "Where only some objects lack an image, a program still runs if it never uses "
                 "them on that GPU, as libraries do that choose their kernels by GPU.");
    return notes;
}
