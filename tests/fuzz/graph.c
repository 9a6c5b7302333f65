/* A saved graph, with its checksum made right. One that loads can be walked, and saved again. */
#include "fuzz.h"

#include "graph/saved.h"
#include "os/file.h"

#define PATH "graph"

static Bytes saved(Arena *arena, const Graph *graph) {
    REQUIRE(graph_save(graph, PATH, NULL));
    return fuzz_read(arena, PATH);
}

static void run(Arena *arena, Bytes input) {
    REQUIRE(file_write(PATH, fuzz_reseal(arena, input), NULL));
    Graph *graph = graph_load(arena, PATH);
    if (!graph)
        return;
    VEC_EACH (action, graph->actions) {
        Strs argv = graph_command(arena, graph, action);
        REQUIRE(argv.len && argv.items[0]);
    }
    VEC_EACH (file, graph->files) {
        REQUIRE(file->producer == GRAPH_NONE || file->producer < graph->actions.len);
        REQUIRE(str_eq(graph_path(graph, graph_find_file(graph, file->path)), file->path));
    }
    graph_test_files(arena, graph);
    Bytes first = saved(arena, graph);
    graph = graph_load(arena, PATH);
    REQUIRE(graph && bytes_eq(saved(arena, graph), first));
}

static FileIds only(Graph *graph, const char *path) {
    FileIds ids = {0};
    FileId id = graph_file(graph, path);
    VEC_PUSH(graph->arena, &ids, id);
    return ids;
}

static Seeds seeds(Arena *arena) {
    Graph *graph = graph_new(arena, "/p", "/p/b");
    Rule rule = {.kind = RULE_HOST, .name = "cc", .verb = "CC"};
    for (ArgKind kind = ARG_TEXT; kind < ARG_KIND_COUNT; kind++)
        VEC_PUSH(arena, &rule.args, (Arg){kind, kind == ARG_TEXT ? "cc" : NULL});
    VEC_PUSH(arena, &graph->rules, rule);
    FileIds source = only(graph, "/p/a.c"), object = only(graph, "/p/b/a.o");
    FileIds app = only(graph, "/p/b/app");
    REQUIRE(graph_add_action(graph, (Action){.label = "a.c", .inputs = source, .outputs = object},
                             NULL));
    Action link = {.label = "app", .inputs = object, .implicit = source, .outputs = app};
    REQUIRE(graph_add_action(graph, link, NULL));
    VEC_PUSH(arena, &graph->targets, (Target){.name = "app", .is_default = true, .files = app});
    Strs words = str_split(arena, "a b=c", " ");
    Test test = {"t", "", "", "", FRAMEWORK_GTEST, .argv = words, .env = words, .needs = app};
    VEC_PUSH(arena, &test.runs_on, (ArchRange){80, 89});
    VEC_PUSH(arena, &graph->tests, test);
    VEC_PUSH(arena, &graph->watches,
             (Watch){.kind = WATCH_GLOB, .subject = "*.c", .folder = "/p", .folders = words});
    Seeds made = {0};
    VEC_PUSH(arena, &made, saved(arena, graph));
    REQUIRE(graph_load(arena, PATH));
    return made;
}

const FuzzTarget FUZZ_GRAPH = {"graph", run, seeds};
