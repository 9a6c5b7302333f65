#include "build/survey.h"

#include "base/path.h"
#include "build/includes.h"
#include "build/journal.h"
#include "build/owners.h"
#include "os/clock.h"
#include "os/file_clock.h"

#include <unistd.h>

typedef struct {
    Arena *arena;
    const Graph *graph;
    const Survey *earlier; /* NULL before the build */
    Premises premises;
    Owners owners;
    Map outputs; /* only where the build folder has the user's files too */
    Map absent;  /* for a folder, the outermost of its parts that is missing, or NULL */
    Journal *journal;
    Includes *includes;
    bool *visited; /* by action */
} Pass;

static Pass new_pass(Arena *arena, const Graph *graph) {
    Pass pass = {arena, graph, .premises.arena = arena,
                 .owners = {arena, graph->root, .build_dir = graph->build_dir}};
    if (path_under(graph->root, graph->build_dir))
        VEC_EACH (file, graph->files)
            if (file->producer != GRAPH_NONE)
                map_add(arena, &pass.outputs, file->path);
    return pass;
}

static Owner owner_of(Pass *pass, const char *path) {
    return map_find(&pass->outputs, path) ? OWNER_BUILD : owners_of(&pass->owners, path);
}

/* The first look at a thing is the one that counts, since the build came after it. */
static void add(Pass *pass, Premise premise) {
    const Premise *first = pass->earlier ? premises_find(&pass->earlier->before, premise) : NULL;
    premises_add(&pass->premises, first ? *first : premise);
}

/* The first is cubuild's own program. */
static void add_watches(Pass *pass) {
    for (size_t i = 1; i < pass->graph->watches.len; i++) {
        const Watch *watch = &pass->graph->watches.items[i];
        if (watch->kind == WATCH_FILE && owner_of(pass, watch->subject) == OWNER_USER)
            add(pass, premise_of_content(watch->subject, watch->seen.low));
        else if (watch->kind == WATCH_GLOB &&
                 owner_of(pass, path_join(pass->arena, watch->folder, "*")) == OWNER_USER)
            add(pass, (Premise){PREMISE_GLOB, watch->folder, watch->subject, watch->seen});
    }
}

static void add_as_it_is(Pass *pass, const char *path, FileInfo info) {
    bool is_unsure = pass->earlier && file_changed_since(path, info, pass->earlier->since);
    add(pass, premise_of_content(path, is_unsure ? STAMP_UNKNOWN : info.stamp));
}

static void add_file(Pass *pass, const char *path) {
    if (owner_of(pass, path) == OWNER_USER)
        add_as_it_is(pass, path, file_info(path));
}

static const char *missing_part(Pass *pass, const char *folder) {
    MapEntry *known = map_find(&pass->absent, folder);
    if (known)
        return known->pointer;
    const char *part = NULL;
    if (!file_exists(folder)) {
        part = missing_part(pass, path_dir(pass->arena, folder));
        part = part ? part : folder;
    }
    map_put(pass->arena, &pass->absent, folder, NULL)->pointer = (void *)part;
    return part;
}

/* One missing folder stands for all the names that were looked for in it. */
static bool visit_header(void *context, const char *path) {
    Pass *pass = context;
    Owner owner = owner_of(pass, path);
    if (owner == OWNER_SYSTEM)
        return false;
    const char *missing = missing_part(pass, path_dir(pass->arena, path));
    FileInfo info = missing ? (FileInfo){0} : file_info(path);
    if (owner == OWNER_USER && info.stamp == STAMP_ABSENT)
        add(pass, premise_of_presence(missing ? missing : path, INPUT_ABSENT));
    else if (owner == OWNER_USER)
        add_as_it_is(pass, path, info);
    return info.is_regular;
}

static void add_record(Pass *pass, const Record *record) {
    Inputs inputs = journal_new_inputs(pass->journal, pass->arena, record);
    VEC_EACH (input, inputs) {
        const char *path = path_resolve(pass->arena, pass->graph->root, input->path);
        if (owner_of(pass, path) != OWNER_USER)
            continue;
        /* Before the build, a record that is out of date is no news. */
        FileInfo now = pass->earlier ? (FileInfo){0} : file_info(path);
        if (input->kind == INPUT_CONTENT)
            add(pass, premise_of_content(path, pass->earlier ? input->stamp : now.stamp));
        else
            add(pass, premise_of_presence(path, pass->earlier ? input->kind : input_kind_of(now)));
    }
}

static void visit_files(Pass *pass, FileIds files) {
    const Graph *graph = pass->graph;
    VEC_EACH (id, files) {
        const File *file = &graph->files.items[*id];
        if (file->producer == GRAPH_NONE)
            add_file(pass, file->path);
        if (file->producer == GRAPH_NONE || pass->visited[file->producer])
            continue;
        pass->visited[file->producer] = true;
        const Action *action = &graph->actions.items[file->producer];
        const FileIds lists[] = {action->inputs, action->implicit, action->order_only};
        for (size_t i = 0; i < COUNT(lists); i++)
            visit_files(pass, lists[i]);
        const Record *record =
            journal_find(pass->journal, graph_path(graph, action->outputs.items[0]));
        if (record)
            add_record(pass, record);
        RuleKind kind = graph_rule(graph, action)->kind;
        if ((kind == RULE_CUDA || kind == RULE_HOST) &&
            (!record || journal_first_change(pass->journal, record)))
            includes_follow(pass->includes, action);
    }
}

static const char *journal_path(Arena *arena, const Graph *graph) {
    return path_join(arena, graph->build_dir, JOURNAL_FILE);
}

static Premises gather(Arena *arena, const Survey *survey, const Survey *earlier) {
    const Graph *graph = survey->graph;
    Pass pass = new_pass(arena, graph);
    pass.earlier = earlier;
    add_watches(&pass);
    if (chdir(graph->root) != 0)
        return pass.premises;
    pass.journal = journal_open(arena, journal_path(arena, graph), graph->root);
    pass.includes = includes_new(arena, graph, visit_header, &pass);
    pass.visited = ARENA_ARRAY(arena, bool, graph->actions.len);
    visit_files(&pass, survey->goals);
    includes_follow_macros(pass.includes);
    VEC_EACH (test, graph->tests)
        if (survey->with_tests && *test->argv.items[0] == '/')
            add_file(&pass, test->argv.items[0]);
    return pass.premises;
}

Premises survey_configuring(Arena *arena, const Graph *graph) {
    Pass pass = new_pass(arena, graph);
    add_watches(&pass);
    return pass.premises;
}

Premises survey_before_build(Arena *arena, Survey *survey) {
    survey->since = clock_file_time();
    survey->journal = file_info(journal_path(arena, survey->graph)).stamp;
    return survey->before = gather(arena, survey, NULL);
}

Premises survey_after_build(Arena *arena, const Survey *survey, bool failed) {
    bool has_run = failed || file_info(journal_path(arena, survey->graph)).stamp != survey->journal;
    return has_run ? gather(arena, survey, survey) : survey->before;
}
