/* Any file that `cubuild inspect` takes, through all that it does with one. */
#include "fuzz.h"

#include "fatbin/binary.h"
#include "fatbin/spare.h"

static bool is_inside(Bytes part, Bytes whole) {
    return !part.len || (part.data >= whole.data && part.data + part.len <= whole.data + whole.len);
}

static void check_image(Arena *arena, const Image *image, Bytes file) {
    REQUIRE(is_inside(image->stored, file) && is_inside(image->source, file));
    REQUIRE(*image_name(arena, image) && *image_packing_name(image->packing));
    Kernels kernels = {0};
    if (!image_is_readable(image) || image->kind != IMAGE_SASS ||
        !module_kernels(arena, image, &kernels))
        return;
    for (size_t i = 1; i < kernels.len; i++)
        REQUIRE(strcmp(kernels.items[i - 1].name, kernels.items[i].name) <= 0);
}

static void run(Arena *arena, Bytes input) {
    Binary binary;
    Error err = {0};
    if (!binary_read(arena, "file", input, &binary, &err)) {
        REQUIRE(err.status == STATUS_USAGE && str_starts(err.message, "file is "));
        return;
    }
    REQUIRE(binary.format);
    VEC_EACH (module, binary.modules) {
        REQUIRE(module->offset < input.len);
        REQUIRE(!module->name || strlen(module->name) <= input.len + strlen("device link"));
        module_any_kernel(arena, module);
        VEC_EACH (image, module->images)
            check_image(arena, image, input);
    }
    static const unsigned GPUS[] = {75, 86, 90, 103, 110};
    for (size_t i = 0; i < COUNT(GPUS); i++) {
        Verdict verdict = verdict_for(arena, binary.modules, GPUS[i]);
        REQUIRE(verdict.lacking.len + verdict.jit.len <= verdict.judged);
    }
    Spares spares = spare_find(arena, binary.modules, 1 << 24);
    VEC_EACH (spare, spares.found)
        REQUIRE(spare->same_as.len && spare->needed.len < spare->modules);
}

const FuzzTarget FUZZ_FATBIN = {"fatbin", run, NULL};
