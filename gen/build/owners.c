#include "build/owners.h"

#include "base/path.h"
#include "os/file.h"
#include "os/glob.h"

#define SYSTEM_FOLDERS                                                                             \
    "/bin /dev /etc /lib /lib32 /lib64 /nix/store /proc /sbin /sys /usr/bin /usr/include "         \
    "/usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/sbin /usr/share"

/* A prefix such as /usr/local may have links into a toolkit, beside other libraries. */
static bool is_toolkit(Arena *arena, const char *folder) {
    return file_exists(path_join(arena, folder, "nvvm/bin/cicc")) &&
           !file_is_link(path_join(arena, folder, "nvvm"));
}

static Owner owner_of_folder(Owners *owners, const char *folder);

/* No folder that holds the project is set aside, though it may be the build folder too. */
static Owner judge(Owners *owners, const char *folder) {
    Arena *arena = owners->arena;
    if (path_under(owners->root, folder))
        return OWNER_USER;
    if (str_eq(folder, owners->build_dir) || str_eq(path_base(folder), STATE_FOLDER))
        return OWNER_BUILD;
    if (str_among(folder, SYSTEM_FOLDERS) || is_toolkit(arena, folder))
        return OWNER_SYSTEM;
    const char *real = file_real_path(arena, folder);
    return owner_of_folder(owners, real && !str_eq(real, folder) ? real : path_dir(arena, folder));
}

static Owner owner_of_folder(Owners *owners, const char *folder) {
    MapEntry *known = map_find(&owners->folders, folder);
    if (known)
        return (Owner)known->number;
    Owner owner = judge(owners, folder);
    map_put(owners->arena, &owners->folders, folder, NULL)->number = owner;
    return owner;
}

Owner owners_of(Owners *owners, const char *path) {
    return owner_of_folder(owners, path_dir(owners->arena, path));
}
