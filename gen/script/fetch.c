/* Downloads, archives and the folders of fetched sources, for Lua. */
#include "script/native.h"

#include "base/path.h"
#include "graph/watch.h"
#include "os/download.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/scratch.h"
#include "os/unpack.h"
#include "store/fetched.h"

#include <stdio.h>
#include <sys/stat.h>

static int push_problem(lua_State *lua, bool ok, const Error *err) {
    lua_pushstring(lua, ok ? NULL : err->message);
    return 1;
}

static int download_file(lua_State *lua) {
    Error err;
    bool ok = download(luaL_checkstring(lua, 1), luaL_checkstring(lua, 2), &err);
    return push_problem(lua, ok, &err);
}

static int unpack_archive(lua_State *lua) {
    const char *archive = luaL_checkstring(lua, 1), *folder = luaL_checkstring(lua, 2);
    Error err;
    return push_problem(lua, folder_create(folder, &err) && unpack(archive, folder, &err), &err);
}

static int store_folder(lua_State *lua) {
    static const char *const VARIABLES[] = {FETCHED_VARIABLE, "CUBUILD_CACHE_DIR", "XDG_CACHE_HOME",
                                            "HOME"};
    Native *native = native_of(lua);
    /* The first one that is set decides. */
    for (size_t i = 0; i < COUNT(VARIABLES); i++)
        if (watch_env(native->graph, VARIABLES[i]))
            break;
    Error err;
    const Cache *cache = cache_open(native->scratch, &err);
    const char *folder = cache ? fetched_folder(cache, &err) : NULL;
    if (!folder)
        return native_fail(lua, &err);
    lua_pushstring(lua, folder);
    return 1;
}

static int without_limits(lua_State *lua) {
    Limits *limits = native_of(lua)->limits;
    limits_pause(limits);
    int status = lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0);
    limits_resume(limits);
    return status == LUA_OK ? lua_gettop(lua) : lua_error(lua);
}

/* The lock only saves a second download, so it does no harm when there is none. */
static int take_turn(Arena *arena, const char *entry, const char *name) {
    const char *folder = scratch_user_folder(arena);
    if (!folder)
        return LOCK_FAILED;
    const char *path = str_format(arena, "%s/fetch-%s.lock", folder,
                                  digest_hex(arena, digest_of(bytes_of(entry))));
    int lock = lock_try(path, NULL);
    if (lock != LOCK_BUSY)
        return lock;
    fprintf(stderr, "cubuild: waiting for another build that is fetching '%s'\n", name);
    return lock_wait_silently(path, NULL);
}

static int with_draft(lua_State *lua) {
    Arena *arena = native_of(lua)->scratch;
    const char *entry = luaL_checkstring(lua, 1), *name = luaL_checkstring(lua, 2);
    const char *store = path_dir(arena, entry);
    lua_settop(lua, 3);
    Error err;
    if (!folder_create(store, &err))
        return native_fail(lua, &err);
    int lock = take_turn(arena, entry, name);
    Scratch draft = {.parent = file_real_path(arena, store)};
    if (!scratch_create(arena, &draft, &err)) {
        lock_release(lock);
        return native_fail(lua, &err);
    }
    lua_pushstring(lua, draft.path);
    int status = lua_pcall(lua, 1, 0, 0);
    scratch_remove(&draft);
    lock_release(lock);
    return status == LUA_OK ? 0 : lua_error(lua);
}

static void push_member(lua_State *lua, const char *name, const char *path, const struct stat *st) {
    lua_createtable(lua, 0, 4);
    lua_pushstring(lua, name);
    lua_setfield(lua, -2, "name");
    lua_pushstring(lua, S_ISDIR(st->st_mode)    ? "folder"
                        : S_ISLNK(st->st_mode)  ? "link"
                        : !S_ISREG(st->st_mode) ? "other"
                        : st->st_mode & S_IXUSR ? "program"
                                                : "file");
    lua_setfield(lua, -2, "kind");
    lua_pushfstring(lua, "%I", (lua_Integer)file_info_of_link(path).stamp);
    lua_setfield(lua, -2, "stamp");
    if (S_ISLNK(st->st_mode)) {
        lua_pushstring(lua, file_link_target(native_of(lua)->scratch, path));
        lua_setfield(lua, -2, "target");
    }
}

static int list_folder(lua_State *lua) {
    Arena *arena = native_of(lua)->scratch;
    const char *folder = luaL_checkstring(lua, 1);
    Strs names = folder_list(arena, folder);
    lua_Integer count = 0;
    lua_createtable(lua, (int)names.len, 0);
    VEC_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        struct stat st;
        if (lstat(path, &st) != 0)
            continue;
        push_member(lua, *name, path, &st);
        lua_rawseti(lua, -2, ++count);
    }
    return 1;
}

static int make_read_only(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    struct stat st;
    if (lstat(path, &st) == 0 && S_ISREG(st.st_mode))
        chmod(path, st.st_mode & 0555);
    return 0;
}

static int replace(lua_State *lua) {
    const char *path = luaL_checkstring(lua, 1);
    Bytes content;
    content.data = luaL_checklstring(lua, 2, &content.len);
    Error err;
    return push_problem(lua, file_replace(path, content, &err), &err);
}

void native_add_fetch(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"download", download_file},
        {"unpack", unpack_archive},
        {"store_folder", store_folder},
        {"without_limits", without_limits},
        {"with_draft", with_draft},
        {"list_folder", list_folder},
        {"make_read_only", make_read_only},
        {"replace", replace},
        {NULL, NULL},
    };
    luaL_setfuncs(lua, functions, 0);
}
