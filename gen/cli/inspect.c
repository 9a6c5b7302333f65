/* cubuild inspect */
#include "cli/cli.h"
#include "cli/inspection.h"
#include "os/mapping.h"

#include <stdlib.h>

/* Without --all, no more is unpacked to find the architectures that add nothing. */
enum { MOST_BYTES_COMPARED = 256 << 20 };

static int compare_images(const Image *a, const Image *b) {
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return a->arch != b->arch ? (int)a->arch - (int)b->arch : a->suffix - b->suffix;
}

static int by_image(const void *a, const void *b) {
    return compare_images(((const Total *)a)->sample, ((const Total *)b)->sample);
}

static Total *total_for(Arena *arena, Inspection *found, const Image *image) {
    VEC_EACH (total, found->totals)
        if (compare_images(total->sample, image) == 0)
            return total;
    VEC_PUSH(arena, &found->totals, (Total){.sample = image});
    return &found->totals.items[found->totals.len - 1];
}

static void add_totals(Arena *arena, Inspection *found) {
    VEC_EACH (module, found->binary.modules) {
        VEC_EACH (image, module->images) {
            Total *total = total_for(arena, found, image);
            total->count++;
            total->stored += image_stored_size(image);
            total->size += image->size;
        }
    }
    if (found->totals.len)
        qsort(found->totals.items, found->totals.len, sizeof(Total), by_image);
}

static bool is_loaded(const Inspection *found, const Module *module, const Image *image) {
    VEC_EACH (verdict, found->verdicts)
        if (verdict_best_image(module, IMAGE_SASS, verdict->gpu) == image)
            return true;
    return false;
}

/* A device link settles a kernel's figures, so its inputs are left out. */
static bool add_kernels(Arena *arena, Inspection *found, bool loaded_only, Error *err) {
    VEC_EACH (module, found->binary.modules) {
        VEC_EACH (image, module->images) {
            Kernels kernels = {0};
            found->unreadable += !module->link && image->kind == IMAGE_OTHER;
            if (module->link || image->kind != IMAGE_SASS ||
                (loaded_only && !is_loaded(found, module, image)))
                continue;
            if (!image_is_readable(image))
                found->unreadable++;
            else if (!module_kernels(arena, image, &kernels))
                return binary_bad_image(&found->binary, module, err);
            VEC_EACH (kernel, kernels)
                VEC_PUSH(arena, &found->kernels, (KernelRow){module, image, *kernel});
        }
    }
    return true;
}

bool cli_parse_gpus(Arena *arena, const Options *options, Gpus *gpus, Error *err) {
    VEC_EACH (list, options->gpus) {
        Strs items = str_split(arena, *list, ",; ");
        if (!items.len)
            VEC_PUSH(arena, &items, *list);
        VEC_EACH (item, items) {
            unsigned gpu;
            if (!verdict_parse_gpu(*item, &gpu))
                return error_set(err, STATUS_USAGE, "--gpu takes a GPU such as sm_86, not '%s'",
                                 *item);
            VEC_PUSH(arena, gpus, gpu);
        }
    }
    return true;
}

static int inspect(Arena *arena, const Options *options, Bytes content, Gpus gpus) {
    Inspection found = {0};
    Error err;
    if (!binary_read(arena, options->words.items[0], content, &found.binary, &err))
        return error_report(&err);
    add_totals(arena, &found);
    bool asked = gpus.len, fails = false;
    for (const Generation *generation = GENERATIONS; !asked && generation->name; generation++)
        VEC_PUSH(arena, &gpus, generation->gpu);
    VEC_EACH (gpu, gpus) {
        Verdict verdict = verdict_for(arena, found.binary.modules, *gpu);
        fails |= asked && (verdict.runs == RUNS_NOT || verdict.runs == RUNS_UNKNOWN);
        VEC_PUSH(arena, &found.verdicts, verdict);
    }
    if (options->kernels && !add_kernels(arena, &found, asked, &err))
        return error_report(&err);
    if (options->json || inspection_has_overview(options))
        found.spares = spare_find(arena, found.binary.modules,
                                  options->all ? UINT64_MAX : MOST_BYTES_COMPARED);
    (options->json ? inspection_print_json : inspection_print_text)(arena, &found, options);
    return fails ? STATUS_FAILED : STATUS_OK;
}

int cli_inspect(Arena *arena, const Options *options) {
    Error err;
    Gpus gpus = {0};
    Bytes content;
    if (options->words.len != 1) {
        error_set(&err, STATUS_USAGE, "inspect takes one file, as in 'cubuild inspect bin/app'");
        return error_report(&err);
    }
    if (!cli_parse_gpus(arena, options, &gpus, &err) ||
        !mapping_open(options->words.items[0], &content, &err)) {
        /* Status 1 is kept for "will not run". */
        err.status = STATUS_USAGE;
        return error_report(&err);
    }
    int status = inspect(arena, options, content, gpus);
    mapping_close(content);
    return status;
}
