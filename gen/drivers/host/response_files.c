#include "drivers/host/response_files.h"

#include "os/file.h"

#define BLANKS " \t\r\n"

/* The limits end a file that names itself, and keep the command within what exec takes. */
enum { MAX_FILES = 64, MAX_BYTES = 1 << 19 };

typedef struct {
    Arena *arena;
    Strs words;
    size_t files, bytes;
} Expansion;

/* False for what only one of the compilers takes: a byte order mark, an empty word, an open quote,
 * or a backslash at the end. */
static bool split(Arena *arena, Bytes file, Strs *words) {
    const char *at = file.data;
    if (strlen(at) != file.len || strpbrk(at, "\f\v") || str_starts(at, "\xef\xbb\xbf"))
        return false;
    while (*(at += strspn(at, BLANKS))) {
        Buf word = buf_new(arena);
        char quote = 0;
        for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
            if (*at == '\\' && !at[1])
                return false;
            if (*at == '\\')
                buf_putc(&word, *++at);
            else if (*at == quote)
                quote = 0;
            else if (!quote && strchr("'\"", *at))
                quote = *at;
            else
                buf_putc(&word, *at);
        }
        if (quote || !word.len)
            return false;
        VEC_PUSH(arena, words, word.data);
    }
    return true;
}

static void add(Expansion *expansion, const char *word) {
    FileInfo info = *word == '@' ? file_info(word + 1) : (FileInfo){0};
    Bytes text;
    Strs words = {0};
    if (info.is_regular && ++expansion->files <= MAX_FILES &&
        (expansion->bytes += info.size) <= MAX_BYTES &&
        file_read(expansion->arena, word + 1, &text, NULL) &&
        split(expansion->arena, text, &words)) {
        VEC_EACH (inner, words)
            add(expansion, *inner);
    } else {
        VEC_PUSH(expansion->arena, &expansion->words, word);
    }
}

Strs response_files_expand(Arena *arena, Strs argv) {
    Expansion expansion = {.arena = arena};
    VEC_PUSH(arena, &expansion.words, argv.items[0]);
    for (size_t i = 1; i < argv.len; i++)
        add(&expansion, argv.items[i]);
    return expansion.words;
}
