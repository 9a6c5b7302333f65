/* Finds, for Lua, files that are needed to make themselves. Those that walk the graph later
 * recurse, so a chain that is too long for them is found too. */
#include "script/native.h"

enum { MAX_CHAIN = 5000 };
#define ON_PATH UINT32_MAX

typedef struct {
    const Graph *graph;
    Arena *arena;
    uint32_t *heights; /* for each action: 0, ON_PATH, or the length of its longest chain */
    FileIds path;
    bool is_cycle;
} Walk;

/* The longest chain of actions that ends in `file`. On a fault ON_PATH, and `path` stays. */
static uint32_t height_of(Walk *walk, FileId file) {
    uint32_t producer = walk->graph->files.items[file].producer;
    if (producer == GRAPH_NONE)
        return 0;
    uint32_t *height = &walk->heights[producer], longest = 0;
    VEC_PUSH(walk->arena, &walk->path, file);
    walk->is_cycle = *height == ON_PATH;
    if (walk->is_cycle || walk->path.len + *height > MAX_CHAIN)
        return ON_PATH;
    if (!*height) {
        *height = ON_PATH;
        const Action *action = &walk->graph->actions.items[producer];
        const FileIds lists[] = {action->inputs, action->implicit, action->order_only};
        for (size_t i = 0; i < COUNT(lists); i++) {
            VEC_EACH (input, lists[i]) {
                uint32_t below = height_of(walk, *input);
                if (below == ON_PATH)
                    return ON_PATH;
                longest = below > longest ? below : longest;
            }
        }
        *height = longest + 1;
    }
    walk->path.len--;
    return *height;
}

static int push_fault(lua_State *lua, const Walk *walk) {
    const File *files = walk->graph->files.items;
    const FileId *first = walk->path.items, *end = first + walk->path.len;
    while (walk->is_cycle && files[*first].producer != files[end[-1]].producer)
        first++;
    Strs paths = {0};
    for (; first < end; first++)
        VEC_PUSH(walk->arena, &paths, files[*first].path);
    native_push_strs(lua, paths);
    if (walk->is_cycle)
        return 1;
    lua_pushinteger(lua, MAX_CHAIN);
    return 2;
}

static int find_cycle(lua_State *lua) {
    const Native *native = native_of(lua);
    Walk walk = {native->graph, native->scratch,
                 .heights = ARENA_ARRAY(native->scratch, uint32_t, native->graph->actions.len)};
    VEC_EACH (action, native->graph->actions)
        if (height_of(&walk, action->outputs.items[0]) == ON_PATH)
            return push_fault(lua, &walk);
    return 0;
}

void native_add_cycles(lua_State *lua) {
    lua_pushcfunction(lua, find_cycle);
    lua_setfield(lua, -2, "find_cycle");
}
