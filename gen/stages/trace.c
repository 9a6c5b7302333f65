#include "stages/trace.h"

#include "base/path.h"
#include "stages/scan.h"

typedef struct {
    Trace *trace;
    const Compiler *compiler;
    Map searched; /* names already followed along the search path */
    VEC(FileInfo) read;
} Search;

Input trace_content(Trace *trace, const char *path, Listed listed) {
    bool added;
    MapEntry *entry = map_put(trace->arena, &trace->seen, path, &added);
    if (added) {
        entry->number = trace->inputs.len;
        VEC_PUSH(trace->arena, &trace->inputs, (Input){.kind = INPUT_ABSENT});
    }
    Input *input = &trace->inputs.items[entry->number];
    if (input->kind != INPUT_CONTENT) {
        *input = digests_read(&trace->session->digests, path, trace->since);
        input->listed = listed;
    }
    return *input;
}

InputKind trace_presence(Trace *trace, const char *path) {
    bool added;
    MapEntry *entry = map_put(trace->arena, &trace->seen, path, &added);
    if (!added) {
        InputKind kind = trace->inputs.items[entry->number].kind;
        return kind == INPUT_CONTENT ? INPUT_FILE : kind;
    }
    FileInfo info = file_info(path);
    Input input = {.path = path, .kind = input_kind_of(info)};
    /* It may have come after the compiler looked. */
    if (input.kind == INPUT_FILE && file_changed_since(info, trace->since))
        input = (Input){.path = path, .stamp = STAMP_UNKNOWN};
    entry->number = trace->inputs.len;
    VEC_PUSH(trace->arena, &trace->inputs, input);
    return input_kind_of(info);
}

/* A header that was found and is not known to have been read. Mostly its #include was in a branch
 * not taken. But gcc names a system header by its real path where that is shorter, passes over a
 * copy of a #pragma once header, and reads a precompiled header in a header's place. */
static void check_unread(Search *search, const char *path) {
    Trace *trace = search->trace;
    FileInfo info = file_info(path);
    VEC_EACH (read, search->read)
        if (read->size == info.size && read->mtime / 1000000000 == info.mtime / 1000000000)
            trace_content(trace, path, LISTED_NEVER);
    if (file_exists(str_format(trace->arena, "%s.gch", path)))
        trace->untraceable = trace->unseen_read = "a precompiled header may be read";
}

/* Whether the header is there. Of a missing path only the first missing part is recorded. */
static bool look_in(Search *search, const char *dir, const char *name) {
    Trace *trace = search->trace;
    const char *path = path_join(trace->arena, dir, name);
    bool known = map_find(&trace->seen, path);
    const char *slash = path + strlen(path) - strlen(name);
    while (!known && *slash && (slash = strchr(slash + 1, '/')))
        if (trace_presence(trace, arena_copy(trace->arena, path, (size_t)(slash - path))) !=
            INPUT_FOLDER)
            return false;
    bool found = trace_presence(trace, path) == INPUT_FILE;
    if (found && !known)
        check_unread(search, path);
    return found;
}

static void follow(Search *search, const char *includer_dir, Lookup lookup) {
    Arena *arena = search->trace->arena;
    const Compiler *compiler = search->compiler;
    if (!*lookup.name ||
        (lookup.quoted && look_in(search, includer_dir, lookup.name) && !lookup.next))
        return;
    if (!map_add(arena, &search->searched,
                 str_format(arena, "%d%d%s", lookup.quoted, lookup.next, lookup.name)))
        return;
    for (size_t i = lookup.quoted ? 0 : compiler->first_angle; i < compiler->dirs.len; i++)
        if (look_in(search, compiler->dirs.items[i], lookup.name) && !lookup.next)
            return;
}

/* NULL when the file is no longer what was read. */
static const Scan *scan_of(Trace *trace, const Input *input) {
    Session *session = trace->session;
    Scan *scan = map_get(&session->scans, digest_hex(trace->arena, input->digest));
    if (scan)
        return scan;
    Arena *arena = arena_new();
    Bytes text;
    if (file_read(arena, input->path, &text, NULL) && digest_eq(digest_of(text), input->digest)) {
        scan = ARENA_NEW(session->arena, Scan);
        *scan = scan_source(session->arena, text);
        const char *key = digest_hex(session->arena, input->digest);
        map_put(session->arena, &session->scans, key, NULL)->pointer = scan;
    }
    arena_free(arena);
    return scan;
}

/* A macro gave the name, so it may be that of any header read, from any folder searched. */
static void follow_computed(Search *search, const char *includer_dir, size_t read_count) {
    for (size_t i = 0; i < read_count; i++) {
        Input header = search->trace->inputs.items[i];
        VEC_EACH (dir, search->compiler->dirs) {
            const char *name = header.listed ? path_under(header.path, *dir) : NULL;
            if (name) {
                follow(search, includer_dir, (Lookup){name, .quoted = true});
                follow(search, includer_dir, (Lookup){name, .quoted = false});
            }
        }
    }
}

static void take_scan(Search *search, const Scan *scan, const char *dir) {
    Trace *trace = search->trace;
    VEC_EACH (lookup, scan->lookups)
        follow(search, dir, *lookup);
    VEC_EACH (path, scan->embedded) {
        if (file_info(*path).is_regular)
            digest_add(&trace->embedded, trace_content(trace, *path, LISTED_NEVER).digest);
        else
            trace->untraceable = trace->unseen_read =
                "the assembler is given a file that it must search for";
    }
    trace->uses_clock |= scan->uses_clock;
    if (scan->computed_probe)
        trace->untraceable = "__has_include is given a macro";
    if (scan->unseen_read)
        trace->untraceable = trace->unseen_read = scan->unseen_read;
}

void trace_lookups(Trace *trace, const Compiler *compiler, Strs forced_includes) {
    Arena *arena = trace->arena;
    Search search = {.trace = trace, .compiler = compiler};
    Strs computing_dirs = {0};
    size_t read_count = trace->inputs.len;
    VEC_EACH (input, trace->inputs)
        if (input->listed)
            VEC_PUSH(arena, &search.read, file_info(input->path));
    for (size_t i = 0; i < read_count; i++) {
        Input input = trace->inputs.items[i];
        if (!input.listed)
            continue;
        const Scan *scan = scan_of(trace, &input);
        const char *dir = strchr(input.path, '/') ? path_dir(arena, input.path) : "";
        if (!scan)
            trace->inputs.items[i].stamp = STAMP_UNKNOWN;
        else
            take_scan(&search, scan, dir);
        if (scan && scan->computed_include && !strs_contain(computing_dirs, dir))
            VEC_PUSH(arena, &computing_dirs, dir);
    }
    VEC_EACH (dir, computing_dirs)
        follow_computed(&search, *dir, read_count);
    VEC_EACH (name, forced_includes)
        follow(&search, "", (Lookup){*name, .quoted = true});
    VEC_EACH (dir, compiler->missing_dirs)
        trace_presence(trace, *dir);
    VEC_EACH (program, compiler->programs)
        trace_content(trace, *program, LISTED_NEVER);
    if (!compiler->answered)
        trace->untraceable = "the host compiler does not say where it looks for headers";
}
