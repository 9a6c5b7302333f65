#include "drivers/host/stages.h"

#include "base/path.h"
#include "base/units.h"
#include "deps/spelling.h"
#include "os/clock.h"
#include "os/file.h"

#define SECOND_DEPFILE "compile.d"

/* All that these do shows in the preprocessed text. */
static const char SHOWN_IN_TEXT[] = "-D -U -I -isystem -iquote -idirafter -include -imacros";
/* These warnings are about comments or spacing, which the text lacks. */
static const char READ_SOURCES[] = "-Wdocumentation* -Werror=documentation* -Weverything "
                                   "-Wimplicit-fallthrough=1 -Werror=implicit-fallthrough=1";

static Stage stage_for(const HostStages *compile, bool preprocesses, const char *output) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Stage stage = {preprocesses ? "preprocess" : "host compile", .preprocesses = preprocesses};
    Strs *argv = &stage.command.argv;
    *argv = compiler_begin_command(request, compile->compiler, compile->program, compile->flags);
    VEC_EACH (word, compile->words)
        VEC_PUSH(arena, argv, preprocesses && str_among(*word, "-c -S") ? "-E" : *word);
    if (request->invocation.is_rebased && compile->compiler->is_gcc)
        VEC_PUSH(arena, argv, KEEP_HEADER_NAMES);
    const char *files[] = {
        "-o", output, preprocesses && request->invocation.depfile.skip_system ? "-MMD" : "-MD",
        "-MF", path_join(arena, request->folder, preprocesses ? HOST_DEPFILE : SECOND_DEPFILE)};
    strs_append(arena, argv, (Strs){files, COUNT(files), 0});
    strs_append(arena, &stage.command.env, request->env);
    strs_append(arena, &stage.command.env, compile->env);
    VEC_PUSH(arena, &stage.outputs, (StageFile){output, FILE_PLAIN});
    return stage;
}

static Stage preprocessor_for(const HostStages *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Stage stage = stage_for(compile, true, path_join(arena, request->folder, "host.ii"));
    if (!compile->compiler->is_gcc && !request->invocation.only_lists)
        VEC_PUSH(arena, &stage.command.argv, "-Qunused-arguments");
    stage.estimate = (Estimate){200 * MILLISECOND, .memory = 100 * MEGABYTE};
    stage.is_silent = !compile->shows_preprocessor;
    return stage;
}

Strs host_stages_unshown(Arena *arena, Strs words) {
    Strs unshown = {0};
    for (size_t i = 0, count; i < words.len; i += count) {
        count = host_flag_takes_value(words.items[i]) && i + 1 < words.len ? 2 : 1;
        if (!str_among(words.items[i], SHOWN_IN_TEXT))
            strs_append(arena, &unshown, (Strs){words.items + i, count, 0});
    }
    return unshown;
}

Plan host_stages_empty_plan(const HostStages *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    const HostFlags *flags = compile->flags;
    Plan plan = {PLAN_IN_STAGES,
                 .options = digest_of(bytes_of(path_base(compile->program))),
                 .ignores_lines = !flags->keeps_lines && !compile->compiler->keeps_lines &&
                                  !request->invocation.only_lists,
                 .rereads_sources = true,
                 .lambdas_hold_lines = !compile->compiler->is_gcc,
                 .holds_folder =
                     (flags->keeps_folder || compile->compiler->keeps_lines) && !request->fixed_cwd,
                 .holds_seed = flags->lto};
    Strs unshown = host_stages_unshown(arena, compile->words);
    VEC_EACH (word, unshown) {
        plan.ignores_lines &= !str_among(*word, READ_SOURCES);
        plan.warnings_are_errors |= str_among(*word, "-Werror* -pedantic-errors --pedantic-errors");
    }
    digest_add_strs(&plan.options, unshown);
    if (plan.warnings_are_errors)
        digest_add_strs(&plan.options, flags->definitions);
    if (flags->native_cpu)
        steering_add_processor(arena, &plan.options);
    return plan;
}

Plan host_stages_plan(const HostStages *compile) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    Plan plan = host_stages_empty_plan(compile);
    VEC_PUSH(arena, &plan.stages, preprocessor_for(compile));
    if (request->invocation.only_lists)
        return plan;
    Stage stage = stage_for(compile, false, request->temp_output);
    stage.estimate = (Estimate){1000 * MILLISECOND, .memory = 600 * MEGABYTE};
    stage.tools = compile->compiler->programs;
    VEC_PUSH(arena, &plan.stages, stage);
    return plan;
}

Inputs host_stages_headers(const Request *request, Inputs headers, Inputs entered) {
    if (request->invocation.depfile.skip_system) {
        VEC_EACH (header, entered)
            VEC_PUSH(request->arena, &headers,
                     (Input){depfile_plain_name(header->path), .listed = LISTED_AS_SYSTEM});
        return headers;
    }
    Map kinds = {0};
    VEC_EACH (header, entered) {
        bool is_first;
        MapEntry *kind =
            map_put(request->arena, &kinds, depfile_plain_name(header->path), &is_first);
        kind->number = is_first ? header->listed : kind->number;
    }
    VEC_EACH (header, headers) {
        const MapEntry *kind = map_find(&kinds, header->path);
        header->listed = kind ? (Listed)kind->number : header->listed;
    }
    return headers;
}

/* clang's preprocessor sees all that its compile does, and its depfile also names files that were
 * only looked for. */
void host_stages_check_headers(const Request *request, const Compiler *compiler, Trace *trace) {
    Arena *arena = request->arena;
    if (request->invocation.only_lists || !compiler->is_gcc)
        return;
    Map traced = {0};
    VEC_EACH (input, trace->inputs)
        if (input->listed)
            map_add(arena, &traced, depfile_plain_name(input->path));
    Inputs headers = compiler_read_depfile(trace, path_join(arena, request->folder, SECOND_DEPFILE),
                                           DEPFILE_ESCAPED);
    VEC_EACH (header, headers)
        if (!map_find(&traced, header->path))
            trace->unseen_read = "the compile read other headers than the preprocessor";
}

void host_stages_trace_spelling(const Plan *plan, Trace *trace) {
    for (size_t i = 0; plan->rereads_sources && plan->ignores_lines && i < trace->inputs.len; i++) {
        if (trace->inputs.items[i].listed != LISTED_ALWAYS ||
            !digest_is_set(trace->inputs.items[i].digest))
            continue;
        Arena *arena = arena_new();
        Bytes text = bytes_of("");
        file_read(arena, trace->inputs.items[i].path, &text, NULL);
        Digest spelling =
            plan->warnings_are_errors ? spelling_of_code(arena, text) : spelling_of_marks(text);
        if (digest_is_set(spelling))
            digest_add(&trace->direct_reads, spelling);
        arena_free(arena);
    }
}
