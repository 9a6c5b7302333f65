/* The reuse ladder of docs/cache.md, as pure functions from facts to decisions. The engine gathers
 * the facts, makes the move that it is given, adds the outcome to the facts, and asks again. */
#ifndef CUBUILD_PLAN_LADDER_H
#define CUBUILD_PLAN_LADDER_H

#include "plan/keys.h"
#include "store/records.h"

typedef enum { NOT_TRIED, MISSED, FOUND } Attempt;

typedef enum {
    MOVE_REUSE, /* take what the last look-up found */
    MOVE_RUN,
    /* For a command. */
    MOVE_FIND_BY_CONTENT,
    MOVE_PLAN,
    MOVE_PREPROCESS,
    MOVE_FIND_BY_TEXT,
    MOVE_FIND_BY_BARE_TEXT,
    MOVE_FIND_LAST_RESULT,
    MOVE_FIND_VERDICT, /* in the cache, or else by a trial */
    /* For a stage. */
    MOVE_FIND_BY_INPUTS,
    MOVE_FETCH_LAST_RUN,
    MOVE_COMPARE_OUTLINE,
    MOVE_WAIT_FOR_FIRST_PROBE,
    MOVE_PROBE,
    MOVE_FIND_BY_PROBE,
    MOVE_PROBE_REAL_TEXT
} MoveKind;

typedef struct {
    MoveKind kind;
    Rung rung;          /* of MOVE_REUSE */
    const char *reason; /* why a rung was passed over, for --explain; or NULL */
} Move;

/* Whether some prototypes cause messages. */
typedef enum { TRIAL_UNKNOWN, TRIAL_QUIET, TRIAL_LOUD } TrialVerdict;

typedef struct {
    const Invocation *invocation;
    bool has_cache;
    Attempt by_content;
    const Plan *plan;   /* NULL until there is one */
    const Trace *trace; /* NULL until the preprocessors have run */
    bool has_failed;    /* a preprocessor failed */
    Attempt by_text;

    bool ignores_lines;      /* see ladder_result_ignores_lines */
    Attempt by_bare_text;    /* the text without the prototypes that it never names */
    bool has_new_prototypes; /* that the compile which was found did not have */
    TrialVerdict verdict;    /* on those */
    Attempt last_result;     /* of that compile */
} CommandFacts;

Move ladder_for_command(const CommandFacts *facts);

/* Whether the loose key (keys.h) may be used. */
bool ladder_result_ignores_lines(const Plan *plan, const ResultInputs *inputs);
bool ladder_stage_ignores_lines(const Stage *stage, const Text *text);
/* Whether a probe may read text with every line numbered 1. */
bool ladder_may_renumber(const Stage *stage, const Text *text);
/* Whether what a stage printed ties the command's result to the exact key. */
bool ladder_printed_lines(const Stage *stage, Message printed);

typedef enum { PROBE_WHEN_IT_PAYS, PROBE_ALWAYS, PROBE_NEVER } ProbePolicy;
/* How the job's first probe went. */
typedef enum { FIRST_UNTRIED, FIRST_RUNNING, FIRST_EQUAL, FIRST_DIFFERENT } FirstProbe;

typedef struct {
    const Stage *stage;
    const Text *text; /* the preprocessed text that it reads, or NULL */
    bool has_cache;
    bool has_unseen_read; /* see Trace */
    bool reads_stand_in;  /* see Copy; its key is known only when it has run */
    Attempt by_inputs;

    ProbePolicy policy;
    const LastRun *last_run; /* with the same tools and options, or NULL */
    int64_t gauge_time;      /* of the plan's gauge */
    FirstProbe first_probe;
    bool has_fetched_last_run;
    Attempt edit_in_outline;
    int probes;        /* how many probes of this text have ended */
    bool probe_failed; /* the latest probe failed */
    Message printed;   /* the latest probe's messages */
    Attempt by_probe;
    Message stored; /* the messages of the record that was found */
} StageFacts;

Move ladder_for_stage(const StageFacts *facts);
/* Whether a stage that took `run` is worth a probe at the next edit. */
bool ladder_probe_pays(ProbePolicy policy, const LastRun *run, int64_t gauge_time);
/* Whether the stage's outputs are stored and looked for at all. */
bool ladder_stores_stage(const StageFacts *facts);

/* Whether a run means that the command must be planned again. See Stage's `doubtful`. */
bool ladder_doubts_run(const Stage *stage, int status, Message printed);

/* What came to light while a plan ran. */
typedef struct {
    bool cannot_preprocess;
    bool uses_fixed_folders;
    const char *unseen_read; /* see Trace */
    bool has_second_file;    /* beside the output */
    bool lacks_output;
    bool output_names_folder; /* the job's temporary one */
} Findings;

/* Why the plan cannot stand in for the command after all, or NULL. */
const char *ladder_why_run_as_given(const Plan *plan, Findings findings);

/* Both give NULL for what may be stored: the command's result, and the record that rung 1 finds it
 * by. */
const char *ladder_why_not_stored(const Plan *plan, const Trace *trace);
const char *ladder_why_not_recorded(const Invocation *invocation, const Trace *trace);

/* CUBUILD_VERIFY. */
typedef enum {
    CHECK_NOT_DUE,
    CHECK_COMPILE, /* afresh, with no reuse */
    CHECK_EQUAL,
    CHECK_INCONCLUSIVE,
    CHECK_FAILED,
    CHECK_DIFFERENT
} Check;

typedef struct {
    bool is_asked_for;
    Rung rung;
    bool was_resumed; /* some stage went on from where its headers end */
    bool uses_clock;
    Digest reused;
    int compiles;    /* how many fresh ones have ended */
    Digest fresh[2]; /* their outputs; unset for one that failed */
    bool ran_whole;  /* the compiler itself ran the stages */
    bool inputs_were_edited;
} CheckFacts;

Check ladder_for_check(const CheckFacts *facts);

#endif
