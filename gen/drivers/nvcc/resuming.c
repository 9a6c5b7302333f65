#include "drivers/nvcc/resuming.h"

#include "base/path.h"
#include "drivers/nvcc/stages.h"

/* The edit test has passed on each of these with resuming forced on (CONTRIBUTING.md). */
static Resumable of_kind(const NvccCompile *compile, ResumeKind kind, const char *text) {
    int version = compile->dry_run.version;
    if (version != 1209 && version != 1300 && version != 1305)
        return (Resumable){.obstacle = "resuming has not been tested with this toolkit"};
    /* A holder has none of our descriptors, so a fixed name means nothing to it. */
    const Request *request = compile->request;
    const FixedFolders *fixed = request->site->paths.fixed;
    bool opens_headers = kind == RESUME_PREPROCESSOR || compile->dry_run.line_info;
    if (kind != RESUME_PRECOMPILED && ((opens_headers && fixed_folders_are_used(fixed)) ||
                                       fixed_folders_hold(fixed, compile->args.compiler) ||
                                       fixed_folders_hold(fixed, request->invocation.source)))
        return (Resumable){.obstacle = "it reads from a folder with a fixed name"};
    return (Resumable){kind, text, .source = request->invocation.source};
}

Resumable resuming_preprocessor(const NvccCompile *compile, const Stage *stage) {
    const char *source = compile->request->invocation.source;
    size_t mentions = 0;
    VEC_EACH (word, stage->command.argv)
        mentions += str_eq(*word, source);
    if (!compile->host || !compile->host->is_gcc || compile->dry_run.clang || stage->command.cwd ||
        mentions != 1)
        return (Resumable){0};
    Resumable resumable =
        of_kind(compile, RESUME_PREPROCESSOR, stage_file(stage->outputs, FILE_PLAIN)->path);
    resumable.variables =
        HOST_VARIABLES " GCC_ROOT G++_ROOT DEPENDENCIES_OUTPUT SUNPRO_DEPENDENCIES";
    return resumable;
}

Resumable resuming_front_end(const NvccCompile *compile, const ToolRun *run, const Stage *stage) {
    const ToolFile *text = tool_run_file(run, FILE_PLAIN, false);
    if (!text || compile->dry_run.stages.items[text->source->stage].kind != TOOL_PREPROCESS ||
        stage->command.cwd)
        return (Resumable){0};
    Resumable resumable = of_kind(compile, RESUME_HELD, text->path);
    const StageFile *id = stage_file(stage->inputs, FILE_ID);
    resumable.side_file = id ? id->path : NULL;
    resumable.source_options = "--orig_src_file_name --orig_src_path_name --stub_file_name "
                               "--include_file_name --frandom-seed";
    resumable.variables = "NV_NVVM_VERSION NVVM_IR_VER_CHK NVVMCCWIZ LLVM_OVERRIDE_PRODUCER "
                          "LIBNVVM_DISABLE_CONCURRENT_API MALLOC_CONF EDG_BASE EDG_MODULES_PATH "
                          "USR_INCLUDE NOCOLOR";
    resumable.rejection = " detected in the compilation of ";
    resumable.breakdown = "catastrophic error";
    return resumable;
}

Resumable resuming_host(const NvccCompile *compile, const char *text) {
    const Request *request = compile->request;
    Resumable resumable = of_kind(compile, RESUME_PRECOMPILED, text);
    resumable.side_file = path_join(request->arena, request->folder, HOST_DEPFILE);
    resumable.tools = compile->steering;
    return resumable;
}
