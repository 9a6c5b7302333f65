/* Rung 2 for a text that differs only in prototypes which it never names (deps/prototypes.h).
 *
 * A compile leaves a record under the key of its "bare" text, which is without those and without
 * line numbers. The record has the key of the result, the citations of its messages (citations.h),
 * and the prototypes that the text had. Any others are new, and a trial compile gives a verdict on
 * them, which is stored for other sources. */
#ifndef CUBUILD_ENGINE_BARE_TEXT_H
#define CUBUILD_ENGINE_BARE_TEXT_H

#include "deps/prototypes.h"
#include "plan/ladder.h"
#include "store/store.h"

typedef struct {
    Digest key;        /* of the record; unset if a text could not be read */
    Contexts contexts; /* of the text's prototypes */
    /* From the record that was found. */
    Digest result;
    bool holds_seed;
    Bytes citations;
    Contexts known;
    Digest verdict; /* the key of that on the new prototypes; unset if there is none */
    Strs files;     /* in which those stand; set by bare_text_begin_trial */
    bool has_lock;
    int lock;
    int64_t waiting_since; /* for the lock */
} BareText;

/* Reads the plan's preprocessed texts. */
BareText bare_text_read(Arena *kept, const Plan *plan, const ResultInputs *inputs);
/* False if there is no record that fits `seed`. */
bool bare_text_load(BareText *bare, Cache *cache, Arena *arena, uint32_t seed);
/* `seed` is 0 unless the result holds it. */
void bare_text_store(const BareText *bare, Store *store, Digest result, uint32_t seed,
                     Bytes citations);

/* Sets `verdict`, once a record has been found. */
void bare_text_compare(BareText *bare, const Plan *plan, const ResultInputs *inputs);
TrialVerdict bare_text_load_verdict(const BareText *bare, Cache *cache);
void bare_text_store_verdict(const BareText *bare, Cache *cache, TrialVerdict verdict);

/* Lets one job at a time, among all of this user's processes, try the same prototypes. False while
 * the caller should wait and ask again. It does not wait for ever, as the holder may be stopped. */
bool bare_text_lock(BareText *bare);
void bare_text_unlock(BareText *bare);

/* Sets the plan's texts aside, and writes those of the trial in their place. */
bool bare_text_begin_trial(BareText *bare, Arena *arena, const Plan *plan);
TrialVerdict bare_text_judge_trial(const BareText *bare, int status, Messages messages);
/* Removes what the trial wrote, and puts the texts back. */
bool bare_text_end_trial(const Plan *plan, Error *err);

#endif
