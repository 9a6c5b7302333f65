#include "emit/response.h"

#include "os/file.h"
#include "os/glob.h"

/* Linux takes 128 KiB in one argument, such as the line of `sh -c`. The rest is for the flags. */
enum { INPUTS_LIMIT = 64 * 1024, QUOTES_AND_SPACE = 3 };

bool response_is_needed(const Graph *graph, const Action *action) {
    RuleKind kind = graph_rule(graph, action)->kind;
    if (kind != RULE_LINK && kind != RULE_ARCHIVE && kind != RULE_DEVICE_LINK)
        return false;
    size_t size = 0;
    VEC_EACH (input, action->inputs)
        size += strlen(graph_path(graph, *input)) + QUOTES_AND_SPACE;
    return size > INPUTS_LIMIT;
}

const char *response_write(Arena *arena, const Graph *graph, const Action *action, Error *err) {
    Buf text = buf_new(arena);
    VEC_EACH (input, action->inputs) {
        const char *name = str_replace(arena, graph_path(graph, *input), "\\", "\\\\");
        buf_printf(&text, "\"%s\"\n", str_replace(arena, name, "\"", "\\\""));
    }
    const char *path = str_format(arena, "%s/" STATE_FOLDER "/inputs/%s.rsp", graph->build_dir,
                                  digest_hex(arena, digest_of(buf_bytes(&text))));
    if (!file_update(path, buf_bytes(&text), err))
        return NULL;
    bool is_nvcc = graph_rule(graph, action)->kind == RULE_DEVICE_LINK;
    return str_format(arena, "%s%s", is_nvcc ? "--options-file=" : "@", path);
}
