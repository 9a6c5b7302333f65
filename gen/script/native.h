/* The functions of the Lua module "native", which native.lua documents. */
#ifndef CUBUILD_SCRIPT_NATIVE_H
#define CUBUILD_SCRIPT_NATIVE_H

#include "graph/graph.h"
#include "os/inventory.h"
#include "script/limits.h"

#include <lauxlib.h>
#include <lua.h>

/* Lua's errors jump past C frames, so the functions keep their memory in these arenas. */
typedef struct {
    Graph *graph;
    Arena *scratch;       /* freed with the Lua state */
    int status;           /* the exit status for an error that is raised now */
    Inventory *inventory; /* NULL when nothing is being configured */
    Limits *limits;
} Native;

/* Each adds its functions to the table on top of the stack. */
void native_add_system(lua_State *lua);
void native_add_graph(lua_State *lua);
void native_add_cycles(lua_State *lua);
void native_add_json(lua_State *lua);
void native_add_fetch(lua_State *lua);
void native_add_tests(lua_State *lua);
void native_add_device_code(lua_State *lua);

/* The function native.strip_source. */
int native_strip_source(lua_State *lua);

static inline Native *native_of(lua_State *lua) {
    return *(Native **)lua_getextraspace(lua);
}

/* Does not return. */
int native_fail(lua_State *lua, const Error *err);
/* Copies a list of strings into the scratch arena. nil gives an empty list. */
Strs native_to_strs(lua_State *lua, int index);
void native_push_strs(lua_State *lua, Strs list);
/* These copy a field of the first argument into the graph. nil gives "" or an empty list. */
const char *native_text_field(lua_State *lua, const char *name);
FileIds native_files_field(lua_State *lua, const char *name);

#endif
