/* The body is the root and the build folder, then six counted lists: files, rules, actions,
 * targets, tests and watches, each with its fields in the order of graph.h. */
#include "graph/saved.h"

#include "base/codec.h"
#include "os/file.h"

#define FORMAT "cubuild graph"
enum { VERSION = 4 };

static void put_ids(Buf *buf, FileIds ids) {
    put_number(buf, ids.len);
    VEC_EACH (id, ids)
        put_number(buf, *id);
}

static FileIds get_ids(Reader *reader, Graph *graph) {
    FileIds ids = {.len = get_count(reader)};
    ids.items = ids.len ? ARENA_ARRAY(graph->arena, FileId, ids.len) : NULL;
    VEC_EACH (id, ids)
        *id = get_index(reader, graph->files.len);
    return ids;
}

static void put_rule(Buf *buf, const Rule *rule) {
    put_number(buf, rule->kind);
    put_str(buf, rule->name);
    put_str(buf, rule->verb);
    put_number(buf, rule->args.len);
    VEC_EACH (arg, rule->args) {
        put_number(buf, arg->kind);
        put_str(buf, arg->text ? arg->text : "");
    }
}

static Rule get_rule(Reader *reader, Graph *graph) {
    Rule rule = {.kind = get_index(reader, RULE_KIND_COUNT)};
    rule.name = get_str(reader);
    rule.verb = get_str(reader);
    for (size_t count = get_count(reader); count; count--) {
        ArgKind kind = get_index(reader, ARG_KIND_COUNT);
        VEC_PUSH(graph->arena, &rule.args, (Arg){kind, get_str(reader)});
    }
    reader->failed |= !rule.args.len;
    return rule;
}

static void put_action(Buf *buf, const Action *action) {
    put_number(buf, action->rule);
    put_str(buf, action->label);
    put_str(buf, action->seed ? action->seed : "");
    put_ids(buf, action->inputs);
    put_ids(buf, action->implicit);
    put_ids(buf, action->order_only);
    put_ids(buf, action->outputs);
}

static Action get_action(Reader *reader, Graph *graph) {
    Action action = {.rule = get_index(reader, graph->rules.len)};
    action.label = get_str(reader);
    action.seed = get_str(reader);
    action.inputs = get_ids(reader, graph);
    action.implicit = get_ids(reader, graph);
    action.order_only = get_ids(reader, graph);
    action.outputs = get_ids(reader, graph);
    reader->failed |= !action.outputs.len;
    return action;
}

static void put_test(Buf *buf, const Test *test) {
    put_str(buf, test->name);
    put_str(buf, test->cwd);
    put_str(buf, test->expect);
    put_str(buf, test->skip_reason);
    put_number(buf, test->framework);
    put_strs(buf, test->argv);
    put_strs(buf, test->env);
    const int numbers[] = {test->milliseconds, test->skip_code, test->gpus, test->min_arch};
    for (size_t i = 0; i < COUNT(numbers); i++)
        put_number(buf, (uint64_t)numbers[i]);
    put_ids(buf, test->needs);
    put_number(buf, test->runs_on.len);
    VEC_EACH (range, test->runs_on) {
        put_number(buf, (uint64_t)range->first);
        put_number(buf, (uint64_t)range->last);
    }
}

static Test get_test(Reader *reader, Graph *graph) {
    Test test = {.name = get_str(reader)};
    test.cwd = get_str(reader);
    test.expect = get_str(reader);
    test.skip_reason = get_str(reader);
    test.framework = get_index(reader, FRAMEWORK_COUNT);
    test.argv = get_strs(reader, graph->arena);
    test.env = get_strs(reader, graph->arena);
    int *numbers[] = {&test.milliseconds, &test.skip_code, &test.gpus, &test.min_arch};
    for (size_t i = 0; i < COUNT(numbers); i++)
        *numbers[i] = (int)get_index(reader, INT32_MAX);
    test.needs = get_ids(reader, graph);
    for (size_t count = get_count(reader); count; count--) {
        int first = (int)get_index(reader, INT32_MAX);
        VEC_PUSH(graph->arena, &test.runs_on,
                 (ArchRange){first, (int)get_index(reader, INT32_MAX)});
    }
    reader->failed |= !test.argv.len;
    return test;
}

static void put_watch(Buf *buf, const Watch *watch) {
    put_number(buf, watch->kind);
    put_str(buf, watch->subject);
    put_str(buf, watch->folder);
    put_digest(buf, watch->seen);
    put_strs(buf, watch->folders);
    put_digest(buf, watch->folders_stamp);
}

static Watch get_watch(Reader *reader, Graph *graph) {
    Watch watch = {.kind = get_index(reader, WATCH_KIND_COUNT)};
    watch.subject = get_str(reader);
    watch.folder = get_str(reader);
    watch.seen = get_digest(reader);
    watch.folders = get_strs(reader, graph->arena);
    watch.folders_stamp = get_digest(reader);
    return watch;
}

bool graph_save(const Graph *graph, const char *path, Error *err) {
    Arena *arena = arena_new();
    Buf buf = buf_new(arena);
    put_str(&buf, graph->root);
    put_str(&buf, graph->build_dir);
    put_number(&buf, graph->files.len);
    VEC_EACH (file, graph->files)
        put_str(&buf, file->path);
    put_number(&buf, graph->rules.len);
    VEC_EACH (rule, graph->rules)
        put_rule(&buf, rule);
    put_number(&buf, graph->actions.len);
    VEC_EACH (action, graph->actions)
        put_action(&buf, action);
    put_number(&buf, graph->targets.len);
    VEC_EACH (target, graph->targets) {
        put_str(&buf, target->name);
        put_number(&buf, target->is_default);
        put_ids(&buf, target->files);
    }
    put_number(&buf, graph->tests.len);
    VEC_EACH (test, graph->tests)
        put_test(&buf, test);
    put_number(&buf, graph->watches.len);
    VEC_EACH (watch, graph->watches)
        put_watch(&buf, watch);
    bool ok = file_replace(path, codec_seal(arena, FORMAT, VERSION, buf_bytes(&buf)), err);
    arena_free(arena);
    return ok;
}

Graph *graph_load(Arena *arena, const char *path) {
    Bytes content;
    if (!file_read(arena, path, &content, NULL))
        return NULL;
    Reader reader = codec_open(content, FORMAT, VERSION);
    const char *root = get_str(&reader);
    Graph *graph = graph_new(arena, root, get_str(&reader));
    graph->files.cap = get_count(&reader);
    graph->files.items = ARENA_ARRAY(arena, File, graph->files.cap);
    while (graph->files.len < graph->files.cap)
        VEC_PUSH(arena, &graph->files, (File){get_str(&reader), GRAPH_NONE});
    for (size_t count = get_count(&reader); count; count--)
        VEC_PUSH(arena, &graph->rules, get_rule(&reader, graph));
    graph->actions.cap = get_count(&reader);
    graph->actions.items = ARENA_ARRAY(arena, Action, graph->actions.cap);
    while (graph->actions.len < graph->actions.cap) {
        Action action = get_action(&reader, graph);
        if (reader.failed || !graph_add_action(graph, action, NULL))
            return NULL;
    }
    for (size_t count = get_count(&reader); count; count--) {
        Target target = {.name = get_str(&reader)};
        target.is_default = get_number(&reader);
        target.files = get_ids(&reader, graph);
        VEC_PUSH(arena, &graph->targets, target);
    }
    for (size_t count = get_count(&reader); count; count--)
        VEC_PUSH(arena, &graph->tests, get_test(&reader, graph));
    for (size_t count = get_count(&reader); count; count--)
        VEC_PUSH(arena, &graph->watches, get_watch(&reader, graph));
    return reader.failed ? NULL : graph;
}
