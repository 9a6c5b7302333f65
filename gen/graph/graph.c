#include "graph/graph.h"

#include "base/path.h"
#include "os/glob.h"

enum { LINK_LIST_DIGITS = 16 };

Graph *graph_new(Arena *arena, const char *root, const char *build_dir) {
    Graph *graph = ARENA_NEW(arena, Graph);
    graph->arena = arena;
    graph->root = str_copy(arena, root);
    graph->build_dir = str_copy(arena, build_dir);
    return graph;
}

FileId graph_find_file(Graph *graph, const char *path) {
    for (size_t id = graph->file_ids.len; id < graph->files.len; id++)
        map_put(graph->arena, &graph->file_ids, graph->files.items[id].path, NULL)->number = id;
    MapEntry *entry = map_find(&graph->file_ids, path);
    return entry ? (FileId)entry->number : GRAPH_NONE;
}

FileId graph_file(Graph *graph, const char *path) {
    FileId id = graph_find_file(graph, path);
    if (id != GRAPH_NONE)
        return id;
    VEC_PUSH(graph->arena, &graph->files, (File){str_copy(graph->arena, path), GRAPH_NONE});
    return (FileId)graph->files.len - 1;
}

bool graph_add_action(Graph *graph, Action action, Error *err) {
    VEC_EACH (output, action.outputs) {
        const File *file = &graph->files.items[*output];
        if (file->producer != GRAPH_NONE)
            return error_set(err, STATUS_USAGE, "%s would be made twice: for %s and for %s",
                             path_display(file->path, graph->root),
                             graph->actions.items[file->producer].label, action.label);
    }
    VEC_EACH (output, action.outputs)
        graph->files.items[*output].producer = (uint32_t)graph->actions.len;
    VEC_PUSH(graph->arena, &graph->actions, action);
    return true;
}

const Target *graph_find_target(const Graph *graph, const char *name) {
    VEC_EACH (target, graph->targets)
        if (str_eq(target->name, name))
            return target;
    return NULL;
}

FileIds graph_default_files(Arena *arena, const Graph *graph) {
    FileIds files = {0};
    VEC_EACH (target, graph->targets)
        for (size_t i = 0; target->is_default && i < target->files.len; i++)
            VEC_PUSH(arena, &files, target->files.items[i]);
    return files;
}

FileIds graph_test_files(Arena *arena, const Graph *graph) {
    FileIds all = graph_default_files(arena, graph), files = {0};
    VEC_EACH (test, graph->tests)
        VEC_EACH (file, test->needs)
            VEC_PUSH(arena, &all, *file);
    Map seen = {0};
    VEC_EACH (file, all)
        if (map_add(arena, &seen, graph_path(graph, *file)))
            VEC_PUSH(arena, &files, *file);
    return files;
}

const char *graph_depfile(Arena *arena, const Graph *graph, const Action *action) {
    VEC_EACH (arg, graph_rule(graph, action)->args)
        if (arg->kind == ARG_DEPFILE)
            return str_format(arena, "%s.d", graph_path(graph, action->outputs.items[0]));
    return NULL;
}

bool graph_has_link_list(const Rule *rule) {
    VEC_EACH (arg, rule->args)
        if (arg->kind == ARG_LINK_LIST)
            return true;
    return false;
}

const char *graph_link_list(Arena *arena, const Graph *graph, const Action *action) {
    if (!graph_has_link_list(graph_rule(graph, action)))
        return NULL;
    const char *output = graph_path(graph, action->outputs.items[0]);
    Digest name = digest_of(bytes_of(path_display(output, graph->build_dir)));
    return str_format(arena, "%s/" STATE_FOLDER "/link-%.*s", graph->build_dir, LINK_LIST_DIGITS,
                      digest_hex(arena, name));
}

Strs graph_command(Arena *arena, const Graph *graph, const Action *action) {
    Strs argv = {0};
    VEC_EACH (arg, graph_rule(graph, action)->args) {
        if (arg->kind == ARG_INPUTS) {
            VEC_EACH (input, action->inputs)
                VEC_PUSH(arena, &argv, graph_path(graph, *input));
        } else if (arg->kind == ARG_OUTPUT) {
            VEC_PUSH(arena, &argv, graph_path(graph, action->outputs.items[0]));
        } else if (arg->kind == ARG_DEPFILE) {
            VEC_PUSH(arena, &argv, graph_depfile(arena, graph, action));
        } else if (arg->kind == ARG_LINK_LIST) {
            VEC_PUSH(arena, &argv, graph_link_list(arena, graph, action));
        } else {
            VEC_PUSH(arena, &argv, arg->text);
        }
    }
    return argv;
}
