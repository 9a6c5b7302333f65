/* Lets stages start early, on a guess at one of the plan's copies (plan/stage.h). When the original
 * is there the guess is judged, and all that was made from a wrong one is taken back. */
#ifndef CUBUILD_ENGINE_GUESSES_H
#define CUBUILD_ENGINE_GUESSES_H

#include "plan/stage.h"
#include "store/cache.h"

typedef struct Guesses Guesses;

typedef enum {
    PROGRESS_NONE,
    PROGRESS_QUEUED,  /* its own command is in the pool, and has not started */
    PROGRESS_STARTED, /* that has started, and may have ended */
    PROGRESS_DONE,
    PROGRESS_ENDED /* failed, or dropped after a failure */
} Progress;

/* What carries out the plan. A stage is named by its place in the plan. */
typedef struct {
    void *context;
    Progress (*progress)(void *context, size_t stage);
    /* Cancels what the stage has under way. True when none of that is left. */
    bool (*stop)(void *context, size_t stage);
    void (*start_afresh)(void *context, size_t stage);
    int (*idle_slots)(void *context);
} Performer;

typedef enum {
    FOOTING_FIRM,    /* no guess affects the stage, or all have turned out right */
    FOOTING_UNKNOWN, /* one is still to be judged */
    FOOTING_WRONG    /* the stage is being stopped, and will start afresh */
} Footing;

typedef enum {
    GUESSING_QUIET,
    GUESSING_POLLS, /* it waits for a file, so call again in a moment */
    GUESSING_FAILED /* a copy cannot be written */
} Guessing;

Guesses *guesses_new(Arena *arena, const Plan *plan, Cache *cache, Performer performer);
/* Makes or judges the guesses at this stage's outputs. `last_run` is the key of the record of its
 * last run, or NULL if it has never run. */
Guessing guesses_advance(Guesses *guesses, size_t maker, const Digest *last_run);

bool guesses_have_written(const Guesses *guesses, const Copy *copy);
Footing guesses_footing(const Guesses *guesses, size_t stage);
/* The stand-in that the stage reads, or NULL. */
const char *guesses_stand_in(const Guesses *guesses, size_t stage);
/* Makes the files of a stage on firm footing what they would be had it read the original. False if
 * one of them cannot be read or written. */
bool guesses_drop_stand_in(const Guesses *guesses, size_t stage);

#endif
