#include "base/path.h"

const char *path_join(Arena *arena, const char *folder, const char *path) {
    if (*path == '/' || !*folder)
        return path;
    size_t folder_len = strlen(folder), len = strlen(path);
    char *joined = arena_alloc(arena, folder_len + len + 2);
    char *end = mempcpy(joined, folder, folder_len);
    if (len && end[-1] != '/')
        *end++ = '/';
    memcpy(end, path, len + 1);
    return joined;
}

const char *path_clean(Arena *arena, const char *path) {
    char *clean = arena_alloc(arena, strlen(path) + 2);
    size_t root = *path == '/', len = root, floor = root;
    clean[0] = '/';
    while (*(path += strspn(path, "/"))) {
        size_t part = strcspn(path, "/");
        bool up = part == 2 && str_starts(path, "..");
        if (up && len > floor) {
            while (len > floor && clean[--len] != '/') {
            }
        } else if (!(up && root) && !(part == 1 && *path == '.')) {
            if (len > root)
                clean[len++] = '/';
            memcpy(clean + len, path, part);
            len += part;
            floor = up ? len : floor;
        }
        path += part;
    }
    clean[len] = 0;
    return len ? clean : ".";
}

const char *path_resolve(Arena *arena, const char *folder, const char *path) {
    while (str_among(path, ". .. ./* ../*")) {
        size_t dots = strspn(path, ".");
        if (dots == 2)
            folder = path_dir(arena, folder);
        path += dots + strspn(path + dots, "/");
    }
    return path_join(arena, folder, path);
}

const char *path_dir(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_extension(const char *path) {
    const char *base = path_base(path), *dot = strrchr(base, '.');
    return dot && dot != base ? dot : base + strlen(base);
}

const char *path_with_extension(Arena *arena, const char *path, const char *extension) {
    return str_format(arena, "%.*s%s", (int)(path_extension(path) - path), path, extension);
}

const char *path_under(const char *path, const char *folder) {
    const char *rest = str_after(path, folder);
    if (!rest || (*rest && *rest != '/' && !str_ends(folder, "/")))
        return NULL;
    return rest + strspn(rest, "/");
}

const char *path_relative(Arena *arena, const char *path, const char *folder) {
    Buf way = buf_new(arena);
    const char *rest;
    while (!(rest = path_under(path, folder))) {
        if (*path != '/' || *folder != '/')
            return path;
        buf_puts(&way, way.len ? "/.." : "..");
        folder = path_dir(arena, folder);
    }
    return way.len || *rest ? path_join(arena, way.data, rest) : ".";
}

const char *path_display(const char *path, const char *folder) {
    const char *rest = path_under(path, folder);
    if (!rest)
        return path;
    return *rest ? rest : ".";
}
