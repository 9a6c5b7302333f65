#include "report/shown.h"

#include "base/path.h"

/* The length of the character at `text`, or 0 when it is not to be shown. */
static size_t harmless_length(const char *text) {
    static const uint32_t BARRED[][2] = {
        {0, 0x1F}, {0x7F, 0x9F}, {0x200E, 0x200F}, {0x2028, 0x202E}, {0x2066, 0x2069}};
    uint32_t code;
    size_t len = bytes_first_character((Bytes){text, strnlen(text, 4)}, &code);
    for (size_t i = 0; i < COUNT(BARRED); i++)
        if (code >= BARRED[i][0] && code <= BARRED[i][1])
            return 0;
    return len;
}

const char *shown(Arena *arena, const char *text) {
    const char *at = text;
    for (size_t len; (len = harmless_length(at));)
        at += len;
    if (!*at)
        return text;
    Buf safe = buf_new(arena);
    for (at = text; *at;) {
        size_t len = harmless_length(at);
        if (len)
            buf_add(&safe, at, len);
        else
            buf_printf(&safe, "\\x%02x", (unsigned char)*at);
        at += len ? len : 1;
    }
    return safe.data;
}

const char *shown_folder(Arena *arena, const Recording *recording) {
    if (*recording->root)
        return recording->root;
    const char *folder = NULL;
    VEC_EACH (action, recording->actions) {
        if (*action->label != '/')
            continue;
        if (!folder)
            folder = path_dir(arena, action->label);
        while (strlen(folder) > 1 && !path_under(action->label, folder))
            folder = path_dir(arena, folder);
    }
    return folder ? folder : "/";
}

const char *shown_from(const char *path, const char *folder) {
    return str_eq(folder, "/") ? path : path_display(path, folder);
}
