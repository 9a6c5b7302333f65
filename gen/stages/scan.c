#include "stages/scan.h"

#include <ctype.h>

#define BLANKS " \t\f\v"

bool scan_names_clock(Bytes text) {
    return bytes_contain(text, "__TIME__") || bytes_contain(text, "__DATE__") ||
           bytes_contain(text, "__TIMESTAMP__");
}

static size_t word_length(const char *at) {
    size_t len = 0;
    while (isalnum((unsigned char)at[len]) || at[len] == '_')
        len++;
    return len;
}

/* False when `at` is not a <name> or "name". */
static bool add_lookup(Arena *arena, Scan *scan, const char *at, bool next) {
    at += strspn(at, BLANKS);
    const char *end = *at == '<' ? strchr(at, '>') : *at == '"' ? strchr(at + 1, '"') : NULL;
    if (end)
        VEC_PUSH(arena, &scan->lookups,
                 (Lookup){arena_copy(arena, at + 1, (size_t)(end - at - 1)), *at == '"', next});
    return end;
}

/* Libraries wrap __has_include in macros named after it. Their uses count as its own do, so the
 * parameter that such a wrapper hands on is no surprise. */
static void scan_condition(Arena *arena, Scan *scan, const char *at, bool is_define) {
    Strs parameters = {0};
    if (is_define) {
        at += strspn(at, BLANKS);
        const char *name_end = at + word_length(at), *mention = strcasestr(at, "has_include");
        if (!mention)
            return;
        at = *name_end == '(' ? name_end + strcspn(name_end, ")") : name_end;
        if (mention < name_end)
            parameters =
                str_split(arena, arena_copy(arena, name_end, (size_t)(at - name_end)), "(, \t");
    }
    while ((at = strcasestr(at, "has_include"))) {
        at += word_length(at);
        at += strspn(at, BLANKS);
        if (*at != '(' || add_lookup(arena, scan, at + 1, true))
            continue;
        const char *operand = arena_copy(arena, at + 1, strcspn(at + 1, ")"));
        scan->computed_probe |=
            !strs_contain(parameters, str_eq(operand, "__VA_ARGS__") ? "..." : operand);
    }
}

static void scan_directive(Arena *arena, Scan *scan, char *line) {
    line += strspn(line, BLANKS);
    char *rest = line + word_length(line), after = *rest;
    *rest = 0;
    bool next = str_eq(line, "include_next"), define = str_eq(line, "define");
    bool include = next || str_among(line, "include import");
    bool condition = define || str_among(line, "if elif"), embed = str_eq(line, "embed");
    *rest = after;
    if (include && !add_lookup(arena, scan, rest, next))
        scan->computed_include = true;
    if (condition)
        scan_condition(arena, scan, rest, define);
    if (embed)
        scan->unseen_read = "it uses #embed";
}

static bool starts_with(const char *at, const char *end, const char *text) {
    return (size_t)(end - at) >= strlen(text) && memcmp(at, text, strlen(text)) == 0;
}

/* Only blanks and comments may stand before a directive on its line. */
static bool may_start_directive(const char *start, const char *at) {
    while (at > start && strchr(BLANKS, at[-1]))
        at--;
    return at == start || at[-1] == '\n' || at[-1] == '\r' ||
           (at - start >= 2 && starts_with(at - 2, at, "*/"));
}

/* Past the end of a line that a backslash at `at` continues, or NULL. */
static const char *skip_splice(const char *at, const char *end) {
    if (*at++ != '\\')
        return NULL;
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    at += starts_with(at, end, "\r\n");
    return at < end && (*at == '\n' || *at == '\r') ? at + 1 : NULL;
}

/* Joins a directive's lines and drops its block comments. Returns where to look for the next one:
 * at the first comment, since what only looks like one must hide nothing. */
static const char *read_directive(const char *at, const char *end, Buf *directive) {
    const char *comment = NULL, *copied = at;
    for (directive->len = 0; at < end && *at != '\n' && *at != '\r';) {
        bool opens = *at == '/' && starts_with(at, end, "/*");
        const char *past =
            opens ? memmem(at + 2, (size_t)(end - at - 2), "*/", 2) : skip_splice(at, end);
        if (!past) {
            at++;
            continue;
        }
        buf_add(directive, copied, (size_t)(at - copied));
        buf_puts(directive, opens ? " " : "");
        comment = opens && !comment ? at : comment;
        copied = at = opens ? past + 2 : past;
    }
    buf_add(directive, copied, (size_t)(at - copied));
    return comment ? comment : at;
}

static void scan_directives(Arena *arena, Scan *scan, Bytes text, const char *mark) {
    Buf directive = buf_new(arena);
    const char *at = text.data, *end = text.data + text.len;
    while (at < end && (at = memmem(at, (size_t)(end - at), mark, strlen(mark)))) {
        bool starts = may_start_directive(text.data, at);
        at += strlen(mark);
        if (starts) {
            at = read_directive(at, end, &directive);
            scan_directive(arena, scan, directive.data);
        }
    }
}

/* Finds `.incbin \"name\"` in a string, or `.incbin "name"` in a raw one. `.include` is also a
 * common method's name, so it counts only with a quote after it. */
static void scan_assembler(Arena *arena, Scan *scan, Bytes text, const char *directive) {
    const char *end = text.data + text.len;
    for (const char *at = text.data;
         (at = memmem(at, (size_t)(end - at), directive, strlen(directive)));) {
        at += strlen(directive);
        const char *rest = arena_copy(arena, at, end - at < 4096 ? (size_t)(end - at) : 4096);
        const char *quote = rest + strspn(rest, " \t");
        const char *mark = str_starts(quote, "\\\"") ? "\\\"" : *quote == '"' ? "\"" : NULL;
        const char *name = mark ? quote + strlen(mark) : "";
        size_t len = strcspn(name, "\\\"\n");
        if (mark && len && str_starts(name + len, mark))
            VEC_PUSH(arena, &scan->embedded, arena_copy(arena, name, len));
        else if (mark || str_eq(directive, ".incbin"))
            scan->unseen_read = "the assembler is given a file through a macro";
    }
}

Scan scan_source(Arena *arena, Bytes text) {
    Scan scan = {.uses_clock = scan_names_clock(text)};
    if (text.len >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        text = (Bytes){text.data + 3, text.len - 3};
    scan_directives(arena, &scan, text, "#");
    scan_directives(arena, &scan, text, "%:");
    scan_assembler(arena, &scan, text, ".incbin");
    scan_assembler(arena, &scan, text, ".include");
    return scan;
}
