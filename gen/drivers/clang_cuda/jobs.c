#include "drivers/clang_cuda/jobs.h"

#include "base/path.h"
#include "base/shell.h"
#include "deps/named_files.h"
#include "drivers/nvcc/tool_options.h"
#include "os/file.h"

#define UNKNOWN_SHAPE "clang's plan has an unknown shape"

static const char *const BANNER[] = {"Target: ",
                                     "Thread model: ",
                                     "InstalledDir: ",
                                     "Build config: ",
                                     "Configuration file: ",
                                     "System configuration file directory: ",
                                     "User configuration file directory: ",
                                     " (in-process)"};
static const char SEARCH_OPTIONS[] = "-I -isystem -iquote -idirafter -c-isystem -cxx-isystem "
                                     "-internal-isystem -internal-externc-isystem";
/* clang spells these otherwise than nvcc does. */
static const char OWN_SPELLINGS[] = "--gpu-name --output-file --image --cuda";

typedef struct {
    Arena *arena;
    const char *folder; /* with its slash */
    const char *output;
    ClangJobs jobs;
    Strs printed_outputs; /* of each job, as clang named it */
    Digest search;        /* of the first pass */
} Parser;

static void decline(Parser *parser, const char *reason) {
    if (!parser->jobs.declined)
        parser->jobs.declined = reason;
}

/* The word after each of these options. */
static Strs values_of(Arena *arena, Strs argv, const char *options) {
    Strs values = {0};
    for (size_t i = 2; i < argv.len; i++)
        if (str_among(argv.items[i - 1], options))
            VEC_PUSH(arena, &values, argv.items[i]);
    return values;
}

static const char *last_value_of(Arena *arena, Strs argv, const char *options) {
    Strs values = values_of(arena, argv, options);
    return values.len ? values.items[values.len - 1] : NULL;
}

static bool classify(Arena *arena, ClangJob *job) {
    const char *name = path_base(job->argv.items[0]);
    if (job->argv.len > 1 && str_eq(job->argv.items[1], "-cc1"))
        job->tool = strs_contain(job->argv, "-fcuda-is-device") ? CLANG_DEVICE : CLANG_HOST;
    else if (strs_contain(job->argv, "--gpu-name"))
        job->tool = CLANG_PTXAS;
    else if (str_eq(name, "fatbinary"))
        job->tool = CLANG_FATBINARY;
    else if (str_among(name, "llvm-offload-binary* clang-offload-packager*"))
        job->tool = CLANG_PACKAGER;
    else
        return false;
    if (job->tool == CLANG_DEVICE || job->tool == CLANG_PTXAS)
        job->arch = last_value_of(arena, job->argv, "-target-cpu --gpu-name");
    return true;
}

/* "a-sm_80-68bded.s" becomes "a-sm_80.s", since ptxas -g records such names. */
static const char *steady_name(Parser *parser, const char *path) {
    if (str_eq(path, parser->output))
        return path;
    const char *extension = path_extension(path), *dash = strrchr(path_base(path), '-');
    if (!str_starts(path, parser->folder) || !dash ||
        strlen(dash) != strlen("-XXXXXX") + strlen(extension)) {
        decline(parser, UNKNOWN_SHAPE);
        return path;
    }
    return str_format(parser->arena, "%.*s%s", (int)(dash - path), path, extension);
}

/* Renames the intermediate files in the job's words, and notes which of them it reads. */
static void find_files(Parser *parser, ClangJob *job, const char *printed_output) {
    Arena *arena = parser->arena;
    job->output = steady_name(parser, printed_output);
    VEC_EACH (earlier, parser->jobs.list)
        if (str_eq(earlier->output, job->output))
            decline(parser, UNKNOWN_SHAPE);
    VEC_EACH (word, job->argv) {
        bool is_known = !strstr(*word, parser->folder);
        if (str_eq(*word, printed_output)) {
            *word = job->output;
            continue;
        }
        for (size_t i = 0; i < parser->jobs.list.len && !is_known; i++) {
            const char *path = parser->jobs.list.items[i].output;
            is_known = strstr(*word, parser->printed_outputs.items[i]);
            if (!is_known)
                continue;
            *word = str_replace(arena, *word, parser->printed_outputs.items[i], path);
            VEC_PUSH(arena, &job->inputs, (StageFile){path, FILE_PLAIN});
        }
        if (!is_known)
            decline(parser, UNKNOWN_SHAPE);
    }
}

static void judge_pass(Parser *parser, ClangJob *job) {
    Arena *arena = parser->arena;
    ClangJobs *jobs = &parser->jobs;
    Strs argv = job->argv;
    const char *language = last_value_of(arena, argv, "-x");
    if (!language || !str_eq(language, "cuda") ||
        (job->tool == CLANG_DEVICE && (!job->arch || job->inputs.len)))
        decline(parser, UNKNOWN_SHAPE);
    strs_append(arena, &job->programs, values_of(arena, argv, "-mlink-builtin-bitcode"));
    jobs->is_relocatable |= strs_contain(argv, "-fgpu-rdc");
    jobs->forced_includes = values_of(arena, argv, "-include -imacros");

    Strs folders = values_of(arena, argv, SEARCH_OPTIONS);
    Map seen = {0};
    Digest search = digest_of(bytes_of(""));
    VEC_EACH (folder, folders)
        if (map_add(arena, &seen, *folder))
            digest_add_str(&search, *folder);
    jobs->searches_differ |= digest_is_set(parser->search) && !digest_eq(parser->search, search);
    parser->search = search;
}

/* The user can give ptxas and fatbinary any option, and one that we do not know may name a file. */
static void judge_toolkit_tool(Parser *parser, const ClangJob *job) {
    Arena *arena = parser->arena;
    Tool tool = job->tool == CLANG_PTXAS ? TOOL_PTXAS : TOOL_FATBINARY;
    for (size_t i = 1; i < job->argv.len; i++) {
        const char *word = job->argv.items[i];
        const char *option = arena_copy(arena, word, strcspn(word, "="));
        if (strstr(word, parser->folder))
            continue;
        if (*word == '-' && !str_among(option, OWN_SPELLINGS) &&
            !tool_option_is_known(tool, option))
            decline(parser, str_format(arena, "clang's plan has an unknown option: %s %s",
                                       tool_name(tool), option));
        else if (tool_option_takes_file(option) ? !str_eq(word, "--create")
                                                : named_files_find(arena, word) != NULL)
            decline(parser, str_format(arena, "%s is given a file of the user's", tool_name(tool)));
        parser->jobs.line_info |=
            str_among(word, "-g --device-debug -lineinfo --generate-line-info");
    }
}

static void add_job(Parser *parser, const char *line) {
    Arena *arena = parser->arena;
    ClangJob job = {0};
    if (!shell_split(arena, line, &job.argv)) {
        decline(parser, "clang's plan cannot be read");
        return;
    }
    const char *name = path_base(job.argv.items[0]);
    const char *output = last_value_of(arena, job.argv, "-o --output-file --create");
    if (!classify(arena, &job) || !output) {
        decline(parser, str_format(arena, "clang's plan has an unknown tool: %s", name));
        return;
    }
    const char *program = file_find_program(arena, job.argv.items[0], NULL);
    VEC_PUSH(arena, &job.programs, program ? program : "");
    if (!program)
        decline(parser, str_format(arena, "clang cannot find %s", name));
    find_files(parser, &job, output);
    if (clang_job_is_pass(&job))
        judge_pass(parser, &job);
    else if (!job.inputs.len)
        decline(parser, UNKNOWN_SHAPE);
    else if (job.tool != CLANG_PACKAGER)
        judge_toolkit_tool(parser, &job);
    VEC_PUSH(arena, &parser->printed_outputs, output);
    VEC_PUSH(arena, &parser->jobs.list, job);
}

/* -### prints what --version does, and a plain compile does not. */
static bool is_banner(const char *line) {
    for (size_t i = 0; i < COUNT(BANNER); i++)
        if (str_starts(line, BANNER[i]))
            return true;
    const char *version = strstr(line, "clang version ");
    return version && !memchr(line, ':', (size_t)(version - line));
}

static const char *without_newline(Arena *arena, Bytes line) {
    return arena_copy(arena, line.data, line.len - (line.data[line.len - 1] == '\n'));
}

ClangJobs clang_jobs_parse(Arena *arena, Bytes printed, const char *folder, const char *output) {
    Parser parser = {arena, str_format(arena, "%s/", folder), .output = output};
    Buf warnings = buf_new(arena);
    for (Bytes bytes; bytes_next_line(&printed, &bytes);) {
        const char *line = without_newline(arena, bytes);
        if (str_starts(line, " \""))
            add_job(&parser, line);
        else if (!is_banner(line))
            buf_add(&warnings, bytes.data, bytes.len);
    }
    ClangJobs *jobs = &parser.jobs;
    jobs->warnings = buf_bytes(&warnings);
    if (!jobs->list.len || !str_eq(jobs->list.items[jobs->list.len - 1].output, output))
        decline(&parser, UNKNOWN_SHAPE);
    return *jobs;
}

static const char *first_cuid(Arena *arena, Bytes printed) {
    Strs argv = {0};
    for (Bytes line; !argv.len && bytes_next_line(&printed, &line);)
        if (str_starts(line.data, " \"") &&
            !shell_split(arena, without_newline(arena, line), &argv))
            return NULL;
    VEC_EACH (word, argv)
        if (str_starts(*word, "-cuid="))
            return *word;
    return NULL;
}

void clang_jobs_take_cuid(Arena *arena, ClangJobs *jobs, Bytes printed) {
    const char *cuid = first_cuid(arena, printed);
    if (!cuid && !jobs->declined)
        jobs->declined = "clang does not say which CUID it would use";
    VEC_EACH (job, jobs->list)
        VEC_EACH (word, job->argv)
            *word = cuid && str_starts(*word, "-cuid=") ? cuid : *word;
}
