#include "stages/place.h"

#include "base/path.h"
#include "os/file.h"

Place place_here(Arena *arena, const char *base) {
    Place place = {.cwd = folder_current(arena)};
    if (!place.cwd)
        return (Place){.cwd = "."};
    place.real_base = base ? file_real_path(arena, base) : NULL;
    if (place.real_base)
        place.base = *base == '/' ? base : place.real_base;
    return place;
}

const char *place_rebase(Arena *arena, const Place *place, const char *path) {
    if (!place->base || *path != '/')
        return path;
    const char *rest = path_under(path, place->real_base);
    if (!rest)
        rest = path_under(path, place->base);
    if (!rest)
        return path;
    path = path_relative(arena, path_join(arena, place->real_base, rest), place->cwd);
    /* These would read as an option, a response file and a path in the sysroot. */
    return strchr("-@=", *path) ? path_join(arena, ".", path) : path;
}
