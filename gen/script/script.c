#include "script/script.h"

#include "os/process.h"
#include "script/embedded.h"
#include "script/native.h"

#include <lualib.h>
#include <malloc.h>

enum { GC_PAUSE_PERCENT = 400 };

typedef struct {
    const char *module;
    const Request *request;
    Bytes output;
} Call;

static int open_native(lua_State *lua) {
    lua_newtable(lua);
    native_add_system(lua);
    native_add_graph(lua);
    native_add_cycles(lua);
    native_add_json(lua);
    native_add_fetch(lua);
    native_add_tests(lua);
    native_add_device_code(lua);
    return 1;
}

static int search_embedded(lua_State *lua) {
    const char *name = luaL_checkstring(lua, 1);
    for (const EmbeddedModule *module = embedded_modules; module->name; module++) {
        if (!str_eq(module->name, name))
            continue;
        const char *chunk = lua_pushfstring(lua, "=[cubuild] %s", module->path);
        if (luaL_loadbufferx(lua, module->source, module->size, chunk, "t") != LUA_OK)
            return lua_error(lua);
        return 1;
    }
    return 0;
}

/* Modules come only from the program itself, whatever LUA_PATH says. */
static void open_libraries(lua_State *lua) {
    luaL_openlibs(lua);
    limits_watch_libraries(lua);
    luaL_requiref(lua, "native", open_native, 0);
    lua_getglobal(lua, "package");
    lua_newtable(lua);
    lua_pushcfunction(lua, search_embedded);
    lua_rawseti(lua, -2, 1);
    lua_setfield(lua, -2, "searchers");
}

static void set_text(lua_State *lua, const char *name, const char *text) {
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, name);
}

/* Sets the field `name` to a table from each define's name to its value. */
static void set_defines(lua_State *lua, const char *name, Strs defines) {
    lua_newtable(lua);
    VEC_EACH (define, defines) {
        size_t len = strcspn(*define, "=");
        lua_pushlstring(lua, *define, len);
        lua_pushstring(lua, *define + len + ((*define)[len] == '='));
        lua_rawset(lua, -3);
    }
    lua_setfield(lua, -2, name);
}

static void push_request(lua_State *lua, const Request *request) {
    const Graph *graph = native_of(lua)->graph;
    lua_newtable(lua);
    set_text(lua, "root", graph->root);
    set_text(lua, "build_dir", graph->build_dir);
    set_text(lua, "arch", request->arch);
    set_text(lua, "profile", request->profile);
    set_text(lua, "toolkit", request->toolkit);
    set_text(lua, "cxx", request->cxx);
    set_text(lua, "cudacxx", request->cudacxx);
    set_text(lua, "python", request->python);
    set_text(lua, "target", request->target);
    set_text(lua, "sysroot", request->sysroot);
    set_text(lua, "emulator", request->emulator);
    set_text(lua, "from_cmake", request->from_cmake);
    set_defines(lua, "options", request->defines);
    set_defines(lua, "typed_options", request->typed_defines);
    set_text(lua, "format", request->format);
    set_text(lua, "shard", request->shard);
    native_push_strs(lua, request->cells);
    lua_setfield(lua, -2, "cells");
    native_push_strs(lua, request->words);
    lua_setfield(lua, -2, "words");
    lua_pushinteger(lua, request->jobs);
    lua_setfield(lua, -2, "jobs");
    lua_pushboolean(lua, request->no_cache);
    lua_setfield(lua, -2, "no_cache");
    lua_pushboolean(lua, request->json);
    lua_setfield(lua, -2, "json");
    lua_pushboolean(lua, request->standalone);
    lua_setfield(lua, -2, "standalone");
}

static int run_protected(lua_State *lua) {
    Call *call = lua_touserdata(lua, 1);
    /* Most of a large project's heap lives to the end, so collecting it often is wasted. glibc's
     * fast bins make each large allocation sort out all the small blocks freed since the last. */
    lua_gc(lua, LUA_GCINC, GC_PAUSE_PERCENT, 0, 0);
    mallopt(M_MXFAST, 0);
    open_libraries(lua);
    lua_getglobal(lua, "require");
    lua_pushstring(lua, call->module);
    lua_call(lua, 1, 1);
    lua_getfield(lua, -1, "run");
    push_request(lua, call->request);
    lua_call(lua, 1, 1);
    size_t len;
    const char *text = luaL_optlstring(lua, -1, "", &len);
    call->output = (Bytes){arena_copy(native_of(lua)->graph->arena, text, len), len};
    return 0;
}

/* Lua blames a stack overflow on the function that happened to be last, which may be one of ours.
 */
static int describe_error(lua_State *lua) {
    const char *message = luaL_tolstring(lua, 1, NULL);
    if (str_ends(message, "stack overflow")) {
        char place[1024];
        limits_place(lua, place, sizeof place);
        if (*place)
            message = lua_pushfstring(lua, "%sstack overflow: calls nest without end", place);
    }
    if (env_flag("CUBUILD_TRACEBACK"))
        luaL_traceback(lua, lua, message, 1);
    return 1;
}

bool script_run(Graph *graph, const char *module, const Request *request, Bytes *output,
                Error *err) {
    Limits limits;
    if (!limits_open(graph->arena, &limits, err))
        return false;
    lua_State *lua = limits.lua;
    Native native = {graph, arena_new(), STATUS_USAGE, request->inventory, &limits};
    *(Native **)lua_getextraspace(lua) = &native;
    limits_start(&limits);
    Call call = {.module = module, .request = request};
    lua_pushcfunction(lua, describe_error);
    lua_pushcfunction(lua, run_protected);
    lua_pushlightuserdata(lua, &call);
    bool ok = lua_pcall(lua, 1, 0, 1) == LUA_OK;
    if (!ok)
        error_set(err, native.status, "%s", lua_tostring(lua, -1));
    else if (output)
        *output = call.output;
    limits_close(&limits);
    arena_free(native.scratch);
    return ok;
}
