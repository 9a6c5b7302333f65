#include "emit/tests.h"

#include "base/path.h"
#include "os/glob.h"

const char *tests_target_name(const Emit *emit) {
    Map taken = {0};
    VEC_EACH (target, emit->graph->targets)
        map_add(emit->arena, &taken, target->name);
    const char *name = "test";
    while (map_find(&taken, name))
        name = str_format(emit->arena, "run-%s", name);
    return emit->graph->tests.len ? name : NULL;
}

const char *tests_command(const Emit *emit, const Syntax *syntax) {
    const Graph *graph = emit->graph;
    if (emit->standalone) {
        /* rules/test_script.lua writes it. */
        const char *script = path_join(emit->arena, graph->build_dir, STATE_FOLDER "/tests.sh");
        return str_format(emit->arena, "sh %s", syntax_word(emit, syntax, script));
    }
    return str_format(
        emit->arena, "%s test --no-build -C %s -B %s", syntax_word(emit, syntax, emit->program),
        syntax_word(emit, syntax, graph->root), syntax_word(emit, syntax, graph->build_dir));
}
