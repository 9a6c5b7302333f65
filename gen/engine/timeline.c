#include "engine/timeline.h"

#include "os/clock.h"

void timeline_add_question(Timeline *timeline, const char *label, Usage usage) {
    VEC_PUSH(timeline->arena, &timeline->spans, (Span){label, .usage = usage});
    timeline->questions = timeline->spans.len;
}

static void add(Timeline *timeline, Span span, SpanIds earlier, SpanIds *own) {
    Arena *arena = timeline->arena;
    for (size_t id = 0; id < timeline->questions; id++)
        VEC_PUSH(arena, &span.needs, id);
    VEC_EACH (id, earlier) {
        const Usage *other = &timeline->spans.items[*id].usage;
        if (other->started + other->wall <= span.usage.started)
            VEC_PUSH(arena, &span.needs, *id);
    }
    VEC_PUSH(arena, own, timeline->spans.len);
    VEC_PUSH(arena, &timeline->spans, span);
}

void timeline_add_run(Timeline *timeline, const char *label, Usage usage, SpanIds earlier,
                      SpanIds *own) {
    VEC_PUSH(timeline->arena, &timeline->ran, label);
    timeline->spent += usage.cpu;
    if (usage.started)
        add(timeline, (Span){label, .usage = usage}, earlier, own);
}

void timeline_add_reuse(Timeline *timeline, const char *label, SpanIds earlier, SpanIds *own) {
    VEC_PUSH(timeline->arena, &timeline->reused, label);
    add(timeline, (Span){label, .usage.started = clock_now(), .reused = true}, earlier, own);
}

void timeline_add_resumption(Timeline *timeline, const char *label, Resumption resumption) {
    if (resumption.resumed)
        VEC_PUSH(timeline->arena, &timeline->resumed, label);
    else if (resumption.obstacle)
        VEC_PUSH(timeline->arena, &timeline->obstacles, resumption.obstacle);
}

void timeline_drop_reuse(Timeline *timeline, const char *label) {
    size_t kept = 0;
    VEC_EACH (reused, timeline->reused)
        if (!str_eq(*reused, label))
            timeline->reused.items[kept++] = *reused;
    timeline->reused.len = kept;
}

void timeline_add_reason(Timeline *timeline, const char *reason) {
    if (reason && !strs_contain(timeline->reasons, reason))
        VEC_PUSH(timeline->arena, &timeline->reasons, reason);
}
