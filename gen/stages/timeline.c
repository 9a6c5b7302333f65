#include "os/clock.h"
#include "stages/job_state.h"

void timeline_add(Job *job, const char *label, Usage usage) {
    VEC_PUSH(job->arena, &job->result.spans, (Span){label, .usage = usage});
}

/* Every step waits for the dry run, which is the first span. */
static Span span_of(const Step *step, const char *label, int64_t started) {
    const Job *job = step->job;
    Span span = {label, .usage.started = started};
    VEC_PUSH(job->arena, &span.needs, 0);
    VEC_EACH (other, job->steps)
        if (other != step && other->spans.len && step_needs(step, other))
            VEC_PUSH(job->arena, &span.needs, other->spans.items[other->spans.len - 1]);
    VEC_EACH (own, step->spans) {
        const Usage *probe = &job->result.spans.items[*own].usage;
        if (probe->started + probe->wall <= started)
            VEC_PUSH(job->arena, &span.needs, *own);
    }
    return span;
}

static void add_to_step(Step *step, Span span) {
    Job *job = step->job;
    VEC_PUSH(job->arena, &step->spans, job->result.spans.len);
    VEC_PUSH(job->arena, &job->result.spans, span);
}

void timeline_add_run(Step *step, const char *label, Usage usage) {
    if (!usage.started)
        return;
    Span span = span_of(step, label, usage.started);
    span.usage = usage;
    add_to_step(step, span);
}

void timeline_add_reuse(Step *step, int64_t saved) {
    Span span = span_of(step, step->stage->label, clock_now());
    span.reused = true;
    span.saved = saved;
    add_to_step(step, span);
}
