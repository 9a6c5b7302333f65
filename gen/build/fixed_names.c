#include "build/fixed_names.h"

#include "drivers/drivers.h"

void fixed_names_give(FixedFolders *fixed, Arena *arena, const Graph *graph) {
    fixed_folders_spare(fixed, arena, graph->root);
    fixed_folders_spare(fixed, arena, graph->build_dir);
    VEC_EACH (rule, graph->rules) {
        if (!drivers_for_rule(rule))
            continue;
        VEC_EACH (arg, rule->args)
            if (arg->kind == ARG_TEXT)
                fixed_folders_rename(fixed, arena,
                                     arg->text + (str_starts(arg->text, "-I") ? 2 : 0));
    }
}

static const char *real_text(const FixedFolders *fixed, Arena *arena, const char *text) {
    return text ? fixed_folders_restore(fixed, arena, bytes_of(text)).data : NULL;
}

JobResult fixed_names_undo(const FixedFolders *fixed, Arena *arena, const JobResult *result) {
    JobResult real = *result;
    if (!fixed_folders_are_used(fixed))
        return real;
    real.inputs = (Inputs){0};
    VEC_EACH (input, result->inputs) {
        Input copy = *input;
        if (fixed_folders_hold(fixed, input->path))
            copy.path = real_text(fixed, arena, input->path);
        VEC_PUSH(arena, &real.inputs, copy);
    }
    real.messages = (Messages){0};
    VEC_EACH (message, result->messages)
        VEC_PUSH(arena, &real.messages,
                 (Message){message->step, fixed_folders_restore(fixed, arena, message->out),
                           fixed_folders_restore(fixed, arena, message->err)});
    real.timeline.reasons = (Strs){0};
    VEC_EACH (reason, result->timeline.reasons)
        VEC_PUSH(arena, &real.timeline.reasons, real_text(fixed, arena, *reason));
    real.untraceable = real_text(fixed, arena, result->untraceable);
    real.invocation.source = real_text(fixed, arena, result->invocation.source);
    return real;
}
