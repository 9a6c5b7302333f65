/* The frozen build graph: files, the actions that make them, and what the graph itself was made
 * from. Every path is absolute, and every command runs in `root`. */
#ifndef CUBUILD_GRAPH_GRAPH_H
#define CUBUILD_GRAPH_GRAPH_H

#include "base/arena.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/map.h"
#include "base/str.h"
#include "base/vec.h"

typedef uint32_t FileId;
typedef VEC(FileId) FileIds;
#define GRAPH_NONE UINT32_MAX

typedef enum {
    RULE_CUDA,        /* nvcc or clang on one CUDA source */
    RULE_DEVICE_LINK, /* nvcc -dlink */
    RULE_HOST,        /* the C or C++ compiler on one source */
    RULE_ARCHIVE,     /* the output must be removed first, since ar adds to it */
    RULE_LINK,
    RULE_COMMAND, /* anything else, such as a generator */
    RULE_KIND_COUNT
} RuleKind;

/* An ARG_TEXT is one argument as it stands. The others stand for an action's own files. */
typedef enum {
    ARG_TEXT,
    ARG_INPUTS,
    ARG_OUTPUT,
    ARG_DEPFILE,
    ARG_LINK_LIST,
    ARG_KIND_COUNT
} ArgKind;

typedef struct {
    ArgKind kind;
    const char *text;
} Arg;

/* A command line that many actions share. */
typedef struct {
    RuleKind kind;
    const char *name; /* unique, of letters, digits and '_' */
    const char *verb; /* "CUDA", "LINK": the first word of a progress line */
    VEC(Arg) args;
} Rule;

typedef struct {
    uint32_t rule;
    const char *label;  /* follows the verb: "src/a.cu" */
    const char *seed;   /* keeps a CUDA object's module id stable and apart from others; or "" */
    FileIds inputs;     /* ARG_INPUTS */
    FileIds implicit;   /* read, but not named by ARG_INPUTS */
    FileIds order_only; /* must exist first; the depfile tells whether they were read */
    FileIds outputs;    /* ARG_OUTPUT is the first; ARG_DEPFILE is that with ".d" added */
} Action;

typedef struct {
    const char *path;
    uint32_t producer; /* an action, or GRAPH_NONE for a source */
} File;

/* A name that users can ask for. */
typedef struct {
    const char *name;
    bool is_default;
    FileIds files;
} Target;

/* GPU architectures, as numbers: 86 for sm_86. */
typedef struct {
    int first, last;
} ArchRange;

/* What a test's program is written with, if its own tests are to be run one by one. */
typedef enum { FRAMEWORK_NONE, FRAMEWORK_GTEST, FRAMEWORK_CATCH2, FRAMEWORK_COUNT } Framework;

/* A value that the description does not give is 0 or "". */
typedef struct {
    const char *name, *cwd, *expect;
    const char *skip_reason; /* why this machine cannot run it */
    Framework framework;
    Strs argv, env;
    int milliseconds, skip_code, gpus, min_arch;
    FileIds needs;          /* beside the default targets */
    VEC(ArchRange) runs_on; /* the GPUs that --arch gives code for; empty without --arch */
} Test;

typedef enum { WATCH_FILE, WATCH_GLOB, WATCH_ENV, WATCH_KIND_COUNT } WatchKind;

/* One thing that configuring looked at (see watch.h). */
typedef struct {
    WatchKind kind;
    const char *subject; /* a path, a glob's pattern or a variable's name */
    const char *folder;  /* where a glob starts; otherwise "" */
    Digest seen;
    Strs folders;         /* the folders that a glob read */
    Digest folders_stamp; /* while this holds, the glob need not run again */
} Watch;

typedef struct {
    Arena *arena;
    const char *root;
    const char *build_dir;
    VEC(File) files;
    VEC(Rule) rules;
    VEC(Action) actions;
    VEC(Target) targets;
    VEC(Test) tests;
    VEC(Watch) watches;
    Map file_ids;                         /* filled on the first look-up by path */
    Map watched_files, watched_variables; /* while configuring */
} Graph;

Graph *graph_new(Arena *arena, const char *root, const char *build_dir);
/* The id of `path`, which is copied and added if it is new. */
FileId graph_file(Graph *graph, const char *path);
/* GRAPH_NONE when the graph does not know `path`. */
FileId graph_find_file(Graph *graph, const char *path);
/* Keeps the action's pointers. Fails when another action makes one of its outputs. */
bool graph_add_action(Graph *graph, Action action, Error *err);

/* NULL when there is no such target. */
const Target *graph_find_target(const Graph *graph, const char *name);
FileIds graph_default_files(Arena *arena, const Graph *graph);
/* Those, and all that the tests need, each once. */
FileIds graph_test_files(Arena *arena, const Graph *graph);

static inline const char *graph_path(const Graph *graph, FileId id) {
    return graph->files.items[id].path;
}

static inline const Rule *graph_rule(const Graph *graph, const Action *action) {
    return &graph->rules.items[action->rule];
}

/* NULL when the action's rule has no ARG_DEPFILE. */
const char *graph_depfile(Arena *arena, const Graph *graph, const Action *action);
/* Whether the rule has an ARG_LINK_LIST: the file in which a linker lists what it read. */
bool graph_has_link_list(const Rule *rule);
/* That file, or NULL. It is among cubuild's own files, since users look at and copy bin and lib. */
const char *graph_link_list(Arena *arena, const Graph *graph, const Action *action);
Strs graph_command(Arena *arena, const Graph *graph, const Action *action);

#endif
