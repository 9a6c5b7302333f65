/* Files, variables and processes, for Lua. */
#include "script/native.h"

#include "base/path.h"
#include "graph/watch.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/links.h"
#include "os/machine.h"
#include "os/process.h"
#include "os/trial.h"

#include <stdio.h>
#include <stdlib.h>

static int push_text(lua_State *lua, const char *text) {
    lua_pushstring(lua, text);
    return 1;
}

static int kind(lua_State *lua) {
    FileInfo info = file_info(luaL_checkstring(lua, 1));
    return push_text(lua, info.is_folder ? "folder" : info.stamp == STAMP_ABSENT ? NULL : "file");
}

static int stamp(lua_State *lua) {
    FileInfo info = file_info(luaL_checkstring(lua, 1));
    lua_pushinteger(lua, (lua_Integer)info.stamp);
    lua_pushinteger(lua, info.mtime);
    lua_pushinteger(lua, (lua_Integer)info.size);
    return 3;
}

static int cores(lua_State *lua) {
    lua_pushinteger(lua, machine_cores(""));
    return 1;
}

static int watch(lua_State *lua) {
    watch_file(native_of(lua)->graph, luaL_checkstring(lua, 1));
    return 0;
}

static bool is_trial(lua_State *lua) {
    return native_of(lua)->inventory && native_of(lua)->inventory->is_trial;
}

/* The file that the first argument names. A trial reads back what it would have written. */
static const char *file_to_read(lua_State *lua) {
    const Native *native = native_of(lua);
    const char *path = luaL_checkstring(lua, 1);
    return is_trial(lua) ? trial_or_real(native->scratch, native->graph->build_dir, path) : path;
}

static int trial_path(lua_State *lua) {
    const Native *native = native_of(lua);
    const char *path = luaL_checkstring(lua, 1);
    return push_text(
        lua, is_trial(lua) ? trial_place(native->scratch, native->graph->build_dir, path) : NULL);
}

static int become_trial(lua_State *lua) {
    Inventory *inventory = native_of(lua)->inventory;
    if (inventory && inventory->is_dry_run)
        inventory->is_trial = true;
    lua_pushboolean(lua, is_trial(lua));
    return 1;
}

/* A pipe or a device might never end. */
static int read_whole(lua_State *lua) {
    const char *path = file_to_read(lua);
    FileInfo info = file_info(path);
    bool is_special = info.stamp != STAMP_ABSENT && !info.is_regular && !info.is_folder;
    Bytes content = {0};
    Error err;
    if (is_special ? !error_set(&err, STATUS_USAGE, "cannot read %s: it is no regular file", path)
                   : !file_read(native_of(lua)->scratch, path, &content, &err)) {
        lua_pushnil(lua);
        lua_pushstring(lua, err.message);
        return 2;
    }
    lua_pushlstring(lua, content.data, content.len);
    return 1;
}

static int read_start(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    uint64_t wanted = (uint64_t)luaL_checkinteger(lua, 2), size = file_info(path).size;
    size_t len = wanted < size ? wanted : size;
    char *data = arena_alloc(native_of(lua)->scratch, len + 1);
    FILE *file = fopen(path, "rbe");
    len = file ? fread(data, 1, len, file) : 0;
    if (file)
        fclose(file);
    lua_pushlstring(lua, data, len);
    return 1;
}

/* In blocks, since a fetched library can take gigabytes. */
static int digest_file(lua_State *lua) {
    FILE *file = fopen(file_to_read(lua), "re");
    if (!file)
        return push_text(lua, NULL);
    char block[1 << 16];
    Digest digest = {0};
    for (size_t len; (len = fread(block, 1, sizeof block, file));)
        digest_add(&digest, digest_of((Bytes){block, len}));
    bool ok = !ferror(file);
    fclose(file);
    return push_text(lua, ok ? digest_hex(native_of(lua)->scratch, digest) : NULL);
}

static int digest_text(lua_State *lua) {
    Bytes text;
    text.data = luaL_checklstring(lua, 1, &text.len);
    return push_text(lua, digest_hex(native_of(lua)->scratch, digest_of(text)));
}

static int write_if_changed(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    Bytes content;
    content.data = luaL_checklstring(lua, 2, &content.len);
    Error err;
    Inventory *inventory = native_of(lua)->inventory;
    if (!(inventory ? inventory_write(inventory, path, content, &err)
                    : file_update(path, content, &err)))
        return native_fail(lua, &err);
    watch_file(native_of(lua)->graph, path);
    return 0;
}

static int may_write(lua_State *lua) {
    const Inventory *inventory = native_of(lua)->inventory;
    lua_pushboolean(lua,
                    !inventory || inventory_may_write(inventory, luaL_checkstring(lua, 1), NULL));
    return 1;
}

static int own(lua_State *lua) {
    if (native_of(lua)->inventory)
        inventory_enter_written(native_of(lua)->inventory, luaL_checkstring(lua, 1));
    return 0;
}

static int relax_limits(lua_State *lua) {
    limits_relax(native_of(lua)->limits);
    return 0;
}

static int is_empty(lua_State *lua) {
    lua_pushboolean(lua, !folder_list(native_of(lua)->scratch, luaL_checkstring(lua, 1)).len);
    return 1;
}

static int renew_folder(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    const char *inside = path_under(path, native_of(lua)->graph->build_dir);
    luaL_argcheck(lua, inside && *inside, 1, "not inside the build folder");
    Error err;
    if (!links_check_above(path, &err))
        return native_fail(lua, &err);
    folder_remove(path);
    return folder_create(path, &err) ? 0 : native_fail(lua, &err);
}

static int glob(lua_State *lua) {
    Native *native = native_of(lua);
    const char *folder = luaL_checkstring(lua, 1), *pattern = luaL_checkstring(lua, 2);
    Strs files = lua_toboolean(lua, 3) ? glob_expand(native->scratch, folder, pattern).files
                                       : watch_glob(native->graph, folder, pattern);
    Error err;
    if (!glob_check(files, &err))
        return native_fail(lua, &err);
    native_push_strs(lua, files);
    return 1;
}

static int real_path(lua_State *lua) {
    return push_text(lua, file_real_path(native_of(lua)->scratch, luaL_checkstring(lua, 1)));
}

static int get_variable(lua_State *lua) {
    return push_text(lua, watch_env(native_of(lua)->graph, luaL_checkstring(lua, 1)));
}

/* The variable is watched first, with the value that cubuild was started with. */
static int set_variable(lua_State *lua) {
    const char *name = luaL_checkstring(lua, 1), *value = luaL_optstring(lua, 2, NULL);
    watch_env(native_of(lua)->graph, name);
    if ((value ? setenv(name, value, true) : unsetenv(name)) != 0)
        return luaL_error(lua, "cannot set the variable %s", name);
    return 0;
}

static int which(lua_State *lua) {
    Native *native = native_of(lua);
    const char *name = luaL_checkstring(lua, 1);
    if (*name == '/')
        return push_text(lua, file_is_program(name) ? name : NULL);
    const char *found = file_find_program(native->scratch, name, watch_env(native->graph, "PATH"));
    const char *here = folder_current(native->scratch);
    return push_text(lua, found && here ? path_resolve(native->scratch, here, found) : found);
}

static int run(lua_State *lua) {
    Native *native = native_of(lua);
    Command command = {.argv = native_to_strs(lua, 1), .env = native_to_strs(lua, 3)};
    luaL_argcheck(lua, command.argv.len, 1, "no program");
    command.cwd = luaL_optstring(lua, 2, native->graph->root);
    Outcome outcome = process_run(native->scratch, &command);
    lua_pushinteger(lua, outcome.status);
    lua_pushlstring(lua, outcome.out.data, outcome.out.len);
    lua_pushlstring(lua, outcome.err.data, outcome.err.len);
    return 3;
}

static int note(lua_State *lua) {
    fprintf(stderr, "%s\n", luaL_checkstring(lua, 1));
    return 0;
}

static int call_upvalue(lua_State *lua) {
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
    return lua_gettop(lua);
}

static int keep_caller(lua_State *lua) {
    lua_settop(lua, 1);
    lua_pushcclosure(lua, call_upvalue, 1);
    return 1;
}

void native_add_system(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"kind", kind},
        {"stamp", stamp},
        {"cores", cores},
        {"watch", watch},
        {"read", read_whole},
        {"read_start", read_start},
        {"digest", digest_text},
        {"digest_file", digest_file},
        {"write", write_if_changed},
        {"may_write", may_write},
        {"own", own},
        {"trial_path", trial_path},
        {"become_trial", become_trial},
        {"relax_limits", relax_limits},
        {"is_empty", is_empty},
        {"renew_folder", renew_folder},
        {"glob", glob},
        {"real_path", real_path},
        {"getenv", get_variable},
        {"setenv", set_variable},
        {"which", which},
        {"run", run},
        {"note", note},
        {"keep_caller", keep_caller},
        {"strip_source", native_strip_source},
        {NULL, NULL},
    };
    luaL_setfuncs(lua, functions, 0);
}
