#include "emit/claim.h"

#include "base/path.h"
#include "os/file.h"

void emit_revoke_claims(Arena *arena, const Graph *graph) {
    folder_remove(path_join(arena, graph->build_dir, NINJA_CLAIM));
    folder_remove(path_join(arena, graph->build_dir, MAKE_CLAIM));
}
