#include "drivers/nvcc/overlap.h"

#include "base/path.h"
#include "base/units.h"
#include "drivers/nvcc/host_text.h"
#include "drivers/nvcc/images.h"
#include "drivers/nvcc/probe.h"
#include "drivers/nvcc/resuming.h"
#include "drivers/nvcc/threads.h"
#include "os/clock.h"
#include "os/preload.h"

#define STUB_ENDING "\n#pragma GCC diagnostic pop\n"

/* Editing a stage. */

static Strs replaced(Arena *arena, Strs argv, const char *from, const char *to) {
    Strs copy = {0};
    VEC_EACH (word, argv)
        VEC_PUSH(arena, &copy, str_eq(*word, from) ? to : *word);
    return copy;
}

static void move_file(Arena *arena, Stage *stage, const char *from, const char *to) {
    VEC_EACH (word, stage->command.argv)
        if (str_ends(*word, from))
            *word = str_replace(arena, *word, from, to);
    VEC_EACH (file, stage->inputs)
        file->path = str_eq(file->path, from) ? to : file->path;
    VEC_EACH (file, stage->outputs)
        file->path = str_eq(file->path, from) ? to : file->path;
}

/* `paths` ends with NULL. */
static StageFiles plain_files(Arena *arena, const char *const *paths) {
    StageFiles files = {0};
    for (; *paths; paths++)
        VEC_PUSH(arena, &files, (StageFile){*paths, FILE_PLAIN});
    return files;
}

#define FILES(arena, ...) plain_files(arena, (const char *[]){__VA_ARGS__, NULL})

/* cicc, without waiting for the module id. */

/* An id has a hash of the source's path, its base name, and its first external symbol. Mangled
 * names hold the id's length. This has the length of an id whose symbol is too long to be spelled
 * out, as most are, and so is a hash too. */
static const char *stand_in_id(Arena *arena, const char *source) {
    size_t len = strlen(path_base(source));
    return str_format(arena, "_c0b01d1d_%zu_%0*d_5a1d1d00", len, (int)len, 0);
}

static void copy_module_id(const NvccCompile *compile, Plan *plan, Stage *cicc) {
    const Request *request = compile->request;
    Arena *arena = request->arena;
    const StageFile *id = stage_file(cicc->inputs, FILE_ID);
    if (!id)
        return;
    Copy copy = {str_format(arena, "%s.%zu", id->path, plan->copies.len), .original = id->path};
    /* Line information and IR hold names in forms in which they cannot be replaced. With
     * threads, cicc orders its output by something that depends on the names. */
    const DryRun *dry_run = &compile->dry_run;
    if (!dry_run->line_info && !dry_run->makes_ir && !threads_asked(cicc->command.argv).count &&
        !probe_caveat(dry_run))
        copy.stand_in = stand_in_id(arena, request->invocation.source);
    move_file(arena, cicc, copy.original, copy.path);
    VEC_PUSH(arena, &plan->copies, copy);
}

/* The host compile, without the images. */

/* Its files. Those that it includes keep nvcc's names, and their originals get others. */
typedef struct {
    const NvccCompile *compile;
    const char *text, *stub, *empty_fatbin, *full_fatbin;
    const char *directives, *expanded, *assembly, *full_assembly;
} HostFiles;

static bool write_directives(Arena *kept, const Stage *stage) {
    (void)kept;
    const HostFiles *files = stage->detail;
    Arena *arena = arena_new();
    Bytes text;
    bool ok = host_text_name_stub(files->text, path_base(files->stub)) &&
              file_read(arena, files->text, &text, NULL) &&
              file_write(files->directives, host_text_directives(arena, text), NULL);
    arena_free(arena);
    return ok;
}

static Digest essence_of_host(const Stage *stage, const Text *text) {
    (void)text;
    const HostFiles *files = stage->detail;
    Arena *arena = arena_new();
    HostInputs inputs = {.options = stage->options};
    Digest essence = {0};
    if (file_read(arena, files->text, &inputs.text, NULL) &&
        file_read(arena, files->expanded, &inputs.expanded, NULL)) {
        essence = host_text_essence(&inputs);
        digest_add(&essence, files->compile->steering);
    }
    arena_free(arena);
    return essence;
}

static bool write_full_assembly(Arena *kept, const Stage *stage) {
    (void)kept;
    const HostFiles *files = stage->detail;
    Arena *arena = arena_new();
    Unassembled parts = {.source = path_base(files->text)};
    Bytes full = {0};
    if (file_read(arena, files->assembly, &parts.assembly, NULL) &&
        file_read(arena, files->empty_fatbin, &parts.empty, NULL) &&
        file_read(arena, files->full_fatbin, &parts.full, NULL))
        full = images_insert(arena, &parts);
    bool ok = full.data && file_write(files->full_assembly, full, NULL);
    arena_free(arena);
    return ok;
}

/* A stage that nvcc does not have. It is too short to be worth storing, and must say nothing. */
static Stage added_stage(const char *label, const Stage *model, const HostFiles *files) {
    return (Stage){label, model->command, .estimate = {30 * MILLISECOND, 100 * MEGABYTE, 0, 0, 0},
                   .doubtful = "", .detail = files};
}

static Stage empty_fatbinary(Arena *arena, const Stage *fatbinary, const HostFiles *files) {
    Stage stage = added_stage("empty fatbinary", fatbinary, files);
    stage.command.argv = (Strs){0};
    VEC_EACH (word, fatbinary->command.argv)
        if (!str_among(*word, "--image* --create*"))
            VEC_PUSH(arena, &stage.command.argv, *word);
    stage.outputs = FILES(arena, files->empty_fatbin);
    return stage;
}

/* The host compile's command, with another input and output. */
static Strs host_command(const Stage *host, const HostFiles *files, const char *input,
                         const char *output) {
    const Request *request = files->compile->request;
    Strs argv = replaced(request->arena, host->command.argv, files->text, input);
    return replaced(request->arena, argv, request->temp_output, output);
}

static Stage host_preprocess(Arena *arena, const Stage *host, const HostFiles *files) {
    static const char *flags[] = {"-P", "-dD", "-w"};
    Stage stage = added_stage("host preprocess", host, files);
    stage.command.argv =
        replaced(arena, host_command(host, files, files->directives, files->expanded), "-c", "-E");
    strs_append(arena, &stage.command.argv, (Strs){flags, COUNT(flags), 0});
    stage.inputs = FILES(arena, files->text, files->stub, files->empty_fatbin);
    stage.outputs = FILES(arena, files->expanded);
    stage.prepare = write_directives;
    return stage;
}

static Stage host_compile(Arena *arena, const Stage *host, const HostFiles *files) {
    Stage stage = *host;
    stage.command.argv = host_command(host, files, files->text, files->assembly);
    VEC_PUSH(arena, &stage.command.argv, "-S");
    stage.inputs = FILES(arena, files->text, files->stub, files->empty_fatbin, files->expanded);
    stage.outputs = FILES(arena, files->assembly);
    stage.key_version = "1";
    stage.needs_essence = stage.uses_remote = true;
    stage.essence = essence_of_host;
    stage.doubtful = path_base(files->empty_fatbin);
    stage.prepare = NULL;
    stage.resumable = resuming_host(files->compile, files->text);
    stage.detail = files;
    return stage;
}

static Stage assemble(Arena *arena, const Stage *host, const HostFiles *files) {
    const char *output = files->compile->request->temp_output;
    Stage stage = added_stage("assemble", host, files);
    stage.command.argv = host_command(host, files, files->full_assembly, output);
    for (size_t i = 1; i < stage.command.argv.len; i++)
        if (str_eq(stage.command.argv.items[i - 1], "-x"))
            stage.command.argv.items[i] = "assembler";
    stage.inputs = FILES(arena, files->assembly, files->empty_fatbin, files->full_fatbin);
    stage.outputs = FILES(arena, output);
    stage.estimate.memory_per_byte = 4;
    stage.prepare = write_full_assembly;
    return stage;
}

/* Debug information records the length of the images' array, and -Wlarger-than warns of it. clang
 * does not go through assembly code, and writes another object when it is made to. */
static bool can_do_without_images(const NvccCompile *compile, const ToolRun *host) {
    VEC_EACH (word, host->argv)
        if (strstr(*word, "larger-than"))
            return false;
    return host->kind == TOOL_HOST && compile->host && compile->host->is_gcc &&
           !compile->dry_run.clang && !compile->dry_run.host.keeps_lines &&
           strs_contain(host->argv, compile->request->temp_output);
}

static void split_host_compile(const NvccCompile *compile, Plan *plan, Stage *cicc,
                               Stage *fatbinary, const char *fatbin) {
    Arena *arena = compile->request->arena;
    const ToolRun *run = &compile->dry_run.stages.items[plan->stages.len - 1];
    const ToolFile *text = tool_run_file(run, FILE_PLAIN, false);
    if (!text || !can_do_without_images(compile, run))
        return;
    HostFiles *files = ARENA_NEW(arena, HostFiles);
    *files = (HostFiles){compile,
                         text->path,
                         stage_file(cicc->outputs, FILE_STUB)->path,
                         fatbin,
                         str_format(arena, "%s.full", fatbin),
                         str_format(arena, "%s.directives", text->path),
                         str_format(arena, "%s.expanded", text->path),
                         str_format(arena, "%s.s", text->path),
                         str_format(arena, "%s.full.s", text->path)};
    Stage host = plan->stages.items[--plan->stages.len];
    const Stage added[] = {empty_fatbinary(arena, fatbinary, files),
                           host_preprocess(arena, &host, files), host_compile(arena, &host, files),
                           assemble(arena, &host, files)};
    Copy stub = {files->stub, str_format(arena, "%s.original", files->stub), .ending = STUB_ENDING};
    move_file(arena, cicc, files->stub, stub.original);
    /* cicc writes the stub before it optimises, but would keep the end in its buffer until it
     * exits. */
    cicc->command.line_buffered = stub.original;
    cicc->doubtful = PRELOAD_FOLDER;
    move_file(arena, fatbinary, fatbin, files->full_fatbin);
    VEC_PUSH(arena, &plan->copies, stub);
    for (size_t i = 0; i < COUNT(added); i++)
        VEC_PUSH(arena, &plan->stages, added[i]);
}

void overlap_stages(const NvccCompile *compile, Plan *plan) {
    Stage *feeder = NULL, *fatbinary = NULL;
    const char *fatbin = NULL;
    size_t fatbinaries = 0;
    for (size_t i = 0; i < plan->stages.len; i++) {
        const ToolRun *run = &compile->dry_run.stages.items[i];
        Stage *stage = &plan->stages.items[i];
        if (run->kind == TOOL_PREPROCESS)
            stage->resumable = resuming_preprocessor(compile, stage);
        if (run->kind == TOOL_CICC)
            copy_module_id(compile, plan, stage);
        if (run->kind == TOOL_CICC || run->kind == TOOL_CUDAFE)
            stage->resumable = resuming_front_end(compile, run, stage);
        if (run->feeds_host)
            feeder = stage;
        if (run->kind == TOOL_FATBINARY) {
            fatbinary = stage;
            fatbin = tool_run_value(run, "--embedded-fatbin");
            fatbinaries++;
        }
    }
    if (feeder && fatbin && fatbinaries == 1)
        split_host_compile(compile, plan, feeder, fatbinary, fatbin);
}
