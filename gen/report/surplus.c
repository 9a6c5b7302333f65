#include "report/surplus.h"

#include "fatbin/binary.h"
#include "os/file.h"
#include "os/mapping.h"
#include "report/shown.h"

#include <stdlib.h>

typedef VEC(Bytes) Mappings;

static bool add_modules(Arena *arena, const Recording *recording, BuiltObject object,
                        Mappings *mappings, Modules *modules) {
    Bytes content;
    Binary binary;
    Error err;
    if (file_info(object.path).mtime - recording->ended > recording->date ||
        !mapping_open(object.path, &content, &err))
        return false;
    VEC_PUSH(arena, mappings, content);
    if (!binary_read(arena, object.path, content, &binary, &err))
        return false;
    /* A launcher's link repeats the code of its objects. */
    if (str_among(binary.format, "program shared*"))
        return true;
    VEC_EACH (module, binary.modules) {
        module->name = object.label;
        VEC_PUSH(arena, modules, *module);
    }
    return true;
}

static bool makes_ptx(const StageRun *stage) {
    return strstr(stage->label, " compute_");
}

static bool makes_sass(const StageRun *stage) {
    return strstr(stage->label, " sm_");
}

/* A stage is still needed if other SASS is made from its PTX, or if a variant such as sm_103a
 * shares it. Other stages wait for it only so that the cache can be asked about all of them at
 * once. */
static void add_cost(const ActionRun *action, Surplus *surplus) {
    Arena *arena = arena_new();
    const char *own = str_after(surplus->spare.name, "sm_");
    bool *shared = ARENA_ARRAY(arena, bool, action->stages.len);
    for (size_t i = action->stages.len; i-- > 0;) {
        const StageRun *stage = &action->stages.items[i];
        const char *arch = analysis_arch_of(arena, action, stage);
        if (!arch)
            continue;
        if (str_eq(arch, own) && !shared[i] && (makes_sass(stage) || !surplus->spare.kept.len)) {
            surplus->wall += stage->wall;
            surplus->cpu += stage->cpu;
            continue;
        }
        bool is_kin = strtol(arch, NULL, 10) == strtol(own, NULL, 10);
        VEC_EACH (need, stage->needs)
            shared[*need] |=
                is_kin || (makes_sass(stage) && makes_ptx(&action->stages.items[*need]));
    }
    arena_free(arena);
}

static Surplus surplus_of(Arena *arena, const Recording *recording, const Spare *spare) {
    Surplus surplus = {.spare = *spare};
    const char *folder = shown_folder(arena, recording);
    Map needed = {0};
    VEC_EACH (module, spare->needed) {
        map_add(arena, &needed, (*module)->name);
        VEC_PUSH(arena, &surplus.needed, shown(arena, shown_from((*module)->name, folder)));
    }
    VEC_EACH (action, recording->actions)
        if (!map_find(&needed, action->label))
            add_cost(action, &surplus);
    return surplus;
}

Surpluses surplus_find(Arena *arena, const Recording *recording, BuiltObjects objects) {
    Surpluses surpluses = {0};
    Mappings mappings = {0};
    Modules modules = {0};
    Map seen = {0};
    VEC_EACH (action, recording->actions)
        if (action->output && *action->output && map_add(arena, &seen, action->output))
            VEC_PUSH(arena, &objects, (BuiltObject){action->output, action->label});
    bool is_known = recording->ending == ENDING_OK && !recording->damaged;
    for (size_t i = 0; is_known && i < objects.len; i++)
        is_known = add_modules(arena, recording, objects.items[i], &mappings, &modules);
    Spares spares = is_known ? spare_find(arena, modules, UINT64_MAX) : (Spares){0};
    VEC_EACH (spare, spares.found)
        VEC_PUSH(arena, &surpluses, surplus_of(arena, recording, spare));
    VEC_EACH (mapping, mappings)
        mapping_close(*mapping);
    return surpluses;
}
