/* When a job's stages ran and what they cost, for the report. */
#ifndef CUBUILD_STAGES_TIMELINE_H
#define CUBUILD_STAGES_TIMELINE_H

#include "os/loop.h"

typedef VEC(size_t) SpanIds;

typedef struct {
    const char *label; /* "dry run", "cicc compute_80", "probe of cicc compute_80" */
    Usage usage;       /* when reused, only `started` is set */
    bool reused;
    int64_t saved; /* the recorded time of a stage that was reused */
    SpanIds needs; /* earlier spans of the job, which this one had to wait for */
} Span;
typedef VEC(Span) Spans;

#endif
