/* An inspection as JSON. docs/inspect.md lists the fields. */
#include "cli/inspection.h"

#include <jansson.h>
#include <stdio.h>

/* JSON holds only UTF-8, and a name in a file can be any bytes. */
static json_t *text(Arena *arena, const char *name) {
    json_t *sound = json_string(name);
    if (sound)
        return sound;
    char *copy = str_copy(arena, name);
    for (char *c = copy; *c; c++)
        if ((unsigned char)*c >= 0x80)
            *c = '?';
    return json_string(copy);
}

static json_t *texts(Arena *arena, Strs list) {
    json_t *array = json_array();
    VEC_EACH (item, list)
        json_array_append_new(array, text(arena, *item));
    return array;
}

static json_t *sized(Arena *arena, const Image *image, uint64_t stored, uint64_t size) {
    static const char *const KINDS[] = {"sass", "ptx", "lto", "other"};
    return json_pack("{ss ss si ss# sI sI}", "name", image_name(arena, image), "kind",
                     KINDS[image->kind], "arch", (int)image->arch, "suffix", &image->suffix,
                     image->suffix ? 1 : 0, "stored", (json_int_t)stored, "size", (json_int_t)size);
}

static json_t *module_json(Arena *arena, const Module *module) {
    static const char *const ROLES[] = {"whole", "relocatable", "linked", "embedded"};
    json_t *images = json_array();
    VEC_EACH (image, module->images) {
        json_t *entry = sized(arena, image, image_stored_size(image), image->size);
        json_object_set_new(entry, "compression", json_string(image_packing_name(image->packing)));
        if (image->kind == IMAGE_PTX)
            json_object_set_new(entry, "ptx_version",
                                json_sprintf("%u.%u", image->major, image->minor));
        json_array_append_new(images, entry);
    }
    return json_pack("{so sI ss sb so}", "name", text(arena, inspection_module_name(arena, module)),
                     "offset", (json_int_t)module->offset, "role", ROLES[module->role], "has_code",
                     module->has_code, "images", images);
}

static json_t *module_names(Arena *arena, ModuleRefs modules) {
    Strs names = {0};
    VEC_EACH (module, modules)
        VEC_PUSH(arena, &names, inspection_module_name(arena, *module));
    return texts(arena, names);
}

static json_t *verdict_json(Arena *arena, const Verdict *verdict) {
    static const char *const RUNS[] = {"native", "jit", "no", "unknown"};
    return json_pack("{so ss? ss sb so so so so so so}", "gpu", json_sprintf("sm_%u", verdict->gpu),
                     "generation", inspection_generation(verdict->gpu), "runs", RUNS[verdict->runs],
                     "in_part", verdict->in_part, "sass", texts(arena, verdict->sass), "ptx",
                     texts(arena, verdict->ptx), "jit", module_names(arena, verdict->jit),
                     "lacking", module_names(arena, verdict->lacking), "unknown",
                     module_names(arena, verdict->unknown), "notes",
                     texts(arena, inspection_notes(arena, verdict)));
}

static json_t *spares_json(Arena *arena, const Spares *spares) {
    json_t *rows = json_array();
    VEC_EACH (spare, spares->found)
        json_array_append_new(
            rows, json_pack("{ss so sI so so sI}", "name", spare->name, "same_as",
                            texts(arena, spare->same_as), "objects", (json_int_t)spare->modules,
                            "needed_by", module_names(arena, spare->needed), "kept",
                            texts(arena, spare->kept), "bytes", (json_int_t)spare->stored));
    return rows;
}

static json_t *spilled(const Kernel *kernel, uint64_t bytes) {
    return kernel->spills_known ? json_integer((json_int_t)bytes) : json_null();
}

static json_t *kernel_json(const KernelRow *row) {
    const Kernel *kernel = &row->kernel;
    Arena *arena = arena_new();
    json_t *json = json_pack(
        "{so so so ss sI sI so so sI}", "name",
        text(arena, inspection_kernel_name(arena, kernel->name)), "symbol",
        text(arena, kernel->name), "object",
        text(arena, inspection_module_name(arena, row->module)), "image",
        image_name(arena, row->image), "registers", (json_int_t)kernel->registers, "stack",
        (json_int_t)kernel->stack, "spill_stores", spilled(kernel, kernel->spill_stores),
        "spill_loads", spilled(kernel, kernel->spill_loads), "shared", (json_int_t)kernel->shared);
    arena_free(arena);
    return json;
}

void inspection_print_json(Arena *arena, const Inspection *found, const Options *options) {
    json_t *objects = json_array(), *totals = json_array(), *gpus = json_array();
    VEC_EACH (module, found->binary.modules)
        json_array_append_new(objects, module_json(arena, module));
    VEC_EACH (total, found->totals) {
        json_t *entry = sized(arena, total->sample, total->stored, total->size);
        json_object_set_new(entry, "images", json_integer((json_int_t)total->count));
        json_array_append_new(totals, entry);
    }
    VEC_EACH (verdict, found->verdicts)
        json_array_append_new(gpus, verdict_json(arena, verdict));
    json_t *all =
        json_pack("{so ss so so so}", "file", text(arena, found->binary.path), "format",
                  found->binary.format, "objects", objects, "totals", totals, "gpus", gpus);
    json_object_set_new(all, "spare_architectures", spares_json(arena, &found->spares));
    json_object_set_new(all, "not_compared", texts(arena, found->spares.not_compared));
    if (options->kernels) {
        json_t *kernels = json_array();
        VEC_EACH (row, found->kernels)
            json_array_append_new(kernels, kernel_json(row));
        json_object_set_new(all, "kernels", kernels);
        json_object_set_new(all, "unreadable_images", json_integer((json_int_t)found->unreadable));
    }
    json_dumpf(all, stdout, JSON_INDENT(2));
    json_decref(all);
    putchar('\n');
}
