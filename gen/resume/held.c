/* Resumes a front end from a holder (preload/front_end.c). */
#include "os/file.h"
#include "resume/client.h"

/* A holder that exists, or that we may start. */
typedef struct {
    const char *name;
    size_t beginning;
    const Disguise *disguise;
} Target;

static Digest held_family(Arena *arena, const ResumeOrder *order, const char **obstacle) {
    return client_family(arena, order, LIBRARY_FOR_FRONT_END, obstacle);
}

static Target target_at(const Attempt *attempt, size_t beginning, const Disguise *disguise) {
    Digest seen = disguise->digest;
    digest_add(&seen, attempt->cuts.list.items[beginning - 1].digest);
    return (Target){client_name(attempt, beginning, seen), beginning, disguise};
}

/* The source's own code must be parsed under its own name. */
static bool can_share(const Attempt *attempt, size_t beginning, const Disguise *shared) {
    return shared->fits && beginning <= attempt->cuts.in_headers;
}

/* The one that has come furthest, or one at no beginning. Among equals, one of the source's own has
 * not stopped early. */
static Target find_holder(const Attempt *attempt, const Disguise *own, const Disguise *shared) {
    Holders holders = holders_list(attempt->arena, attempt->holders);
    Target best = {"", 0, own};
    VEC_EACH (holder, holders) {
        size_t beginning = client_beginning_in(holder->name);
        if (!beginning || beginning > attempt->cuts.list.len || beginning < best.beginning)
            continue;
        Target target = target_at(attempt, beginning, own);
        if (!str_eq(target.name, holder->name) && beginning > best.beginning &&
            can_share(attempt, beginning, shared))
            target = target_at(attempt, beginning, shared);
        if (str_eq(target.name, holder->name))
            best = target;
    }
    return best;
}

static bool outputs_show_disguise(const Disguise *disguise) {
    bool shows = false;
    VEC_EACH (path, disguise->files) {
        Arena *arena = arena_new();
        Bytes content;
        shows |= file_read(arena, *path, &content, NULL) && disguise_shows(content);
        arena_free(arena);
    }
    return shows;
}

/* A failure counts only if the tool says that it has found errors in the code. */
static void judge(const Attempt *attempt, const Target *target, Resumed *resumed) {
    const Outcome *outcome = &resumed->outcome;
    const Resumable *tool = &attempt->order->resumable;
    bool is_rejection = tool->rejection && bytes_contain(outcome->err, tool->rejection) &&
                        !(tool->breakdown && bytes_contain(outcome->err, tool->breakdown));
    if (outcome->status && !is_rejection)
        resumed->obstacle = "a resumed tool failed";
    else if (disguise_shows(outcome->out) || disguise_shows(outcome->err) ||
             outputs_show_disguise(target->disguise))
        resumed->obstacle = "a placeholder reached the output";
    resumed->has_failed = resumed->obstacle;
}

static Resumed held_run(const Attempt *attempt) {
    Disguise own = disguise_make(attempt->arena, attempt->order, attempt->cuts.first_line, false);
    Disguise shared = disguise_make(attempt->arena, attempt->order, attempt->cuts.first_line, true);
    if (!own.fits)
        return (Resumed){.obstacle = "a path is too long"};
    Target target = find_holder(attempt, &own, &shared);
    ChoiceFacts facts = attempt->facts;
    facts.ready = target.beginning;
    facts.witnesses = 1;
    Choice choice = choice_make(&facts);
    if (choice.obstacle)
        return (Resumed){.obstacle = choice.obstacle};
    bool is_new = choice.beginning > target.beginning;
    bool is_own = choice.is_own || !can_share(attempt, choice.beginning, &shared);
    if (is_new)
        target = target_at(attempt, choice.beginning, is_own ? &own : &shared);
    Cut cut = attempt->cuts.list.items[target.beginning - 1];
    Pieces beginning = {{target.disguise->first_line, {attempt->cuts.body.data, cut.size}}};
    Errand errand = {target.name,           target.disguise,       beginning, is_new, is_own,
                     LIBRARY_FOR_FRONT_END, .beginning = beginning};
    errand.text.pieces[2] = (Bytes){attempt->text.data + cut.rest, attempt->text.len - cut.rest};
    Resumed resumed = client_run(attempt, &errand);
    if (!resumed.obstacle)
        judge(attempt, &target, &resumed);
    return resumed;
}

const Way HELD_FRONT_END = {cuts_for_front_end, held_family, held_run, .must_be_silent = false};
