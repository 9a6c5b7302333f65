#include "store/remote/aws_file.h"

#include "os/file.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

bool aws_file_read(Arena *arena, const char *path, AwsFile *file, Error *err) {
    *file = (AwsFile){path, ""};
    Bytes content;
    if (!file_exists(path))
        return true;
    if (!file_read(arena, path, &content, err))
        return false;
    const char *after_mark = str_after(content.data, BYTE_ORDER_MARK);
    file->text = after_mark ? after_mark : content.data;
    return strlen(content.data) == content.len ||
           error_set(err, STATUS_FAILED, "%s is not UTF-8 text", path);
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* Drops a comment, the blanks around the rest, and then a pair of quotes around that. */
static char *bare(Arena *arena, const char *text, size_t most) {
    size_t len = 0;
    while (len < most && text[len] && !(strchr("#;", text[len]) && len && is_blank(text[len - 1])))
        len++;
    while (len && is_blank(text[len - 1]))
        len--;
    for (; len && is_blank(*text); len--)
        text++;
    bool quoted = len >= 2 && strchr("\"'", *text) && text[len - 1] == *text;
    return quoted ? arena_copy(arena, text + 1, len - 2) : arena_copy(arena, text, len);
}

/* Whether the line that starts with '[' heads [KIND NAME], or [NAME] when `kind` is empty. */
static bool heads(Arena *arena, const char *line, const char *kind, const char *name) {
    const char *rest = str_after(bare(arena, line + 1, strcspn(line + 1, "]")), kind);
    return rest && (!*kind || is_blank(*rest)) && str_eq(bare(arena, rest, SIZE_MAX), name);
}

void aws_file_add_section(Arena *arena, AwsFile file, const char *kind, const char *name,
                          AwsSection *section) {
    Map *part = NULL; /* while inside the section */
    const char *outer = NULL;
    size_t outer_indent = 0;
    Strs lines = str_split(arena, file.text, "\r\n");
    VEC_EACH (whole, lines) {
        size_t indent = strspn(*whole, BLANKS);
        const char *line = *whole + indent, *sign = strpbrk(line, "=:");
        if (*line == '[') {
            part = heads(arena, line, kind, name) ? ARENA_NEW(arena, Map) : NULL;
            section->exists |= part != NULL;
            outer = NULL;
        }
        if (!part || !sign || strchr("[#;", *line))
            continue;
        char *key = bare(arena, line, (size_t)(sign - line));
        char *value = bare(arena, sign + 1, SIZE_MAX);
        for (char *c = key; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        if (outer && indent > outer_indent) {
            key = str_format(arena, "%s.%s", outer, key);
        } else {
            outer = *value ? NULL : key;
            outer_indent = indent;
        }
        if (!*value)
            continue;
        map_put(arena, &section->values, key, NULL)->pointer = value;
        map_put(arena, part, key, NULL)->pointer = value;
        if (str_among(key, "aws_access_key_id aws_secret_access_key"))
            section->keys = part;
    }
}
