#include "os/clock.h"
#include "stages/job_state.h"

void timeline_add(Job *job, const char *label, Usage usage) {
    VEC_PUSH(job->arena, &job->result.spans, (Span){label, .usage = usage});
}

/* Those of the step's spans that have such a label, and ended before this one started. */
static void need_ended(Span *span, const Step *step, const char *prefix) {
    const Job *job = step->job;
    VEC_EACH (id, step->spans) {
        const Span *other = &job->result.spans.items[*id];
        if (str_starts(other->label, prefix) &&
            other->usage.started + other->usage.wall <= span->usage.started)
            VEC_PUSH(job->arena, &span->needs, *id);
    }
}

/* The step whose probe went first, and whose verdict the other probing steps waited for. */
static const Step *leading_prober(const Job *job) {
    const Step *leader = NULL;
    VEC_EACH (step, job->steps)
        if (step->probe && step->spans.len &&
            (!leader || step->spans.items[0] < leader->spans.items[0]))
            leader = step;
    return leader;
}

/* Every step waits for the dry run, which is the first span. */
static Span span_of(const Step *step, const char *label, int64_t started) {
    const Job *job = step->job;
    Span span = {label, .usage.started = started};
    VEC_PUSH(job->arena, &span.needs, 0);
    VEC_EACH (other, job->steps)
        if (other != step && other->spans.len && step_needs(step, other))
            VEC_PUSH(job->arena, &span.needs, other->spans.items[other->spans.len - 1]);
    need_ended(&span, step, "");
    const Step *leader = step->probe ? leading_prober(job) : NULL;
    if (leader && leader != step)
        need_ended(&span, leader, "probe");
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
