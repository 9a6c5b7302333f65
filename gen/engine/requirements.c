#include "engine/requirements.h"

#include "os/file.h"

#define DEFAULT_GAUGE_MEMORY (300 * MEGABYTE)

static uint64_t memory_for_inputs(const Stage *stage) {
    uint64_t size = 0;
    for (size_t i = 0; stage->estimate.memory_per_byte && i < stage->inputs.len; i++)
        size += file_info(stage->inputs.items[i].path).size;
    return stage->estimate.memory + stage->estimate.memory_per_byte * size;
}

static uint64_t guess_memory(const Peaks *peaks, const Stage *stage, const Stage *gauge) {
    uint64_t gauged = DEFAULT_GAUGE_MEMORY;
    if (gauge && stage->estimate.memory_per_gauge)
        gauged = peaks_expect(peaks, gauge->label, memory_for_inputs(gauge));
    return memory_for_inputs(stage) + stage->estimate.memory_per_gauge * gauged;
}

Requirements requirements_of(Arena *arena, const Pool *pool, const Peaks *peaks, const Stage *stage,
                             const char *label, const Stage *gauge) {
    Requirements requirements = {.memory =
                                     peaks_expect(peaks, label, guess_memory(peaks, stage, gauge)),
                                 .heavy = stage->is_heavy,
                                 .label = label,
                                 .tools = stage->toolkit_files,
                                 .found = stage->other_files,
                                 .threads = stage->threads};
    VEC_EACH (file, stage->inputs)
        VEC_PUSH(arena, &requirements.inputs, file->path);
    VEC_EACH (file, stage->outputs)
        VEC_PUSH(arena, &requirements.outputs, file->path);
    if (stage->dated_files && pool_shared_folder(pool))
        requirements.dated = stage->dated_files(arena, stage);
    return requirements;
}
