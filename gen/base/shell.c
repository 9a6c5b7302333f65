#include "base/shell.h"

#include <ctype.h>

const char *shell_quote(Arena *arena, const char *word) {
    bool plain = *word;
    for (const char *c = word; *c && plain; c++)
        plain = isalnum((unsigned char)*c) || strchr("_-+=/.,:@%", *c);
    return plain ? word : str_format(arena, "'%s'", str_replace(arena, word, "'", "'\\''"));
}

char *shell_join(Arena *arena, Strs words) {
    Strs quoted = {0};
    VEC_EACH (word, words)
        VEC_PUSH(arena, &quoted, shell_quote(arena, *word));
    return strs_join(arena, quoted, " ");
}

/* Each returns where it stopped reading, or NULL. */
static const char *read_double_quoted(const char *at, Buf *word) {
    for (; *at != '"'; at++) {
        if (!*at || *at == '$' || *at == '`')
            return NULL;
        if (*at == '\\' && at[1] && strchr("$`\"\\", at[1]))
            at++;
        buf_putc(word, *at);
    }
    return at + 1;
}

static const char *read_single_quoted(const char *at, Buf *word) {
    const char *end = strchr(at, '\'');
    if (!end)
        return NULL;
    buf_add(word, at, (size_t)(end - at));
    return end + 1;
}

static const char *read_word(const char *at, Buf *word) {
    if (*at == '#' || *at == '~')
        return NULL;
    while (at && *at && *at != ' ' && *at != '\t') {
        char c = *at++;
        if (c == '"')
            at = read_double_quoted(at, word);
        else if (c == '\'')
            at = read_single_quoted(at, word);
        else if (c == '\\' && *at && *at != '\n')
            buf_putc(word, *at++);
        else if (strchr("$`|&;<>()*?[{\\\n", c))
            return NULL;
        else
            buf_putc(word, c);
    }
    return at;
}

bool shell_split(Arena *arena, const char *line, Strs *words) {
    while (*(line += strspn(line, " \t"))) {
        Buf word = buf_new(arena);
        line = read_word(line, &word);
        if (!line)
            return false;
        VEC_PUSH(arena, words, word.data);
    }
    return true;
}
