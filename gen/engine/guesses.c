#include "engine/guesses.h"

#include "engine/copies.h"

typedef struct {
    const Copy *copy;
    enum {
        GUESS_NONE,
        GUESS_WRITTEN,
        GUESS_STAND_IN,
        GUESS_WRONG,  /* the stages that it affects are being stopped */
        GUESS_SETTLED /* what is made from the copy is right, after `renaming` */
    } state;
    size_t maker, reader;
    bool *affects; /* for each stage: it reads the copy, or what was made from that */
    bool has_tried_last_run;
    Renaming renaming; /* has the stand-in from the guess on, and the original once that is known */
} Guess;

struct Guesses {
    Arena *arena;
    const Plan *plan;
    Cache *cache;
    Performer performer;
    VEC(Guess) list; /* in the order of the plan's copies */
};

static Guess new_guess(Arena *arena, const Plan *plan, const Copy *copy) {
    const Stage *stages = plan->stages.items;
    Guess guess = {copy, .affects = ARENA_ARRAY(arena, bool, plan->stages.len)};
    for (size_t stage = 0; stage < plan->stages.len; stage++) {
        if (plan_stage_makes(plan, &stages[stage], copy->path))
            guess.maker = stage;
        VEC_EACH (input, stages[stage].inputs) {
            if (str_eq(input->path, copy->path)) {
                guess.reader = stage;
                guess.affects[stage] = true;
            }
            for (size_t earlier = 0; earlier < stage; earlier++)
                guess.affects[stage] |=
                    guess.affects[earlier] && plan_stage_makes(plan, &stages[earlier], input->path);
        }
    }
    return guess;
}

Guesses *guesses_new(Arena *arena, const Plan *plan, Cache *cache, Performer performer) {
    Guesses *guesses = ARENA_NEW(arena, Guesses);
    *guesses = (Guesses){arena, plan, cache, .performer = performer};
    VEC_EACH (copy, plan->copies)
        VEC_PUSH(arena, &guesses->list, new_guess(arena, plan, copy));
    return guesses;
}

bool guesses_have_written(const Guesses *guesses, const Copy *copy) {
    return guesses->list.items[copy - guesses->plan->copies.items].state != GUESS_NONE;
}

Footing guesses_footing(const Guesses *guesses, size_t stage) {
    Footing footing = FOOTING_FIRM;
    VEC_EACH (guess, guesses->list) {
        if (!guess->affects[stage] || guess->state == GUESS_SETTLED)
            continue;
        if (guess->state == GUESS_WRONG)
            return FOOTING_WRONG;
        footing = FOOTING_UNKNOWN;
    }
    return footing;
}

/* Stand-ins. */

static const Guess *stand_in_for(const Guesses *guesses, size_t stage) {
    VEC_EACH (guess, guesses->list)
        if (guess->reader == stage && guess->renaming.stand_in)
            return guess;
    return NULL;
}

const char *guesses_stand_in(const Guesses *guesses, size_t stage) {
    const Guess *guess = stand_in_for(guesses, stage);
    return guess ? guess->renaming.stand_in : NULL;
}

bool guesses_drop_stand_in(const Guesses *guesses, size_t stage) {
    const Guess *guess = stand_in_for(guesses, stage);
    return renaming_apply(guess->renaming, &guesses->plan->stages.items[stage]) &&
           copy_write(guess->copy);
}

/* Making and judging a guess. */

static Progress progress_of(const Guesses *guesses, size_t stage) {
    return guesses->performer.progress(guesses->performer.context, stage);
}

/* A stage that reads a stand-in cannot be looked for in the cache, so it gets only a spare slot. */
static bool has_slot_for_stand_in(const Guesses *guesses) {
    int idle_slots = guesses->performer.idle_slots(guesses->performer.context);
    VEC_EACH (guess, guesses->list)
        idle_slots -=
            guess->state == GUESS_STAND_IN && progress_of(guesses, guess->reader) == PROGRESS_NONE;
    return idle_slots > 0;
}

static Guessing make_guess(Guesses *guesses, Guess *guess, const Digest *last_run) {
    const Copy *copy = guess->copy;
    if (copy->ending) {
        const Guess *earlier = stand_in_for(guesses, guess->maker);
        if (!copy_write_early(copy, earlier ? earlier->renaming : (Renaming){0}))
            return GUESSING_POLLS;
        guess->state = GUESS_WRITTEN;
    } else if (last_run && !guess->has_tried_last_run) {
        guess->has_tried_last_run = true;
        if (copy_write_last(copy, &guesses->plan->stages.items[guess->maker], guesses->cache,
                            *last_run))
            guess->state = GUESS_WRITTEN;
    } else if (!last_run && copy->stand_in && has_slot_for_stand_in(guesses) &&
               file_write(copy->path, bytes_of(copy->stand_in), NULL)) {
        guess->state = GUESS_STAND_IN;
        guess->renaming.stand_in = copy->stand_in;
    }
    return GUESSING_QUIET;
}

/* Stops the stages that a wrong guess affects. When all have stopped, they start afresh. */
static void take_back(const Guesses *guesses, Guess *guess) {
    const Performer *performer = &guesses->performer;
    size_t stages = guesses->plan->stages.len;
    bool have_stopped = true;
    for (size_t stage = 0; stage < stages; stage++)
        if (guess->affects[stage])
            have_stopped &= performer->stop(performer->context, stage);
    guess->state = have_stopped ? GUESS_NONE : GUESS_WRONG;
    guess->renaming = (Renaming){0};
    for (size_t stage = 0; have_stopped && stage < stages; stage++)
        if (guess->affects[stage])
            performer->start_afresh(performer->context, stage);
}

/* Called once its maker is over. */
static bool is_right(const Guesses *guesses, Guess *guess) {
    if (guess->state == GUESS_WRONG || progress_of(guesses, guess->maker) != PROGRESS_DONE)
        return false;
    if (guess->state != GUESS_STAND_IN)
        return copy_equals_original(guess->copy);
    guess->renaming = copy_renaming(guesses->arena, guess->copy);
    /* A reader that has not begun had better look in the cache first. */
    return guess->renaming.stand_in && progress_of(guesses, guess->reader) == PROGRESS_STARTED;
}

static Guessing advance(Guesses *guesses, Guess *guess, const Digest *last_run) {
    Progress maker = progress_of(guesses, guess->maker);
    if (guess->state == GUESS_SETTLED || maker == PROGRESS_NONE ||
        (guesses_footing(guesses, guess->maker) != FOOTING_FIRM && maker != PROGRESS_ENDED))
        return GUESSING_QUIET;
    if (maker < PROGRESS_DONE)
        return guess->state == GUESS_NONE ? make_guess(guesses, guess, last_run) : GUESSING_QUIET;
    if (guess->state != GUESS_NONE && is_right(guesses, guess))
        guess->state = GUESS_SETTLED;
    else if (guess->state != GUESS_NONE)
        take_back(guesses, guess);
    if (guess->state != GUESS_NONE || maker != PROGRESS_DONE)
        return GUESSING_QUIET;
    if (!copy_write(guess->copy))
        return GUESSING_FAILED;
    guess->state = GUESS_SETTLED;
    return GUESSING_QUIET;
}

Guessing guesses_advance(Guesses *guesses, size_t maker, const Digest *last_run) {
    Guessing worst = GUESSING_QUIET;
    VEC_EACH (guess, guesses->list) {
        Guessing guessing =
            guess->maker == maker ? advance(guesses, guess, last_run) : GUESSING_QUIET;
        worst = guessing > worst ? guessing : worst;
    }
    return worst;
}
