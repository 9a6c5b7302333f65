#include "resume/choice.h"

/* A new beginning stops this much short of the shared part, where it is likely to be in a library's
 * headers. It then also fits after an edit to the project's own, and other sources besides. */
#define MARGIN_PERCENT 3
/* For a run that has not ended. The front ends are slower than this on any machine. */
#define NANOSECONDS_PER_BYTE 200

static size_t size_of(const ChoiceFacts *facts, size_t beginning) {
    return beginning ? facts->cuts->list.items[beginning - 1].size : 0;
}

/* A run of this source that never ended was stopped or failed, and this one takes its place. */
static bool counts(const Sighting *sighting) {
    return sighting->shared && (sighting->nanoseconds || !sighting->is_own);
}

/* The source's own runs decide, and otherwise the majority of the others. A failure is tried again
 * once it is no longer among the sightings. */
static bool is_hopeless(const ChoiceFacts *facts) {
    size_t printed = 0, silent = 0, failed = 0, resumed = 0;
    bool was_silent = false;
    VEC_EACH (sighting, facts->sightings) {
        if (!sighting->shared || !sighting->nanoseconds)
            continue;
        if (sighting->is_own && sighting->has_printed && !was_silent)
            return true;
        if (sighting->is_own && (sighting->was_resumed || sighting->has_failed))
            return sighting->has_failed;
        was_silent |= sighting->is_own;
        *(sighting->has_printed ? &printed : &silent) += 1;
        failed += sighting->has_failed;
        resumed += sighting->was_resumed;
    }
    return (!was_silent && printed >= 2 && printed > silent) || (failed >= 2 && failed > resumed);
}

static bool pays(const ChoiceFacts *facts, const Sighting *sighting, size_t gain) {
    double per_byte = sighting->nanoseconds
                          ? (double)sighting->nanoseconds / (double)facts->cuts->body.len
                          : NANOSECONDS_PER_BYTE;
    return facts->is_forced || (gain >= size_of(facts, sighting->shared) / 4 &&
                                per_byte * (double)gain >= CHOICE_LEAST_GAIN);
}

static size_t with_margin(const ChoiceFacts *facts, size_t beginning) {
    size_t least = size_of(facts, beginning) / 100 * (100 - MARGIN_PERCENT);
    while (beginning > 1 && size_of(facts, beginning - 1) >= least)
        beginning--;
    return beginning;
}

/* The beginning that would have spared the recent runs the most, beyond what is ready. */
static Choice best_new(const ChoiceFacts *facts) {
    Choice best = {0};
    size_t most = 0;
    VEC_EACH (sighting, facts->sightings) {
        size_t beginning = with_margin(facts, sighting->shared), witnesses = 0, others = 0;
        if (!counts(sighting) || beginning <= facts->ready)
            continue;
        VEC_EACH (other, facts->sightings) {
            bool shares = counts(other) && other->shared >= beginning;
            witnesses += shares;
            others += shares && !other->is_own;
        }
        size_t gain = size_of(facts, beginning) - size_of(facts, facts->ready);
        if (witnesses >= facts->witnesses && gain * witnesses > most &&
            pays(facts, sighting, gain)) {
            most = gain * witnesses;
            best = (Choice){beginning, .is_own = !others};
        }
    }
    return best;
}

const char *choice_rules_out(const ChoiceFacts *facts) {
    return !facts->is_forced && is_hopeless(facts)
               ? "recent runs printed messages or could not resume"
               : NULL;
}

Choice choice_make(const ChoiceFacts *facts) {
    const char *obstacle = choice_rules_out(facts);
    if (obstacle)
        return (Choice){.obstacle = obstacle};
    Choice choice = best_new(facts);
    if (!choice.beginning && !facts->ready && facts->is_forced)
        choice.beginning = facts->cuts->in_headers;
    if (choice.beginning && facts->may_prepare)
        return choice;
    if (facts->ready)
        return (Choice){.beginning = facts->ready};
    return (Choice){.obstacle = choice.beginning ? CHOICE_NO_ROOM : CHOICE_TOO_FEW};
}
