#include "drivers/nvcc/probe.h"

#include "base/path.h"
#include "drivers/nvcc/compile.h"
#include "drivers/nvcc/fingerprint.h"
#include "drivers/nvcc/outline.h"

#define C_OPTION "--gen_device_file_name"

/* The edit test and the placement test (CONTRIBUTING.md) have passed on each of these. */
static bool is_proven(int version) {
    static const int VERSIONS[] = {1200, 1201, 1202, 1204, 1206, 1208, 1209,
                                   1300, 1301, 1302, 1303, 1304, 1305};
    for (size_t i = 0; i < COUNT(VERSIONS); i++)
        if (VERSIONS[i] == version)
            return true;
    return false;
}

const char *probe_caveat(const DryRun *dry_run) {
    return is_proven(dry_run->version)
               ? NULL
               : "rung 3 is off, because cubuild has not been tested with this toolkit";
}

Command probe_at_root(Arena *arena, Command cicc, const char *cwd) {
    Command command = {.cwd = "/"};
    strs_append(arena, &command.argv, cicc.argv);
    command.argv.items[0] = path_join(arena, cwd, cicc.argv.items[0]);
    VEC_EACH (entry, cicc.env) {
        const char *folder = str_after(*entry, "NVVMIR_LIBRARY_DIR=");
        VEC_PUSH(arena, &command.env,
                 folder ? str_format(arena, "NVVMIR_LIBRARY_DIR=%s", path_join(arena, cwd, folder))
                        : *entry);
    }
    return command;
}

static StageFiles move_files(Arena *arena, StageFiles files, const char *folder, Strs argv) {
    StageFiles moved = {0};
    VEC_EACH (file, files) {
        const char *path = path_join(arena, folder, path_base(file->path));
        VEC_PUSH(arena, &moved, (StageFile){path, file->role});
        VEC_EACH (word, argv)
            *word = str_eq(*word, file->path) ? path : *word;
    }
    return moved;
}

static Stage make_probe(Arena *arena, const Stage *stage, const char *folder) {
    const NvccCompile *compile = stage->detail;
    Stage probe = *stage;
    probe.resumable = (Resumable){0};
    probe.label = str_format(arena, "probe of %s", stage->label);
    probe.command = probe_at_root(arena, stage->command, compile->request->site->paths.cwd);
    probe.inputs = move_files(arena, stage->inputs, folder, probe.command.argv);
    probe.outputs = move_files(arena, stage->outputs, folder, probe.command.argv);
    VEC_PUSH(arena, &probe.command.argv, "-lto");
    return probe;
}

static Digest fingerprint(const Stage *probe) {
    Arena *arena = arena_new();
    const char *c_path = tool_run_value(&(ToolRun){.argv = probe->command.argv}, C_OPTION);
    Bytes ir, device_c;
    Digest digest = {0};
    if (file_read(arena, stage_file(probe->outputs, FILE_PLAIN)->path, &ir, NULL) && ir.len &&
        file_read(arena, c_path, &device_c, NULL))
        digest = fingerprint_of(ir, device_c);
    arena_free(arena);
    return digest;
}

/* A probe can be given other files only if each is a whole argument. */
static bool has_usual_files(const DryRun *dry_run, const ToolRun *cicc) {
    VEC_EACH (file, cicc->files)
        if (!str_eq(cicc->argv.items[(*file)->arg], (*file)->path))
            return false;
    const ToolFile *text = tool_run_file(cicc, FILE_PLAIN, false);
    return dry_run->stages.items[text->source->stage].kind == TOOL_PREPROCESS &&
           tool_run_file(cicc, FILE_ID, false) && tool_run_file(cicc, FILE_STUB, true) &&
           tool_run_value(cicc, C_OPTION);
}

const Shortcut *probe_shortcut(const DryRun *dry_run, const ToolRun *cicc) {
    static const Shortcut PROBING = {make_probe, fingerprint, outline_make, outline_is_edited};
    bool can_probe = is_proven(dry_run->version) && !dry_run->device_debug && !dry_run->makes_ir &&
                     has_usual_files(dry_run, cicc);
    return can_probe ? &PROBING : NULL;
}
