#include "fatbin/spare.h"

#include "base/map.h"
#include "fatbin/likeness.h"

#include <stdlib.h>

/* "Nearly all" allows one exception among this many modules. */
enum { MODULES_PER_EXCEPTION = 5 };
/* No real fatbin has more images, and each one is held against all the others. */
enum { MOST_IMAGES = 256 };
enum { MOST_NAMES = 3 };

typedef struct {
    const Module *module;
    const Image *image, *stand_in; /* the latter is NULL where none can be equal */
} Pair;

typedef struct {
    const Image *sample;
    VEC(Pair) pairs;
    size_t unpaired;
    uint64_t empty_bytes, input_bytes; /* in modules with no code, and in inputs of device links */
    bool is_linked;                    /* a device link made one of the images */
} Candidate;
typedef VEC(Candidate *) Candidates;

/* What may differ between equal cubins is small, so most pairs need no unpacking. */
static bool may_be_equal(const Image *older, const Image *newer) {
    uint64_t slack = older->size / 8 + 1024;
    return image_is_readable(older) && image_is_readable(newer) &&
           newer->size <= older->size + slack && older->size <= newer->size + slack;
}

/* A library such as the device runtime has architectures of its own, which no list changes. */
static bool follows_its_link(const Module *input) {
    if (input->images.len > MOST_IMAGES || input->link->images.len > MOST_IMAGES)
        return false;
    VEC_EACH (image, input->images) {
        const Image *linked = verdict_best_image(input->link, IMAGE_SASS, image->arch);
        if (image->kind == IMAGE_SASS && (!linked || linked->arch != image->arch))
            return false;
    }
    return true;
}

static void add_pair(Arena *arena, Candidate *candidate, const Module *module, const Image *image) {
    const Image *older = module->images.len <= MOST_IMAGES ? verdict_stand_in(module, image) : NULL;
    Pair pair = {module, image, older && may_be_equal(older, image) ? older : NULL};
    VEC_PUSH(arena, &candidate->pairs, pair);
    candidate->unpaired += !pair.stand_in;
    candidate->is_linked |= module->role == MODULE_LINKED;
}

static int by_arch(const void *first, const void *second) {
    const Image *a = (*(Candidate *const *)first)->sample,
                *b = (*(Candidate *const *)second)->sample;
    return a->arch != b->arch ? (int)a->arch - (int)b->arch : a->suffix - b->suffix;
}

static Candidate *candidate_for(Arena *arena, Candidates *all, Map *by_name, const Image *image) {
    MapEntry *entry = map_put(arena, by_name, image_name(arena, image), NULL);
    if (!entry->pointer) {
        Candidate *candidate = entry->pointer = ARENA_NEW(arena, Candidate);
        candidate->sample = image;
        VEC_PUSH(arena, all, candidate);
    }
    return entry->pointer;
}

/* A GPU loads the output of a device link, so its inputs are not compared. `others` gets the names
 * of the images that are not SASS. */
static Candidates gather(Arena *arena, Modules modules, Map *others) {
    Candidates all = {0};
    Map by_name = {0};
    VEC_EACH (module, modules) {
        bool is_own_input = module->link && follows_its_link(module);
        if (module->link && !is_own_input)
            continue;
        VEC_EACH (image, module->images) {
            if (image->kind != IMAGE_SASS) {
                map_add(arena, others, image_name(arena, image));
                continue;
            }
            Candidate *candidate = candidate_for(arena, &all, &by_name, image);
            if (is_own_input)
                candidate->input_bytes += image_stored_size(image);
            else if (!module->has_code)
                candidate->empty_bytes += image_stored_size(image);
            else
                add_pair(arena, candidate, module, image);
        }
    }
    if (all.len)
        qsort(all.items, all.len, VEC_ITEM_SIZE(&all), by_arch);
    return all;
}

static uint64_t cost_of(const Image *image) {
    return image->bundle.size ? image->bundle.size : image->size;
}

static bool is_equal(const Pair *pair) {
    Arena *arena = arena_new();
    Bytes older, newer;
    bool equal = image_unpack(arena, pair->stand_in, &older) &&
                 image_unpack(arena, pair->image, &newer) && likeness_holds(older, newer);
    arena_free(arena);
    return equal;
}

typedef enum { IS_SPARE, IS_NEEDED, IS_UNDECIDED } Finding;

/* Stops as soon as there are too many exceptions. */
static Finding compare(Arena *arena, const Candidate *candidate, Spare *spare, uint64_t *limit) {
    size_t allowed = candidate->pairs.len / MODULES_PER_EXCEPTION, exceptions = candidate->unpaired;
    if (!candidate->pairs.len || exceptions > allowed)
        return IS_NEEDED;
    VEC_EACH (pair, candidate->pairs) {
        uint64_t cost = pair->stand_in ? cost_of(pair->stand_in) + cost_of(pair->image) : 0;
        if (cost > *limit)
            return IS_UNDECIDED;
        *limit -= cost;
        if (pair->stand_in && is_equal(pair)) {
            VEC_PUSH(arena, &spare->same_as, image_name(arena, pair->stand_in));
            spare->stored += image_stored_size(pair->image);
            continue;
        }
        VEC_PUSH(arena, &spare->needed, pair->module);
        exceptions += pair->stand_in != NULL;
        if (exceptions > allowed)
            return IS_NEEDED;
    }
    strs_sort_unique(&spare->same_as);
    spare->stored += candidate->empty_bytes + (exceptions ? 0 : candidate->input_bytes);
    return IS_SPARE;
}

/* Notes the image of `kind` that goes with the candidate, if there is one. */
static bool keep(Arena *arena, const Candidate *candidate, const Map *others, ImageKind kind,
                 Spare *spare) {
    Image image = *candidate->sample;
    image.kind = kind;
    const char *name = image_name(arena, &image);
    if (!map_find(others, name))
        return false;
    VEC_PUSH(arena, &spare->kept, name);
    return true;
}

Spares spare_find(Arena *arena, Modules modules, uint64_t limit) {
    Spares spares = {0};
    Map others = {0};
    Candidates candidates = gather(arena, modules, &others);
    VEC_EACH (each, candidates) {
        const Candidate *candidate = *each;
        Spare spare = {image_name(arena, candidate->sample), .modules = candidate->pairs.len};
        keep(arena, candidate, &others, IMAGE_PTX, &spare);
        /* What an LTO image becomes is known only after its link. */
        if (keep(arena, candidate, &others, IMAGE_LTO, &spare) && !candidate->is_linked)
            continue;
        Finding finding = compare(arena, candidate, &spare, &limit);
        if (finding == IS_SPARE)
            VEC_PUSH(arena, &spares.found, spare);
        else if (finding == IS_UNDECIDED)
            VEC_PUSH(arena, &spares.not_compared, spare.name);
    }
    return spares;
}

const char *spare_advice(Arena *arena, const Spare *spare, Strs needed, const char *saving) {
    Buf text = buf_new(arena);
    buf_printf(&text, "%s adds nothing", spare->name);
    if (needed.len)
        buf_printf(&text, " to %zu of %zu objects", spare->modules - needed.len, spare->modules);
    buf_printf(&text, ": its GPUs would load the same machine code from %s. ",
               strs_join(arena, spare->same_as, " or "));
    buf_printf(&text, "Dropping it%s would save %s.", needed.len ? " from those" : "", saving);
    if (needed.len) {
        Strs first = {needed.items, needed.len < MOST_NAMES ? needed.len : MOST_NAMES, 0};
        buf_printf(&text, " Keep it for %s", strs_join(arena, first, ", "));
        if (needed.len > first.len)
            buf_printf(&text, " and %zu more", needed.len - first.len);
        buf_putc(&text, '.');
    }
    VEC_EACH (name, spare->kept)
        if (str_starts(*name, "compute_"))
            buf_printf(&text, " Keep %s, the PTX for later GPUs.", *name);
    return text.data;
}
