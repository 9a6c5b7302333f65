/* Carries out a plan. Each stage runs when its inputs are there, unless the ladder reuses it. */
#ifndef CUBUILD_ENGINE_STEPS_H
#define CUBUILD_ENGINE_STEPS_H

#include "engine/peaks.h"
#include "engine/session.h"
#include "engine/timeline.h"

typedef struct Steps Steps;

/* All that these point at must outlive the steps. */
typedef struct {
    Arena *arena;
    Session *session;
    const Plan *plan;
    Event *event; /* is posted whenever steps_advance can do more */
    Store *store; /* NULL when nothing may be reused or stored */
    Visit *visit;
    Trace *trace;
    Timeline *timeline;
    Peaks *peaks;
    const char *folder; /* of the intermediate files */
    Digest command;     /* its key */
    uint32_t seed;
    int64_t priority; /* the time from the end of the last stage to the end of the build */
    /* If set, the preprocessed texts are there already, and each label is shown after this. */
    const char *trial;
} StepsSetup;

/* How the stages have gone so far. */
typedef struct {
    int status;                    /* of the earliest stage that failed, or STATUS_CANCELLED */
    bool preprocessed;             /* every preprocessor has succeeded */
    Messages early;                /* of the preprocessors */
    Messages late;                 /* of the other stages, up to the first that failed */
    bool printed_lines;            /* `late` may hold line numbers */
    bool needs_plain_plan;         /* they, or a failure, may not be the compiler's own */
    int64_t early_time, late_time; /* of the stages, whether they ran or were reused */
    int64_t saved;
    Rung rung;       /* the lowest at which a stage was reused */
    bool holds_seed; /* the seed has reached the output */
    bool is_unsound; /* an output may be cut short, or not match its key */
    History runs;
    ResultInputs inputs; /* the texts and the tools */
} StepsReport;

Steps *steps_new(StepsSetup setup);
/* Gives the stages their priorities and their earlier runs. */
void steps_take_history(Steps *steps, History history);
/* Adds every stage's tools to the trace. Nothing after the preprocessors is reused before this. */
void steps_trace_tools(Steps *steps);
/* Starts what can start. True when all those stages are over. */
bool steps_advance(Steps *steps, bool only_preprocessors);
StepsReport steps_report(const Steps *steps);

#endif
