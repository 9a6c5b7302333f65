#include "emit/claim.h"

#include "base/path.h"
#include "os/file.h"
#include "os/inventory.h"

bool emit_is_claimed(Arena *arena, const char *build_dir) {
    return file_exists(path_join(arena, build_dir, NINJA_CLAIM)) ||
           file_exists(path_join(arena, build_dir, MAKE_CLAIM));
}

void emit_revoke_claims(Arena *arena, const Graph *graph) {
    if (!emit_is_claimed(arena, graph->build_dir))
        return;
    inventory_adopt(arena, graph->build_dir);
    folder_remove(path_join(arena, graph->build_dir, NINJA_CLAIM));
    folder_remove(path_join(arena, graph->build_dir, MAKE_CLAIM));
}
