/* What a job ran and reused, when, and at what cost, for --explain, the report and the statistics.
 */
#ifndef CUBUILD_ENGINE_TIMELINE_H
#define CUBUILD_ENGINE_TIMELINE_H

#include "os/loop.h"

typedef VEC(size_t) SpanIds;

typedef struct {
    const char *label; /* a stage's, a probe's or a question's */
    Usage usage;       /* when reused, only `started` is set */
    bool reused;
    SpanIds needs; /* earlier spans of the job, which this one had to wait for */
} Span;
typedef VEC(Span) Spans;

/* Start with only `arena` set. */
typedef struct {
    Arena *arena;
    Spans spans;
    size_t questions; /* the first spans, which every later one waits for */
    Strs ran, reused; /* the labels of stages and probes */
    Strs resumed;     /* the labels of those in `ran` that went on from their headers */
    Strs obstacles;   /* for each that might have and did not, why */
    Strs reasons;     /* why rungs were passed over, each once */
    int64_t spent;    /* the CPU time of stages and probes */
} Timeline;

void timeline_add_question(Timeline *timeline, const char *label, Usage usage);
/* Each adds the new span to `own`. Of `earlier`, those that ended before it began are its needs. */
void timeline_add_run(Timeline *timeline, const char *label, Usage usage, SpanIds earlier,
                      SpanIds *own);
void timeline_add_reuse(Timeline *timeline, const char *label, SpanIds earlier, SpanIds *own);
void timeline_add_resumption(Timeline *timeline, const char *label, Resumption resumption);
/* Takes a stage off the list of reused ones, since what it gave is not used. */
void timeline_drop_reuse(Timeline *timeline, const char *label);
/* `reason` may be NULL. */
void timeline_add_reason(Timeline *timeline, const char *reason);

#endif
