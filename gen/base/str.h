/* Strings, lists of them, byte ranges and a text builder. */
#ifndef CUBUILD_BASE_STR_H
#define CUBUILD_BASE_STR_H

#include "base/vec.h"

#include <stdarg.h>
#include <string.h>

typedef VEC(const char *) Strs;

typedef struct {
    const char *data;
    size_t len;
} Bytes;

/* Start with buf_new. `data` always ends in a zero byte. */
typedef struct {
    Arena *arena;
    char *data;
    size_t len, cap;
} Buf;

static inline bool str_eq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool str_starts(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *text, const char *suffix);
/* What follows `prefix`, or NULL when `text` does not start with it. */
const char *str_after(const char *text, const char *prefix);
/* Whether `text` is one of the space-separated `words`. A word ending in '*' is a prefix. */
bool str_among(const char *text, const char *words);
char *str_copy(Arena *arena, const char *text);
char *str_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *str_replace(Arena *arena, const char *text, const char *from, const char *to);
/* Splits at any of `separators`, and drops empty pieces. */
Strs str_split(Arena *arena, const char *text, const char *separators);
/* A whole number above 0, and nothing else. */
bool str_to_count(const char *text, int *count);

char *strs_join(Arena *arena, Strs list, const char *separator);
bool strs_contain(Strs list, const char *text);
void strs_append(Arena *arena, Strs *list, Strs more);
void strs_sort_unique(Strs *list);

static inline Bytes bytes_of(const char *text) {
    return (Bytes){text, strlen(text)};
}

/* The copy has a zero byte after it. */
static inline Bytes bytes_copy(Arena *arena, Bytes bytes) {
    return (Bytes){arena_copy(arena, bytes.data, bytes.len), bytes.len};
}

bool bytes_eq(Bytes a, Bytes b);
bool bytes_contain(Bytes bytes, const char *text);
/* Takes the first line off `rest`, with its newline. False when nothing is left. */
bool bytes_next_line(Bytes *rest, Bytes *line);
/* Decodes the UTF-8 character that `text` starts with. Returns its length, or 0 if it is malformed.
 */
size_t bytes_first_character(Bytes text, uint32_t *code);

Buf buf_new(Arena *arena);
void buf_add(Buf *buf, const void *data, size_t len);
void buf_puts(Buf *buf, const char *text);
void buf_putc(Buf *buf, char c);
void buf_printf(Buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(Buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);

static inline Bytes buf_bytes(const Buf *buf) {
    return (Bytes){buf->data, buf->len};
}

#endif
