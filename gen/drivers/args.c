#include "drivers/args.h"

#include "base/path.h"
#include "deps/token.h"
#include "os/file.h"

void args_decline(Arena *arena, Args *args, const char *format, ...) {
    if (args->declined)
        return;
    Buf reason = buf_new(arena);
    va_list list;
    va_start(list, format);
    buf_vprintf(&reason, format, list);
    va_end(list);
    args->declined = reason.data;
}

Invocation args_invocation(const Args *args, DepfileStyle style) {
    static const char *const VERBS[] = {[MAKES_OBJECT] = "CUDA",
                                        [MAKES_DEVICE_CODE] = "CUDA",
                                        [MAKES_DEVICE_LINK] = "DLINK",
                                        [MAKES_HOST_OBJECT] = "CXX",
                                        [MAKES_LIST] = "DEPS"};
    bool links = args->makes == MAKES_DEVICE_LINK;
    DepfileRequest depfile = args->depfile;
    depfile.target = depfile.target ? depfile.target : args->output;
    const char *source = args->inputs.len ? args->inputs.items[0] : NULL;
    bool is_c = args->makes == MAKES_HOST_OBJECT && source && str_ends(source, ".c");
    return (Invocation){.declined = args->declined,
                        .verb = is_c ? "CC" : VERBS[args->makes],
                        .source = source,
                        .compiles = args->compiles,
                        .output = args->output,
                        .only_lists = args->makes == MAKES_LIST && !args->declined,
                        .depfile = depfile,
                        .depfile_style = style,
                        .links = links,
                        .needs_plan = links || args->native_gpu,
                        .is_rebased = args->rebased,
                        .has_seed = args->has_seed};
}

const char *args_source_name(Arena *arena, const Paths *paths, const Args *args) {
    const char *real = file_real_path(arena, args->inputs.items[0]);
    const char *given = args->inputs.items[0];
    return !real || fixed_folders_hold(paths->fixed, given) ? given
                                                            : paths_rebase(arena, paths, real);
}

static Digest digest_code(Arena *arena, const char *path) {
    Bytes text = bytes_of("");
    file_read(arena, path, &text, NULL);
    Buf code = buf_new(arena);
    for (Token token; token_next(&text, &token);)
        if (token.kind != TOKEN_COMMENT)
            buf_add(&code, token.text.data, token.text.len);
    return digest_of(buf_bytes(&code));
}

static Strs macros_of(Arena *arena, Strs flags) {
    Strs macros = {0};
    const char *previous = "";
    VEC_EACH (flag, flags) {
        if (str_among(*flag, "-D* -U* --define-macro* --undefine-macro*") ||
            str_among(previous, "-D -U --define-macro --undefine-macro -include --pre-include"))
            VEC_PUSH(arena, &macros, *flag);
        previous = *flag;
    }
    return macros;
}

void args_identify_code(Arena *arena, const Paths *paths, const Args *args, Identity *identity) {
    if (!args->relocatable)
        return;
    identity->code = digest_code(arena, identity->source);
    identity->macros = macros_of(arena, args->flags);
    /* Two folders may hold equal sources that include different headers. */
    if (*paths_subfolder(paths))
        VEC_PUSH(arena, &identity->macros, paths_subfolder(paths));
}

Plan args_plan_whole(const Request *request, const char *declined, Strs argv, const char *label,
                     uint64_t memory) {
    Arena *arena = request->arena;
    Stage stage = {label, .estimate.memory = memory};
    strs_append(arena, &stage.command.argv, declined ? request->argv : argv);
    strs_append(arena, &stage.command.env, request->env);
    stage.command.shares_streams = declined && !request->from_description;
    if (declined)
        stage.command.keep_open = request->keep_open;
    else
        VEC_PUSH(arena, &stage.outputs, (StageFile){request->temp_output, FILE_PLAIN});
    Plan plan = {declined ? PLAN_AS_GIVEN : PLAN_WHOLE, .declined = declined};
    VEC_PUSH(arena, &plan.stages, stage);
    return plan;
}
