/* Lua values as JSON, and back. */
#include "script/native.h"

#include <jansson.h>
#include <stdlib.h>

enum { MAX_DEPTH = 16 };

static json_t *to_json(lua_State *lua, int depth);

/* A table is an object when its first key is a string. Consumes nothing from the stack. */
static json_t *table_to_json(lua_State *lua, int depth) {
    json_t *json = NULL;
    bool ok = true;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (lua_type(lua, -2) != LUA_TSTRING)
            continue;
        json = json ? json : json_object();
        ok = ok && json_object_set_new(json, lua_tostring(lua, -2), to_json(lua, depth + 1)) == 0;
    }
    json = json ? json : json_array();
    for (lua_Integer i = 1; ok && i <= (lua_Integer)lua_rawlen(lua, -1); i++) {
        lua_rawgeti(lua, -1, i);
        ok = json_array_append_new(json, to_json(lua, depth + 1)) == 0;
        lua_pop(lua, 1);
    }
    if (!ok)
        json_decref(json);
    return ok ? json : NULL;
}

/* The value on top of the stack, or NULL when JSON cannot hold it. Raises no Lua error. */
static json_t *to_json(lua_State *lua, int depth) {
    switch (lua_type(lua, -1)) {
    case LUA_TBOOLEAN:
        return json_boolean(lua_toboolean(lua, -1));
    case LUA_TNUMBER:
        return lua_isinteger(lua, -1) ? json_integer(lua_tointeger(lua, -1))
                                      : json_real(lua_tonumber(lua, -1));
    case LUA_TSTRING:
        return json_string(lua_tostring(lua, -1));
    case LUA_TTABLE:
        return depth < MAX_DEPTH && lua_checkstack(lua, 3) ? table_to_json(lua, depth) : NULL;
    default:
        return NULL;
    }
}

static int encode(lua_State *lua) {
    size_t layout = lua_toboolean(lua, 2) ? JSON_COMPACT : JSON_INDENT(2);
    lua_settop(lua, 1);
    json_t *json = to_json(lua, 0);
    char *text = json ? json_dumps(json, layout | JSON_SORT_KEYS | JSON_ENCODE_ANY) : NULL;
    json_decref(json);
    if (!text)
        return luaL_error(lua, "cannot write JSON: some name or value is not UTF-8");
    const char *kept = str_copy(native_of(lua)->scratch, text);
    free(text);
    lua_pushstring(lua, kept);
    return 1;
}

/* Jansson limits the depth of what it parses. A null becomes false, to leave no hole in a list. */
static void push_json(lua_State *lua, json_t *json) {
    luaL_checkstack(lua, 3, "the JSON nests too deep");
    if (json_is_string(json)) {
        lua_pushlstring(lua, json_string_value(json), json_string_length(json));
    } else if (json_is_integer(json)) {
        lua_pushinteger(lua, json_integer_value(json));
    } else if (json_is_real(json)) {
        lua_pushnumber(lua, json_real_value(json));
    } else if (json_is_array(json) || json_is_object(json)) {
        lua_newtable(lua);
        for (size_t i = 0; i < json_array_size(json); i++) {
            push_json(lua, json_array_get(json, i));
            lua_rawseti(lua, -2, (lua_Integer)i + 1);
        }
        for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
            push_json(lua, json_object_iter_value(at));
            lua_setfield(lua, -2, json_object_iter_key(at));
        }
    } else {
        lua_pushboolean(lua, json_is_true(json));
    }
}

static int push_protected(lua_State *lua) {
    push_json(lua, lua_touserdata(lua, 1));
    return 1;
}

static int decode(lua_State *lua) {
    size_t len;
    const char *text = luaL_checklstring(lua, 1, &len);
    json_error_t problem;
    json_t *json = json_loadb(text, len, 0, &problem);
    if (!json) {
        lua_pushnil(lua);
        lua_pushfstring(lua, "line %d: %s", problem.line, problem.text);
        return 2;
    }
    lua_pushcfunction(lua, push_protected);
    lua_pushlightuserdata(lua, json);
    int status = lua_pcall(lua, 1, 1, 0);
    json_decref(json);
    return status == LUA_OK ? 1 : lua_error(lua);
}

void native_add_json(lua_State *lua) {
    lua_pushcfunction(lua, decode);
    lua_setfield(lua, -2, "parse_json");
    lua_pushcfunction(lua, encode);
    lua_setfield(lua, -2, "json");
}
