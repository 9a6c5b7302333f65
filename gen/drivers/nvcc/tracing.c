#include "drivers/nvcc/tracing.h"

#include "base/path.h"
#include "deps/named_files.h"
#include "deps/text.h"
#include "drivers/host/stages.h"
#include "drivers/nvcc/compile.h"
#include "drivers/nvcc/link_inputs.h"
#include "os/process.h"

/* The headers of a command that ran whole, from the preprocessed texts that nvcc kept. */
static Inputs headers_in_texts(const DryRun *dry_run, Trace *trace) {
    Inputs headers = {0};
    VEC_EACH (run, dry_run->stages) {
        if (run->kind != TOOL_PREPROCESS)
            continue;
        const ToolFile *file = tool_run_file(run, FILE_PLAIN, true);
        Arena *arena = arena_new();
        Bytes text = bytes_of("");
        if (!file || !file_read(arena, file->path, &text, NULL))
            trace->untraceable = "nvcc did not keep its preprocessed text";
        Inputs entered = text_examine(trace->arena, text).headers;
        VEC_EACH (header, entered)
            VEC_PUSH(trace->arena, &headers, *header);
        arena_free(arena);
    }
    return headers;
}

static void trace_sources(const Plan *plan, Trace *trace, Inputs headers) {
    const NvccCompile *compile = plan->detail;
    const Args *args = &compile->args;
    bool as_given = plan->kind == PLAN_AS_GIVEN;
    if (as_given && !args->depfile.path)
        return;
    if (plan->kind != PLAN_IN_STAGES)
        headers = as_given ? compiler_read_depfile(trace, args->depfile.path, DEPFILE_LINES)
                           : headers_in_texts(&compile->dry_run, trace);
    const Compiler *host = compile->host ? compile->host : &(Compiler){0};
    compiler_trace(trace, (Preprocessing){host, &compile->dry_run.host,
                                          compile->request->invocation.source, headers,
                                          .keeps_names = as_given || args->rebased,
                                          .may_precompiled = plan->rereads_sources});
    host_stages_trace_spelling(plan, trace);
}

static void trace_objects(const Plan *plan, Trace *trace) {
    const DryRun *dry_run = &((const NvccCompile *)plan->detail)->dry_run;
    VEC_EACH (run, dry_run->stages) {
        if (run->kind != TOOL_NVLINK)
            continue;
        trace->direct_reads = link_inputs_trace(trace, dry_run, run);
        if (!digest_is_set(trace->direct_reads))
            trace->unseen_read = "a device link with an input that cannot be found or read";
        return;
    }
}

static void trace_if_there(Trace *trace, const char *folder, const char *name) {
    const char *path = folder && name ? path_join(trace->arena, folder, name) : "";
    if (file_info(path).is_regular)
        trace_content(trace, path, LISTED_NEVER);
}

/* nvcc puts the toolkit's folders in front of our PATH, of which a record says nothing. */
static void trace_unknown_tool(const DryRun *dry_run, Trace *trace, const char *name) {
    Arena *arena = trace->arena;
    const char *search = dry_run_variable(dry_run, "PATH"), *ours = env_get("PATH");
    size_t len = search && ours && str_ends(search, ours) ? strlen(search) - strlen(ours) : 0;
    Strs folders = str_split(arena, arena_copy(arena, search, len), ":");
    bool found = strchr(name, '/') && trace_named(trace, name) == INPUT_FILE;
    VEC_EACH (folder, folders)
        found = found || trace_named(trace, path_join(arena, *folder, name)) == INPUT_FILE;
    if (!found)
        trace->untraceable = "an unknown tool comes from outside the toolkit";
}

/* For a command that ran whole: every tool of nvcc's plan, and every file that the plan may name.
 */
static void trace_tools_and_files(const NvccCompile *compile, Trace *trace) {
    const DryRun *dry_run = &compile->dry_run;
    VEC_EACH (run, dry_run->stages)
        trace_if_there(trace, "", dry_run_program(trace->arena, dry_run, run->argv.items[0]));
    trace_if_there(trace, dry_run_variable(dry_run, "NVVMIR_LIBRARY_DIR"), "libdevice.10.bc");
    for (size_t i = 0; compile->host && i < compile->host->programs.len; i++)
        trace_if_there(trace, "", compile->host->programs.items[i]);
    VEC_EACH (name, dry_run->unknown_tools)
        trace_unknown_tool(dry_run, trace, *name);
    Strs words = {0};
    strs_append(trace->arena, &words, dry_run->unknown_words);
    strs_append(trace->arena, &words, compile->args.unknown_values);
    named_files_trace(trace, words, compile->request->folder);
}

void tracing_trace(const Plan *plan, Trace *trace, Inputs headers) {
    const NvccCompile *compile = plan->detail;
    const char *toolkit = dry_run_variable(&compile->dry_run, "_HERE_");
    if (compile->request->invocation.links)
        trace_objects(plan, trace);
    else
        trace_sources(plan, trace, headers);
    trace_if_there(trace, toolkit, "nvcc");
    trace_if_there(trace, toolkit, "nvcc.profile");
    trace_if_there(trace, "", file_find_program(trace->arena, compile->args.compiler, NULL));
    if (plan->kind != PLAN_IN_STAGES)
        trace_tools_and_files(compile, trace);
}

/* The places that come before the header's own on the search path. */
static void trace_shadows(Trace *trace, Strs dirs, const char *header, Inputs *late) {
    for (size_t own = 0; own < dirs.len; own++) {
        const char *name = path_under(header, dirs.items[own]);
        for (size_t i = 0; name && i < own; i++) {
            const char *path = path_join(trace->arena, dirs.items[i], name);
            if (trace_presence(trace, path) == INPUT_ABSENT)
                VEC_PUSH(trace->arena, late, (Input){path, .kind = INPUT_ABSENT});
        }
    }
}

/* Whether this is a folder of the C or C++ library, which the host compiler searches without being
 * told to. A wrapper can add folders that no flag names, so it must also be named like one. */
static bool is_built_in(const NvccCompile *compile, const char *folder) {
    static const char *const VARIABLES[] = {"CPATH", "CPLUS_INCLUDE_PATH"};
    if (!strstr(folder, "/usr/include") && !strstr(folder, "/include/c++") &&
        !strstr(folder, "/lib/gcc/") && !strstr(folder, "/lib64/gcc/"))
        return false;
    VEC_EACH (flag, compile->dry_run.host.search_flags)
        if (strstr(*flag, folder))
            return false;
    for (size_t i = 0; i < COUNT(VARIABLES); i++)
        if (env_get(VARIABLES[i]) && strstr(env_get(VARIABLES[i]), folder))
            return false;
    return true;
}

static bool is_really_under(Arena *arena, const char *real, const char *folder) {
    const char *real_folder = file_real_path(arena, folder);
    return real && real_folder && path_under(real, real_folder);
}

/* The toolkit's and the system's headers define macros with __LINE__, such as assert, that the host
 * compile never expands. This goes by content, since gcc gives those headers their real paths. */
static bool was_preprocessed_from_library(const NvccCompile *compile, const Trace *trace,
                                          Input header) {
    Arena *arena = trace->arena;
    const char *here = dry_run_variable(&compile->dry_run, "_HERE_");
    Strs folders = compile->host ? compile->host->folders.dirs : (Strs){0};
    VEC_EACH (input, trace->inputs) {
        if (!input->listed || !digest_eq(input->digest, header.digest))
            continue;
        const char *real = file_real_path(arena, input->path);
        if (here && is_really_under(arena, real, path_join(arena, here, "..")))
            return true;
        VEC_EACH (folder, folders)
            if (input->listed == LISTED_AS_SYSTEM && is_built_in(compile, *folder) &&
                is_really_under(arena, real, *folder))
                return true;
        break;
    }
    return false;
}

static bool is_among(Inputs inputs, const char *path) {
    VEC_EACH (input, inputs)
        if (input->kind == INPUT_CONTENT && str_eq(input->path, path))
            return true;
    return false;
}

/* Whether the search path leads to the header, past no file but those in `earlier`, which were read
 * before it. gcc may have given it its real path. */
static bool is_reached(Trace *trace, Strs dirs, const char *header, Inputs earlier) {
    bool is_under_one = false;
    for (size_t own = 0; own < dirs.len; own++) {
        const char *real = file_real_path(trace->arena, dirs.items[own]);
        const char *name = path_under(header, dirs.items[own]);
        name = name || !real ? name : path_under(header, real);
        is_under_one |= name != NULL;
        for (size_t i = 0; name && i < own; i++) {
            const char *path = path_join(trace->arena, dirs.items[i], name);
            if (trace_presence(trace, path) == INPUT_FILE && !is_among(earlier, path) &&
                !file_is_same(file_info(path), file_info(header)))
                return false;
        }
    }
    return is_under_one;
}

bool tracing_would_read(const Plan *plan, Trace *trace, Inputs late) {
    const NvccCompile *compile = plan->detail;
    if (compile->request->invocation.links || !compile->host)
        return true;
    VEC_EACH (header, late) {
        const MapEntry *seen = map_find(&trace->seen, header->path);
        bool is_in_text = seen && trace->inputs.items[seen->number].listed;
        if (header->kind == INPUT_CONTENT && !is_in_text &&
            !is_reached(trace, compile->host->folders.dirs, header->path,
                        (Inputs){late.items, (size_t)(header - late.items), 0}))
            return false;
    }
    return true;
}

Inputs tracing_trace_late(const Plan *plan, Trace *trace) {
    const NvccCompile *compile = plan->detail;
    const char *folder = compile->request->folder;
    Inputs late = {0};
    if (plan->rereads_sources) {
        host_stages_check_headers(compile->request, compile->host, trace);
        return late;
    }
    Bytes text = {0};
    file_read(trace->arena, path_join(trace->arena, folder, HOST_DEPFILE), &text, NULL);
    Strs paths = depfile_parse(trace->arena, text, DEPFILE_ESCAPED);
    VEC_EACH (path, paths) {
        if (path_under(*path, folder) || path_under(*path, COMMAND_FOLDER))
            continue;
        Input header = trace_content(trace, *path, LISTED_NEVER);
        VEC_PUSH(trace->arena, &late, header);
        Bytes code;
        if (file_read(trace->arena, *path, &code, NULL) && text_has_line_macro(code) &&
            !was_preprocessed_from_library(compile, trace, header))
            trace->hides_line_macro = true;
        if (!header.listed && compile->host)
            trace_shadows(trace, compile->host->folders.dirs, *path, &late);
    }
    return late;
}
