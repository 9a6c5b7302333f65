#include "fatbin/verdict.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

const Generation GENERATIONS[] = {
    {50, "Maxwell"},    {52, "Maxwell"},    {60, "Pascal"},     {61, "Pascal"},     {70, "Volta"},
    {75, "Turing"},     {80, "Ampere"},     {86, "Ampere"},     {87, "Ampere"},     {88, "Ampere"},
    {89, "Ada"},        {90, "Hopper"},     {100, "Blackwell"}, {103, "Blackwell"}, {107, "Rubin"},
    {110, "Blackwell"}, {120, "Blackwell"}, {121, "Blackwell"}, {0, NULL},
};

/* CUDA 13 renamed sm_101 to sm_110. It never was of sm_100's family. */
static unsigned current_name(unsigned arch) {
    return arch == 101 ? 110 : arch;
}

bool verdict_parse_gpu(const char *text, unsigned *gpu) {
    text += strncasecmp(text, "sm_", 3) == 0 ? 3 : 0;
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (!isdigit((unsigned char)*text) || number > 999)
        return false;
    if (*end == '.' && isdigit((unsigned char)end[1])) {
        number = number * 10 + (unsigned)(end[1] - '0');
        end += 2;
    }
    *gpu = current_name((unsigned)number);
    return number >= 20 && number <= 999 && (!*end || str_among(end, "a f A F"));
}

typedef enum { FITS_NOT, FITS_PERHAPS, FITS } Fit;

/* The rule by numbers alone, which is the one that ptxas and nvlink follow. */
static bool is_in_reach(const Image *image, unsigned gpu) {
    unsigned arch = current_name(image->arch);
    gpu = current_name(gpu);
    if (image->suffix == 'a')
        return arch == gpu;
    if (image->suffix == 'f' || image->kind == IMAGE_SASS)
        return arch / 10 == gpu / 10 && arch <= gpu;
    return image->arch <= gpu;
}

/* Those that share a major version with a desktop GPU. */
static bool is_tegra(unsigned arch) {
    return arch == 32 || arch == 53 || arch == 62 || arch == 72 || arch == 87;
}

/* NVIDIA's programming guide leaves Tegra out of binary compatibility, in both directions. PyTorch
 * holds that sm_87 takes desktop SASS from CUDA 13.2 on, so there it depends on the machine's
 * software. Neither says on which side sm_88 is. */
static Fit fit_of(const Image *image, unsigned gpu) {
    if (!is_in_reach(image, gpu))
        return FITS_NOT;
    if (image->kind != IMAGE_SASS || image->arch == gpu)
        return FITS;
    if (is_tegra(image->arch) || (is_tegra(gpu) && gpu != 87))
        return FITS_NOT;
    return gpu == 87 || gpu == 88 || image->arch == 88 ? FITS_PERHAPS : FITS;
}

const Image *verdict_best_image(const Module *module, ImageKind kind, unsigned gpu) {
    const Image *best = NULL;
    VEC_EACH (image, module->images) {
        if (image->kind != kind || fit_of(image, gpu) != FITS)
            continue;
        bool more_specific = best && image->suffix && best->suffix != 'a';
        if (!best || image->arch > best->arch || (image->arch == best->arch && more_specific))
            best = image;
    }
    return best;
}

/* Older SASS that fits the image's own GPU also fits the later ones that the image serves. The
 * choice must be the same by numbers alone, as nvlink makes it and a driver might. */
const Image *verdict_stand_in(const Module *module, const Image *image) {
    const Image *newest = NULL;
    bool is_tied = false;
    VEC_EACH (other, module->images) {
        if (other->kind == IMAGE_OTHER)
            return NULL;
        if (other == image || other->kind != IMAGE_SASS || !is_in_reach(other, image->arch) ||
            (newest && other->arch < newest->arch))
            continue;
        is_tied = newest && other->arch == newest->arch;
        newest = other;
    }
    bool is_sure = newest && !is_tied && fit_of(newest, image->arch) == FITS;
    return is_sure && current_name(newest->arch) < current_name(image->arch) ? newest : NULL;
}

static const Image *loaded_image(const Module *module, unsigned gpu) {
    const Image *sass = verdict_best_image(module, IMAGE_SASS, gpu);
    return sass ? sass : verdict_best_image(module, IMAGE_PTX, gpu);
}

/* Whether the driver might load an image that we cannot vouch for. The verdict learns why. */
static bool may_be_served(const Module *module, Verdict *verdict) {
    bool unread = false, doubtful = false;
    VEC_EACH (image, module->images) {
        unread |= image->kind == IMAGE_OTHER;
        doubtful |= fit_of(image, verdict->gpu) == FITS_PERHAPS;
    }
    verdict->has_unread |= unread;
    verdict->has_doubtful |= doubtful;
    return unread || doubtful;
}

static Fit fit_for_nvlink(const Module *module, unsigned arch) {
    Fit fit = FITS_NOT;
    VEC_EACH (image, module->images) {
        if (image->kind == IMAGE_OTHER)
            fit = FITS_PERHAPS;
        else if (is_in_reach(image, arch))
            return FITS;
    }
    return fit;
}

/* The driver takes a linked image that fits, even though nvlink left out the inputs that had
 * nothing for its architecture. Only without one does it turn to the relocatable images. `perhaps`
 * is set when another image than the one returned may be loaded. */
static const Image *image_for(const Module *module, Verdict *verdict, bool *perhaps) {
    const Image *linked = module->link ? loaded_image(module->link, verdict->gpu) : NULL;
    if (!linked) {
        const Image *own = loaded_image(module, verdict->gpu);
        verdict->links_at_load |= own && module->link;
        if (!own || own->kind != IMAGE_SASS)
            *perhaps = may_be_served(module, verdict) ||
                       (module->link && may_be_served(module->link, verdict));
        return own;
    }
    Fit fit = fit_for_nvlink(module, linked->arch);
    *perhaps = fit == FITS_PERHAPS;
    verdict->has_unread |= *perhaps;
    verdict->left_out |= fit == FITS_NOT;
    return fit == FITS ? linked : NULL;
}

/* The driver's link fails as a whole when one input has no image. */
static bool can_be_used(const Module *module, const Verdict *verdict) {
    if (!module->link || loaded_image(module->link, verdict->gpu))
        return true;
    VEC_EACH (lacking, verdict->lacking)
        if ((*lacking)->link == module->link)
            return false;
    return true;
}

Verdict verdict_for(Arena *arena, Modules modules, unsigned gpu) {
    Verdict verdict = {.gpu = gpu};
    ModuleRefs served = {0};
    /* A program picks among embedded fatbins itself, so they count only if it has no others. */
    bool any_registered = false;
    VEC_EACH (module, modules)
        any_registered |= module->has_code && module->role != MODULE_EMBEDDED;
    VEC_EACH (module, modules) {
        if (!module->has_code || module->has_members ||
            (any_registered && module->role == MODULE_EMBEDDED))
            continue;
        verdict.judged++;
        bool perhaps = false;
        const Image *image = image_for(module, &verdict, &perhaps);
        ModuleRefs *list = image || perhaps ? &served : &verdict.lacking;
        VEC_PUSH(arena, list, module);
        if (!image && perhaps)
            VEC_PUSH(arena, &verdict.unknown, module);
        if (!image)
            continue;
        Strs *names = image->kind == IMAGE_PTX ? &verdict.ptx : &verdict.sass;
        const char *name = image_name(arena, image);
        if (!strs_contain(*names, name))
            VEC_PUSH(arena, names, name);
        if (image->kind == IMAGE_PTX)
            VEC_PUSH(arena, &verdict.jit, module);
    }
    for (size_t i = 0; verdict.lacking.len && !verdict.in_part && i < served.len; i++)
        verdict.in_part = can_be_used(served.items[i], &verdict);
    verdict.runs = verdict.lacking.len   ? RUNS_NOT
                   : verdict.unknown.len ? RUNS_UNKNOWN
                   : verdict.jit.len     ? RUNS_THROUGH_JIT
                                         : RUNS_NATIVELY;
    return verdict;
}
