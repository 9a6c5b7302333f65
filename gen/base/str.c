#include "base/str.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

bool str_ends(const char *text, const char *suffix) {
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && str_eq(text + len - suffix_len, suffix);
}

const char *str_after(const char *text, const char *prefix) {
    return str_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

bool str_among(const char *text, const char *words) {
    while (*words) {
        size_t len = strcspn(words, " ");
        bool prefix = len && words[len - 1] == '*';
        if (len && strncmp(text, words, len - prefix) == 0 && (prefix || !text[len]))
            return true;
        words += len + (words[len] == ' ');
    }
    return false;
}

char *str_copy(Arena *arena, const char *text) {
    return arena_copy(arena, text, strlen(text));
}

char *str_format(Arena *arena, const char *format, ...) {
    Buf buf = {.arena = arena};
    va_list args;
    va_start(args, format);
    buf_vprintf(&buf, format, args);
    va_end(args);
    return buf.data;
}

char *str_replace(Arena *arena, const char *text, const char *from, const char *to) {
    Buf buf = buf_new(arena);
    for (const char *found; *from && (found = strstr(text, from)); text = found + strlen(from)) {
        buf_add(&buf, text, (size_t)(found - text));
        buf_puts(&buf, to);
    }
    buf_puts(&buf, text);
    return buf.data;
}

Strs str_split(Arena *arena, const char *text, const char *separators) {
    Strs pieces = {0};
    while (*(text += strspn(text, separators))) {
        size_t len = strcspn(text, separators);
        VEC_PUSH(arena, &pieces, arena_copy(arena, text, len));
        text += len;
    }
    return pieces;
}

bool str_to_count(const char *text, int *count) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > INT_MAX)
        return false;
    *count = (int)value;
    return true;
}

char *strs_join(Arena *arena, Strs list, const char *separator) {
    Buf buf = buf_new(arena);
    for (size_t i = 0; i < list.len; i++) {
        if (i)
            buf_puts(&buf, separator);
        buf_puts(&buf, list.items[i]);
    }
    return buf.data;
}

bool strs_contain(Strs list, const char *text) {
    VEC_EACH (item, list)
        if (str_eq(*item, text))
            return true;
    return false;
}

void strs_append(Arena *arena, Strs *list, Strs more) {
    VEC_EACH (item, more)
        VEC_PUSH(arena, list, *item);
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strs_sort_unique(Strs *list) {
    if (list->len < 2)
        return;
    qsort(list->items, list->len, sizeof(char *), compare_strings);
    size_t kept = 1;
    for (size_t i = 1; i < list->len; i++)
        if (!str_eq(list->items[i], list->items[kept - 1]))
            list->items[kept++] = list->items[i];
    list->len = kept;
}

bool bytes_eq(Bytes a, Bytes b) {
    return a.len == b.len && (!a.len || memcmp(a.data, b.data, a.len) == 0);
}

bool bytes_contain(Bytes bytes, const char *text) {
    return bytes.len && memmem(bytes.data, bytes.len, text, strlen(text));
}

bool bytes_next_line(Bytes *rest, Bytes *line) {
    if (!rest->len)
        return false;
    const char *newline = memchr(rest->data, '\n', rest->len);
    *line = (Bytes){rest->data, newline ? (size_t)(newline - rest->data) + 1 : rest->len};
    rest->data += line->len;
    rest->len -= line->len;
    return true;
}

/* Returns where `more` bytes and a zero can be written. */
static char *reserve(Buf *buf, size_t more) {
    size_t needed = buf->len + more + 1;
    if (!buf->data || needed > buf->cap) {
        buf->cap = needed > buf->cap * 2 ? needed : buf->cap * 2;
        char *larger = arena_alloc(buf->arena, buf->cap);
        if (buf->data)
            memcpy(larger, buf->data, buf->len);
        buf->data = larger;
    }
    return buf->data + buf->len;
}

size_t bytes_first_character(Bytes text, uint32_t *code) {
    static const uint32_t LEAST[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)text.data;
    *code = 0;
    if (!text.len || *byte >= 0xF8)
        return 0;
    size_t len = *byte < 0x80 ? 1 : *byte < 0xC0 ? 0 : *byte < 0xE0 ? 2 : *byte < 0xF0 ? 3 : 4;
    if (!len || len > text.len)
        return 0;
    *code = len == 1 ? *byte : *byte & (0x7FU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((byte[i] & 0xC0) != 0x80)
            return 0;
        *code = *code << 6 | (byte[i] & 0x3F);
    }
    return *code >= LEAST[len] && *code <= 0x10FFFF && (*code < 0xD800 || *code > 0xDFFF) ? len : 0;
}

Buf buf_new(Arena *arena) {
    Buf buf = {.arena = arena};
    reserve(&buf, 31);
    return buf;
}

void buf_add(Buf *buf, const void *data, size_t len) {
    char *end = reserve(buf, len);
    if (len)
        memcpy(end, data, len);
    end[len] = 0;
    buf->len += len;
}

void buf_puts(Buf *buf, const char *text) {
    buf_add(buf, text, strlen(text));
}

void buf_putc(Buf *buf, char c) {
    buf_add(buf, &c, 1);
}

void buf_printf(Buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

void buf_vprintf(Buf *buf, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int len = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = len > 0 ? (size_t)len : 0;
    vsnprintf(reserve(buf, size), size + 1, format, args);
    buf->len += size;
}
