#include "cli/prebuild.h"

#include "base/path.h"
#include "cli/cli.h"
#include "os/file.h"
#include "os/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void push_all(Arena *arena, FileIds *list, FileIds more) {
    VEC_EACH (file, more)
        VEC_PUSH(arena, list, *file);
}

Actions prebuild_compiles(Arena *arena, const Graph *graph, FileIds files) {
    Actions compiles = {0};
    FileIds queue = {0};
    bool *seen = ARENA_ARRAY(arena, bool, graph->actions.len);
    push_all(arena, &queue, files);
    for (size_t i = 0; i < queue.len; i++) {
        uint32_t producer = graph->files.items[queue.items[i]].producer;
        if (producer == GRAPH_NONE || seen[producer])
            continue;
        seen[producer] = true;
        const Action *action = &graph->actions.items[producer];
        RuleKind kind = graph_rule(graph, action)->kind;
        if (kind == RULE_CUDA)
            VEC_PUSH(arena, &compiles, action);
        /* The walk stops at a compile. Its inputs can only come from a generator, and the
         * generator's own code is not part of `files`. */
        if (kind != RULE_CUDA && kind != RULE_HOST) {
            push_all(arena, &queue, action->inputs);
            push_all(arena, &queue, action->implicit);
        }
    }
    return compiles;
}

bool prebuild_has_flag(const Graph *graph, const Action *action, const char *flags) {
    VEC_EACH (arg, graph_rule(graph, action)->args)
        if (arg->kind == ARG_TEXT && str_among(arg->text, flags))
            return true;
    return false;
}

const char *prebuild_find_tool(Arena *arena, const Graph *graph, const char *name) {
    VEC_EACH (rule, graph->rules) {
        if (rule->kind != RULE_CUDA || strchr(name, '/'))
            continue;
        const char *beside = path_join(arena, path_dir(arena, rule->args.items[0].text), name);
        if (file_is_program(beside))
            return beside;
    }
    return file_find_program(arena, name, NULL);
}

int prebuild_goals(Arena *arena, const Options *options, const Graph *graph, FileIds goals,
                   int lock) {
    Error err;
    const char *folder = folder_current(arena);
    const char *spelled = env_get("PWD") ? str_copy(arena, env_get("PWD")) : folder;
    fflush(stdout);
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (out >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    int status = cli_run_goals(arena, options, graph, goals, lock);
    fflush(stdout);
    if (out >= 0) {
        dup2(out, STDOUT_FILENO);
        close(out);
    }
    if (!folder)
        return status;
    setenv("PWD", spelled, 1);
    if (status == STATUS_OK && chdir(folder) != 0) {
        error_system(&err, "enter", folder);
        return error_report(&err);
    }
    return status;
}
