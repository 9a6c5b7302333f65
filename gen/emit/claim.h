/* The runner, Ninja and Make cannot read each other's records, yet may take turns in one build
 * folder. So every output of an emitted file depends on that format's claim, an empty file that
 * each other tool removes before it writes anything. A claim made anew is newer than all outputs.
 * The runner needs none: it knows the stamp of each output that it wrote. */
#ifndef CUBUILD_EMIT_CLAIM_H
#define CUBUILD_EMIT_CLAIM_H

#include "graph/graph.h"
#include "os/glob.h"

/* Relative to the build folder. */
#define NINJA_CLAIM STATE_FOLDER "/built-by-ninja"
#define MAKE_CLAIM STATE_FOLDER "/built-by-make"

/* Whether Ninja or Make was the last to build in the folder. */
bool emit_is_claimed(Arena *arena, const char *build_dir);
/* For the runner, before its first action. What they built then counts as cubuild's. */
void emit_revoke_claims(Arena *arena, const Graph *graph);

#endif
