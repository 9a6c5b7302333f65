#include "script/native.h"

int native_fail(lua_State *lua, const Error *err) {
    native_of(lua)->status = err->status;
    lua_pushstring(lua, err->message);
    return lua_error(lua);
}

Strs native_to_strs(lua_State *lua, int index) {
    Arena *arena = native_of(lua)->scratch;
    Strs list = {0};
    if (lua_isnoneornil(lua, index))
        return list;
    luaL_checktype(lua, index, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(lua, index, i) != LUA_TNIL; i++) {
        VEC_PUSH(arena, &list, str_copy(arena, luaL_checkstring(lua, -1)));
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return list;
}

void native_push_strs(lua_State *lua, Strs list) {
    lua_createtable(lua, (int)list.len, 0);
    for (size_t i = 0; i < list.len; i++) {
        lua_pushstring(lua, list.items[i]);
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
}
