#include "build/includes.h"

#include "base/path.h"
#include "base/shell.h"
#include "deps/macros.h"
#include "os/file.h"
#include "os/process.h"

#define FOLDER_OPTIONS "-I -isystem -iquote -idirafter --include-path --system-include"
#define HEADER_OPTIONS "-include -imacros --include --pre-include"
#define FOLDER_VARIABLES "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH"

/* What the compiles of one rule share. */
typedef struct {
    bool is_open;
    Strs folders;
    Map names, files; /* that have been looked for, and followed */
    Macros macros;
    Strs computing; /* the folders of the files that give #include a macro */
} Search;

struct Includes {
    Arena *arena;
    const Graph *graph;
    HeaderVisit *visit;
    void *context;
    Search *searches; /* by rule */
    Map answers;      /* for each path that was visited, the file to follow or NULL */
    Map scans;
    Strs queue;
};

Includes *includes_new(Arena *arena, const Graph *graph, HeaderVisit *visit, void *context) {
    Includes *includes = ARENA_NEW(arena, Includes);
    *includes = (Includes){arena, graph, visit, context,
                           .searches = ARENA_ARRAY(arena, Search, graph->rules.len)};
    return includes;
}

/* A file goes by its folder's real path, or two that include each other through ".." would have
 * ever longer names. */
static void try_path(Includes *includes, Search *search, const char *path) {
    Arena *arena = includes->arena;
    bool added;
    MapEntry *answer = map_put(arena, &includes->answers, path, &added);
    if (added && includes->visit(includes->context, path)) {
        const char *folder = file_real_path(arena, path_dir(arena, path));
        answer->pointer =
            folder ? str_copy(arena, path_join(arena, folder, path_base(path))) : NULL;
    }
    if (answer->pointer && map_add(arena, &search->files, answer->pointer))
        VEC_PUSH(arena, &includes->queue, answer->pointer);
}

/* `first` is the folder in which a quoted name is looked for first, or NULL. */
static void look_for(Includes *includes, Search *search, const char *first, const char *name) {
    Arena *arena = includes->arena;
    if (first && *name)
        try_path(includes, search, path_resolve(arena, first, name));
    if (*name && map_add(arena, &search->names, name))
        VEC_EACH (folder, search->folders)
            try_path(includes, search, path_join(arena, *folder, name));
}

static const Scan *scan_of(Includes *includes, const char *path) {
    Scan *scan = map_get(&includes->scans, path);
    if (scan)
        return scan;
    Arena *arena = arena_new();
    Bytes text = bytes_of("");
    file_read(arena, path, &text, NULL);
    scan = ARENA_NEW(includes->arena, Scan);
    *scan = scan_source(includes->arena, text);
    map_put(includes->arena, &includes->scans, path, NULL)->pointer = scan;
    arena_free(arena);
    return scan;
}

static void follow_file(Includes *includes, Search *search, const char *path) {
    Arena *arena = includes->arena;
    const Scan *scan = scan_of(includes, path);
    const char *folder = path_dir(arena, path);
    VEC_PUSH(arena, &search->macros.scans, scan);
    if (scan->computed_include && !strs_contain(search->computing, folder))
        VEC_PUSH(arena, &search->computing, folder);
    VEC_EACH (lookup, scan->lookups)
        look_for(includes, search, lookup->quoted ? folder : NULL, lookup->name);
    VEC_EACH (file, scan->embedded)
        try_path(includes, search, path_resolve(arena, includes->graph->root, *file));
}

/* With what nvcc hands on to the host compiler, through a list and then a shell. */
static Strs words_of(Arena *arena, const Rule *rule) {
    Strs words = {0};
    VEC_EACH (arg, rule->args) {
        const char *text = arg->kind == ARG_TEXT ? arg->text : "";
        const char *handed = str_after(text, "-Xcompiler=");
        Buf line = buf_new(arena);
        for (const char *at = handed; at && *at; at++)
            buf_putc(&line, (char)(*at == ',' ? ' ' : *at == '\\' && at[1] ? *++at : *at));
        Strs more = {0};
        if (handed && shell_split(arena, line.data, &more))
            strs_append(arena, &words, more);
        else
            VEC_PUSH(arena, &words, text);
    }
    return words;
}

/* A value is the next word, or is joined on with or without '='. */
static Strs values_of(Arena *arena, Strs words, const char *options) {
    Strs values = {0}, names = str_split(arena, options, " ");
    for (size_t i = 0; i < words.len; i++) {
        VEC_EACH (name, names) {
            const char *rest = str_after(words.items[i], *name);
            if (rest && !*rest && i + 1 < words.len)
                VEC_PUSH(arena, &values, words.items[i + 1]);
            else if (rest && *rest && *rest != '-')
                VEC_PUSH(arena, &values, rest + (*rest == '='));
        }
    }
    return values;
}

static void open_search(Includes *includes, Search *search, const Rule *rule) {
    Arena *arena = includes->arena;
    const char *root = includes->graph->root;
    Strs words = words_of(arena, rule), variables = str_split(arena, FOLDER_VARIABLES, " ");
    *search = (Search){true, values_of(arena, words, FOLDER_OPTIONS), .macros.arena = arena};
    VEC_EACH (name, variables)
        if (env_get(*name))
            strs_append(arena, &search->folders, str_split(arena, env_get(*name), ":"));
    VEC_EACH (folder, search->folders)
        *folder = path_resolve(arena, root, *folder);
    Scan *command_line = ARENA_NEW(arena, Scan);
    *command_line = scan_options(arena, values_of(arena, words, "-D"));
    VEC_PUSH(arena, &search->macros.scans, command_line);
    Strs forced = values_of(arena, words, HEADER_OPTIONS);
    VEC_EACH (name, forced)
        look_for(includes, search, root, *name);
}

static void follow_queue(Includes *includes, Search *search) {
    while (includes->queue.len)
        follow_file(includes, search, includes->queue.items[--includes->queue.len]);
}

void includes_follow(Includes *includes, const Action *compile) {
    Search *search = &includes->searches[compile->rule];
    if (!search->is_open)
        open_search(includes, search, graph_rule(includes->graph, compile));
    VEC_EACH (source, compile->inputs)
        try_path(includes, search, graph_path(includes->graph, *source));
    follow_queue(includes, search);
}

void includes_follow_macros(Includes *includes) {
    for (size_t rule = 0; rule < includes->graph->rules.len; rule++) {
        Search *search = &includes->searches[rule];
        for (size_t known = 0; search->computing.len && known < search->files.len;) {
            known = search->files.len;
            Strs names = macros_header_names(&search->macros);
            VEC_EACH (name, names)
                VEC_EACH (folder, search->computing)
                    look_for(includes, search, *folder, *name);
            follow_queue(includes, search);
        }
    }
}
