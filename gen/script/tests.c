/* Tests, for Lua. */
#include "script/native.h"

#include <regex.h>

static int regex_problem(lua_State *lua) {
    regex_t regex;
    char problem[128];
    int code = regcomp(&regex, luaL_checkstring(lua, 1), REG_EXTENDED | REG_NOSUB);
    if (!code) {
        regfree(&regex);
        return 0;
    }
    regerror(code, &regex, problem, sizeof problem);
    lua_pushstring(lua, problem);
    return 1;
}

static int number_field(lua_State *lua, int table, const char *name) {
    lua_getfield(lua, table, name);
    int number = (int)luaL_optinteger(lua, -1, 0);
    lua_pop(lua, 1);
    return number;
}

static Strs words_field(lua_State *lua, const char *name) {
    Arena *arena = native_of(lua)->graph->arena;
    lua_getfield(lua, 1, name);
    Strs given = native_to_strs(lua, lua_gettop(lua)), kept = {0};
    lua_pop(lua, 1);
    VEC_EACH (word, given)
        VEC_PUSH(arena, &kept, str_copy(arena, *word));
    return kept;
}

static int add_test(lua_State *lua) {
    Graph *graph = native_of(lua)->graph;
    Test test = {.name = native_text_field(lua, "name")};
    test.argv = words_field(lua, "command");
    luaL_argcheck(lua, test.argv.len, 1, "no command");
    test.env = words_field(lua, "env");
    test.cwd = native_text_field(lua, "cwd");
    test.expect = native_text_field(lua, "expect");
    test.skip_reason = native_text_field(lua, "skip_reason");
    static const char *const FRAMEWORKS[FRAMEWORK_COUNT + 1] = {"", "gtest", "catch2"};
    lua_getfield(lua, 1, "discover");
    test.framework = (Framework)luaL_checkoption(lua, lua_gettop(lua), NULL, FRAMEWORKS);
    test.milliseconds = number_field(lua, 1, "milliseconds");
    test.skip_code = number_field(lua, 1, "skip_code");
    test.gpus = number_field(lua, 1, "gpus");
    test.min_arch = number_field(lua, 1, "min_arch");
    test.needs = native_files_field(lua, "needs");
    lua_getfield(lua, 1, "runs_on");
    luaL_checktype(lua, -1, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(lua, -1, i) != LUA_TNIL; i++) {
        ArchRange range = {number_field(lua, -1, "first"), number_field(lua, -1, "last")};
        VEC_PUSH(graph->arena, &test.runs_on, range);
        lua_pop(lua, 1);
    }
    VEC_PUSH(graph->arena, &graph->tests, test);
    return 0;
}

void native_add_tests(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"regex_problem", regex_problem}, {"test", add_test}, {NULL, NULL}};
    luaL_setfuncs(lua, functions, 0);
}
