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

static bool check_name(const char *name, Error *err) {
    const char *part = !name                ? NULL
                       : strstr(name, "$(") ? "$("
                       : strchr(name, '`')  ? "`"
                       : strchr(name, '"')  ? "\""
                                            : NULL;
    return !part ||
           error_set(err, STATUS_USAGE,
                     "nvcc cannot take '%s', because of '%s' in its name; rename it", name, part);
}

bool place_check_names(Arena *arena, Strs inputs, const char *output, Error *err) {
    VEC_EACH (input, inputs) {
        /* A word that names no file may be the value of an option that we do not know. */
        const char *real = file_real_path(arena, *input);
        if (real && !(check_name(*input, err) && check_name(real, err)))
            return false;
    }
    /* nvcc itself takes quotes off an option's value. */
    return check_name(output ? str_replace(arena, output, "\"", "") : NULL, err);
}
