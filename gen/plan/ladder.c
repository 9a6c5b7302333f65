/* This file follows docs/cache.md from top to bottom. Rung 0 is the runner's journal. */
#include "plan/ladder.h"

#include <ctype.h>

#define NAMES_CLOCK "it uses __TIME__, __DATE__ or __TIMESTAMP__"

static Move move(MoveKind kind) {
    return (Move){.kind = kind};
}

static Move reuse(Rung rung) {
    return (Move){MOVE_REUSE, .rung = rung};
}

static Move run_because(const char *reason) {
    return (Move){MOVE_RUN, .reason = reason};
}

/* The rungs for a whole command. */

static bool has_rung_1(const Invocation *invocation) {
    return !invocation->declined && !invocation->needs_plan;
}

/* A prototype that nothing names can change only the messages. One check of the text up to the new
 * ones shows whether it does, for every source that begins with that text. */
static Move without_prototypes(const CommandFacts *facts) {
    if (facts->by_bare_text == NOT_TRIED)
        return move(MOVE_FIND_BY_BARE_TEXT);
    if (facts->by_bare_text == MISSED || facts->last_result == MISSED)
        return move(MOVE_RUN);
    if (facts->last_result == NOT_TRIED)
        return move(MOVE_FIND_LAST_RESULT);
    if (!facts->has_new_prototypes || facts->verdict == TRIAL_QUIET)
        return reuse(RUNG_TEXT);
    if (facts->verdict == TRIAL_LOUD)
        return run_because("a new prototype may cause a message");
    return move(MOVE_FIND_VERDICT);
}

Move ladder_for_command(const CommandFacts *facts) {
    /* Rung 1: the command, the tools, and the content of the source and its headers. */
    if (facts->by_content == FOUND)
        return reuse(RUNG_CONTENT);
    if (facts->has_cache && has_rung_1(facts->invocation) && facts->by_content == NOT_TRIED)
        return move(MOVE_FIND_BY_CONTENT);

    if (!facts->plan)
        return move(MOVE_PLAN);
    if (facts->plan->kind != PLAN_IN_STAGES)
        return move(MOVE_RUN);
    if (!facts->trace)
        return move(MOVE_PREPROCESS);

    /* Rung 2: the preprocessed text. For a link it is rung 5: the device code of the objects. */
    if (facts->by_text == FOUND)
        return reuse(facts->invocation->links ? RUNG_DEVICE_CODE : RUNG_TEXT);
    if (facts->has_cache && !facts->has_failed && !facts->trace->unseen_read &&
        facts->by_text == NOT_TRIED)
        return move(MOVE_FIND_BY_TEXT);
    if (facts->by_text == MISSED && facts->ignores_lines && facts->plan->preamble)
        return without_prototypes(facts);
    return move(MOVE_RUN);
}

/* Line numbers are left aside only where they cannot be output. */

bool ladder_result_ignores_lines(const Plan *plan, const ResultInputs *inputs) {
    VEC_EACH (text, inputs->texts)
        if ((*text)->reads_lines || (plan->lambdas_hold_lines && (*text)->names_lambdas) ||
            (plan->rereads_sources && (*text)->has_open_pragma))
            return false;
    return plan->ignores_lines && !(plan->rereads_sources && inputs->has_messages);
}

bool ladder_may_renumber(const Stage *stage, const Text *text) {
    return text && stage->ignores_lines && !text->reads_lines;
}

bool ladder_stage_ignores_lines(const Stage *stage, const Text *text) {
    return ladder_may_renumber(stage, text) && stage->stub_ignores_lines;
}

bool ladder_printed_lines(const Stage *stage, Message printed) {
    return (printed.out.len || printed.err.len) && !stage->messages_lack_lines;
}

/* Rung 3: a probe shows that the code which a stage compiles is unchanged. */

/* A probe pays if the stage took over 1.5 times as long as its last probe. Before one has been
 * timed, the stage must take twice the time of parsing, since the first edit probes both the old
 * and the new text. */
bool ladder_probe_pays(ProbePolicy policy, const LastRun *run, int64_t gauge_time) {
    int64_t threshold = run->probe_nanoseconds ? run->probe_nanoseconds * 3 / 2 : gauge_time * 2;
    return policy == PROBE_WHEN_IT_PAYS ? run->nanoseconds > threshold : policy == PROBE_ALWAYS;
}

static Move before_probe(const StageFacts *facts) {
    if (!facts->stage->shortcut || facts->policy == PROBE_NEVER || !facts->last_run)
        return move(MOVE_RUN);
    if (facts->first_probe == FIRST_DIFFERENT)
        return run_because("the device code changed");
    if (!ladder_probe_pays(facts->policy, facts->last_run, facts->gauge_time))
        return run_because("a probe would cost more than it could save");
    if (!facts->has_fetched_last_run)
        return move(MOVE_FETCH_LAST_RUN);
    if (facts->policy != PROBE_ALWAYS && facts->edit_in_outline == NOT_TRIED)
        return move(MOVE_COMPARE_OUTLINE);
    if (facts->edit_in_outline == FOUND)
        return run_because("a kernel or a device function was edited");
    /* One architecture goes first. If its code is new, that of the others will be too. */
    return move(facts->first_probe == FIRST_RUNNING ? MOVE_WAIT_FOR_FIRST_PROBE : MOVE_PROBE);
}

static bool equal_but_for_numbers(Bytes first, Bytes second) {
    for (size_t i = 0, j = 0;; i++, j++) {
        while (i < first.len && isdigit((unsigned char)first.data[i]))
            i++;
        while (j < second.len && isdigit((unsigned char)second.data[j]))
            j++;
        if (i == first.len || j == second.len || first.data[i] != second.data[j])
            return i == first.len && j == second.len;
    }
}

static Move after_probe(const StageFacts *facts) {
    Message stored = facts->stored, printed = facts->printed;
    if (facts->probe_failed)
        return run_because("the probe failed");
    if (facts->by_probe == NOT_TRIED)
        return move(MOVE_FIND_BY_PROBE);
    if (facts->by_probe == MISSED)
        return run_because("the device code changed");
    /* Renumbered text gives wrong line numbers in messages and in the stub, and can give warnings
     * that the real text does not. */
    if (facts->probes == 1 && ladder_may_renumber(facts->stage, facts->text) &&
        (printed.err.len || stored.err.len || !facts->stage->stub_ignores_lines))
        return move(MOVE_PROBE_REAL_TEXT);
    /* Reuse shows only the probe's messages, so those of the optimiser would be lost. The stage
     * must therefore run unless the probe printed what was stored, line numbers aside. */
    if (stored.out.len || printed.out.len ||
        (stored.err.len && !equal_but_for_numbers(stored.err, printed.err)))
        return run_because("the last compile printed messages that a probe does not");
    return reuse(RUNG_IR);
}

/* Rung 4: one stage's inputs. It is tried before rung 3, since it costs nothing. */

bool ladder_stores_stage(const StageFacts *facts) {
    return facts->has_cache && facts->stage->key_version &&
           !(facts->stage->links && facts->has_unseen_read);
}

bool ladder_doubts_run(const Stage *stage, int status, Message printed) {
    if (!stage->doubtful || status == STATUS_CANCELLED)
        return false;
    if (!*stage->doubtful)
        return status || printed.out.len || printed.err.len;
    return bytes_contain(printed.out, stage->doubtful) ||
           bytes_contain(printed.err, stage->doubtful);
}

Move ladder_for_stage(const StageFacts *facts) {
    if (!ladder_stores_stage(facts) || facts->reads_stand_in)
        return move(MOVE_RUN);
    if (facts->by_inputs == NOT_TRIED)
        return move(MOVE_FIND_BY_INPUTS);
    if (facts->by_inputs == FOUND)
        return reuse(facts->stage->links ? RUNG_DEVICE_CODE : RUNG_STAGE);
    return facts->probes ? after_probe(facts) : before_probe(facts);
}

/* What is not cached. */

const char *ladder_why_run_as_given(const Plan *plan, Findings findings) {
    /* The user is owed the messages of a compile, which a preprocessor alone does not give. And a
     * wrapper may have closed the descriptor behind a fixed name. */
    if (findings.cannot_preprocess && (plan->rereads_sources || findings.uses_fixed_folders))
        return "it cannot be preprocessed";
    if (findings.has_second_file && (plan->rereads_sources || plan->kind == PLAN_WHOLE))
        return "the compiler writes a second file beside its output";
    if (!plan->rereads_sources)
        return NULL;
    if (findings.lacks_output)
        return "the compiler writes no output";
    return findings.output_names_folder ? "the compiler records its output's name"
                                        : findings.unseen_read;
}

static const char *why_content_is_not_enough(const Trace *trace) {
    return trace->untraceable ? trace->untraceable : trace->uses_clock ? NAMES_CLOCK : NULL;
}

const char *ladder_why_not_stored(const Plan *plan, const Trace *trace) {
    if (plan->kind == PLAN_IN_STAGES)
        return trace->unseen_read;
    return plan->kind == PLAN_WHOLE ? why_content_is_not_enough(trace) : plan->declined;
}

const char *ladder_why_not_recorded(const Invocation *invocation, const Trace *trace) {
    if (!has_rung_1(invocation))
        return "its command line does not say all that decides its output";
    if (!inputs_settled(trace->inputs))
        return "a file changed while it was being read";
    return why_content_is_not_enough(trace);
}

/* CUBUILD_VERIFY. */

Check ladder_for_check(const CheckFacts *facts) {
    if (!facts->is_asked_for || (facts->rung == RUNG_NONE && !facts->was_resumed) ||
        facts->uses_clock)
        return CHECK_NOT_DUE;
    if (!facts->compiles)
        return CHECK_COMPILE;
    Digest latest = facts->fresh[facts->compiles - 1];
    if (digest_eq(latest, facts->reused))
        return CHECK_EQUAL;
    if (facts->inputs_were_edited)
        return CHECK_INCONCLUSIVE;
    if (!digest_is_set(latest))
        return CHECK_FAILED;
    /* A compiler that runs whole may put its process id or a temporary path into its output. So
     * there a difference counts only if a second fresh compile equals the first. */
    if (facts->ran_whole && facts->compiles == 1)
        return CHECK_COMPILE;
    return digest_eq(latest, facts->fresh[0]) ? CHECK_DIFFERENT : CHECK_INCONCLUSIVE;
}
