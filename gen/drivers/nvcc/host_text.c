#include "drivers/nvcc/host_text.h"

#include "deps/text.h"
#include "deps/token.h"
#include "os/file.h"

#include <ctype.h>
#include <stdlib.h>

#define INCLUDE "\n#include \""
#define ARCH_MACROS "__CUDA_ARCH"
#define CALLBACK_PARAMETER "void **__T"

/* The stub's name. */

/* Returns `text` itself if it has the right name. */
static Bytes with_stub(Arena *arena, Bytes text, const char *stub) {
    const char *end = text.data + text.len, *include = end;
    while (include > text.data && !str_starts(include, INCLUDE))
        include--;
    if (include == text.data)
        return text;
    const char *name = include + strlen(INCLUDE);
    name = arena_copy(arena, name, strcspn(name, "\"\n"));
    if (str_eq(name, stub))
        return text;
    /* Only directives stand between the end of the user's code and the end of the text. */
    const char *tail = include;
    for (const char *line = tail; line > text.data && line[1] == '#';) {
        tail = line;
        while (--line > text.data && *line != '\n') {
        }
    }
    Buf out = buf_new(arena);
    buf_add(&out, text.data, (size_t)(tail - text.data));
    buf_puts(&out, str_replace(arena, tail, str_format(arena, "\"%s\"", name),
                               str_format(arena, "\"%s\"", stub)));
    return buf_bytes(&out);
}

bool host_text_name_stub(const char *path, const char *stub) {
    Arena *arena = arena_new();
    Bytes text;
    bool ok = file_read(arena, path, &text, NULL);
    Bytes named = ok ? with_stub(arena, text, stub) : (Bytes){0};
    ok = ok && (named.data == text.data || file_replace(path, named, NULL));
    arena_free(arena);
    return ok;
}

/* Reading the text line by line. */

typedef enum { LINE_CODE, LINE_DIRECTIVE, LINE_PRAGMA, LINE_MARKER, LINE_SKIPPED } LineKind;

typedef struct {
    TextLines lines;
    Bytes line;
    LineKind kind;
    int skipping; /* how many conditionals are open, from an `#if 0` on */
    bool is_continued;
} Reading;

static const char *after_blanks(const char *at) {
    return at + strspn(at, " \t");
}

static LineKind kind_of(Reading *reading, const char *directive) {
    if (reading->skipping) {
        if (directive && str_starts(directive, "if"))
            reading->skipping++;
        else if (directive && str_starts(directive, "endif"))
            reading->skipping--;
        return LINE_SKIPPED;
    }
    if (!directive)
        return LINE_CODE;
    if (str_starts(directive, "if 0\n")) {
        reading->skipping = 1;
        return LINE_SKIPPED;
    }
    return isdigit((unsigned char)*directive) ? LINE_MARKER
           : str_starts(directive, "pragma")  ? LINE_PRAGMA
                                              : LINE_DIRECTIVE;
}

static bool read_line(Reading *reading) {
    bool in_raw_string;
    if (!text_next_line(&reading->lines, &reading->line, &in_raw_string))
        return false;
    Bytes line = reading->line;
    const char *start = after_blanks(line.data);
    const char *directive = !in_raw_string && *start == '#' ? after_blanks(start + 1) : NULL;
    if (reading->is_continued) {
        /* It is of the same kind as the line before. */
    } else if (reading->skipping == 1 && directive && str_starts(directive, "el")) {
        /* Without its `#if`, this makes the preprocessing of the directives fail. */
        reading->skipping = 0;
        reading->kind = LINE_DIRECTIVE;
    } else {
        reading->kind = kind_of(reading, directive);
    }
    reading->is_continued = line.len >= 2 && line.data[line.len - 2] == '\\';
    return true;
}

Bytes host_text_directives(Arena *arena, Bytes text) {
    Buf out = buf_new(arena);
    for (Reading reading = {.lines.rest = text}; read_line(&reading);)
        if (reading.kind == LINE_DIRECTIVE)
            buf_add(&out, reading.line.data, reading.line.len);
    return buf_bytes(&out);
}

/* What the compiler compiles. */

typedef struct {
    Bytes code;   /* with the file of each line, and without the stub's name */
    Bytes places; /* the number of each line of that */
} LiveText;

static LiveText live_text(Arena *arena, Bytes text) {
    Buf code = buf_new(arena), places = buf_new(arena);
    Bytes file = bytes_of(""), shown = file;
    uint32_t number = 1;
    for (Reading reading = {.lines.rest = text}; read_line(&reading); number++) {
        Bytes line = reading.line;
        bool is_empty = line.len == 1 && reading.lines.raw_end <= line.data;
        if (reading.kind == LINE_MARKER && *after_blanks(line.data) == '#') {
            char *rest;
            number = (uint32_t)strtoul(strchr(line.data, '#') + 1, &rest, 10) - 1;
            if (*after_blanks(rest) == '"')
                file = (Bytes){rest, (size_t)(line.data + line.len - rest)};
        } else if (reading.kind == LINE_DIRECTIVE && bytes_contain(line, ".stub.c\"")) {
            buf_puts(&code, "#include the stub\n");
        } else if (reading.kind == LINE_DIRECTIVE) {
            buf_add(&code, line.data, line.len);
        } else if (reading.kind != LINE_SKIPPED && !is_empty) {
            if (shown.data != file.data && !bytes_eq(shown, file)) {
                buf_putc(&code, '#');
                buf_add(&code, file.data, file.len);
            }
            shown = file;
            buf_add(&code, line.data, line.len);
            buf_add(&places, &number, sizeof number);
        }
    }
    return (LiveText){buf_bytes(&code), buf_bytes(&places)};
}

/* cicc numbers its temporaries through the whole text, and names the parameter of the stub's
 * callback as the last of them. So that name changes with most edits to a kernel. */
static Bytes without_parameter_name(Arena *arena, Bytes stub) {
    const char *found = strstr(stub.data, CALLBACK_PARAMETER);
    if (!found)
        return stub;
    const char *name = found + strlen(CALLBACK_PARAMETER) - strlen("__T");
    size_t len = strlen("__T") + strspn(name + strlen("__T"), "0123456789");
    Buf out = buf_new(arena);
    const char *at = stub.data;
    /* A parameter hides any other thing of its name, but only in the function that starts here. */
    for (const char *next = name; next; next = strstr(at, arena_copy(arena, name, len))) {
        bool is_whole = !token_is_name_part(next[-1]) && !token_is_name_part(next[len]);
        buf_add(&out, at, (size_t)(next - at) + (is_whole ? 0 : len));
        buf_puts(&out, is_whole ? "\1" : "");
        at = next + len;
    }
    buf_puts(&out, at);
    return buf_bytes(&out);
}

static Bytes without_arch_macros(Arena *arena, Bytes expanded) {
    Buf out = buf_new(arena);
    for (Bytes line; bytes_next_line(&expanded, &line);)
        if (!str_starts(line.data, "#define " ARCH_MACROS))
            buf_add(&out, line.data, line.len);
    return buf_bytes(&out);
}

Digest host_text_essence(const HostInputs *inputs) {
    Arena *arena = arena_new();
    LiveText live = live_text(arena, inputs->text);
    Bytes added = without_parameter_name(arena, without_arch_macros(arena, inputs->expanded));
    Digest essence = digest_of(live.code);
    digest_add(&essence, digest_of(added));
    bool names_arch = bytes_contain(live.code, ARCH_MACROS) || bytes_contain(added, ARCH_MACROS);
    if (names_arch)
        digest_add(&essence, digest_of(inputs->expanded));
    VEC_EACH (option, inputs->options)
        if (!str_starts(*option, "-D" ARCH_MACROS))
            digest_add_str(&essence, *option);
    if (text_reads_lines(live.code) || text_has_line_macro(added))
        digest_add(&essence, digest_of(live.places));
    arena_free(arena);
    return essence;
}
