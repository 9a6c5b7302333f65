#include "drivers/nvcc/resuming.h"

#include "base/path.h"
#include "drivers/nvcc/stages.h"

/* The edit test has passed on each of these with resuming forced on (CONTRIBUTING.md). */
static Resumable of_kind(const NvccCompile *compile, ResumeKind kind, const char *text) {
    int version = compile->dry_run.version;
    if (version != 1209 && version != 1300 && version != 1305)
        return (Resumable){.obstacle = "resuming has not been tested with this toolkit"};
    return (Resumable){kind, text, .source = compile->request->invocation.source};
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
