/* What the cache keeps for a stage's shortcut (plan/stage.h), beside the stage's record.
 *
 * A cold build does not probe. It keeps the stage's inputs, the "basis", and the first edit probes
 * those beside the new ones. Each probe's key then points at the record, and the basis is dropped.
 */
#ifndef CUBUILD_ENGINE_SHORTCUT_H
#define CUBUILD_ENGINE_SHORTCUT_H

#include "plan/stage.h"
#include "store/store.h"

/* In each of these `record` is the key of the stage's record. */
void shortcut_keep_basis(Store *store, const Stage *stage, Digest record, bool may_renumber);
void shortcut_keep_outline(Store *store, const Stage *stage, Digest record);
void shortcut_keep_pointer(Store *store, Digest probe, Digest record);
/* Puts a pointer from the key of its probe in the place of the basis. */
void shortcut_replace_basis(Store *store, Digest probe, Digest record);
/* The record, with its basis and its outline. */
Wants shortcut_entries(Arena *arena, Digest record);
/* Whether the stage's text changes code that the recorded run surely used. */
bool shortcut_is_edited(Store *store, const Stage *stage, Digest record);

/* Both make a probe of `stage` in `folder` and write its inputs, or return NULL: from the stage's
 * own inputs, and from a basis that was kept under the same rule for line numbers. */
const Stage *shortcut_probe_stage(Arena *arena, const Stage *stage, const char *folder,
                                  bool renumber);
const Stage *shortcut_probe_basis(Arena *arena, const Stage *stage, const char *folder,
                                  bool renumber, Store *store, Digest record);
/* The key of a probe that has succeeded. It is unset if the probe's output cannot be used. */
Digest shortcut_key(const Stage *stage, const Stage *probe, Digest context, bool renumbered);

#endif
