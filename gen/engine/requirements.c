#include "engine/requirements.h"

#include "os/file.h"

#define DEFAULT_GAUGE_MEMORY (300 * MEGABYTE)

/* `rate` times the size of the stage's inputs. */
static uint64_t for_inputs(const Stage *stage, unsigned rate) {
    uint64_t size = 0;
    for (size_t i = 0; rate && i < stage->inputs.len; i++)
        size += file_info(stage->inputs.items[i].path).size;
    return rate * size;
}

static uint64_t memory_for_inputs(const Stage *stage) {
    return stage->estimate.memory + for_inputs(stage, stage->estimate.memory_per_byte);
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
    requirements.nanoseconds = stage->estimate.nanoseconds +
                               (int64_t)for_inputs(stage, stage->estimate.nanoseconds_per_byte);
    VEC_EACH (file, stage->inputs)
        VEC_PUSH(arena, &requirements.inputs, file->path);
    VEC_EACH (file, stage->outputs)
        VEC_PUSH(arena, &requirements.outputs, file->path);
    if (stage->dated_files && pool_shared_folder(pool))
        requirements.dated = stage->dated_files(arena, stage);
    return requirements;
}
