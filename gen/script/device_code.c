/* The device code inside prebuilt files, for Lua. */
#include "script/native.h"

#include "fatbin/binary.h"
#include "os/mapping.h"

/* Each list is a module's name and then its images' names, since no Lua call, which could jump
 * away, may happen while the file is mapped. */
typedef VEC(Strs) Listing;

static Listing list_relocatable(Arena *arena, const char *path) {
    Listing listing = {0};
    Bytes content;
    if (!mapping_open(path, &content, NULL))
        return listing;
    Arena *work = arena_new();
    Binary binary;
    bool sound = binary_read(work, path, content, &binary, NULL);
    VEC_EACH (module, binary.modules) {
        if (!sound || module->role != MODULE_RELOCATABLE || !module->has_code)
            continue;
        Strs names = {0};
        VEC_PUSH(arena, &names, str_copy(arena, module->name ? module->name : "?"));
        VEC_EACH (image, module->images)
            VEC_PUSH(arena, &names, image_name(arena, image));
        VEC_PUSH(arena, &listing, names);
    }
    arena_free(work);
    mapping_close(content);
    return listing;
}

static int relocatable_code(lua_State *lua) {
    Listing listing = list_relocatable(native_of(lua)->scratch, luaL_checkstring(lua, 1));
    lua_createtable(lua, (int)listing.len, 0);
    for (size_t i = 0; i < listing.len; i++) {
        Strs names = listing.items[i];
        native_push_strs(lua, (Strs){names.items + 1, names.len - 1, 0});
        lua_pushstring(lua, names.items[0]);
        lua_setfield(lua, -2, "name");
        lua_rawseti(lua, -2, (lua_Integer)i + 1);
    }
    return 1;
}

void native_add_device_code(lua_State *lua) {
    lua_pushcfunction(lua, relocatable_code);
    lua_setfield(lua, -2, "relocatable_code");
}
