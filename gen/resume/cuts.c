#include "resume/cuts.h"

#include "deps/text.h"
#include "deps/token.h"

enum { SPACING = 16 << 10 };

static size_t size_so_far(const Cuts *cuts) {
    return cuts->list.len ? cuts->list.items[cuts->list.len - 1].size : 0;
}

static void cut_if_due(Arena *arena, Cuts *cuts, Bytes beginning, size_t rest) {
    size_t from = size_so_far(cuts);
    if (beginning.len < from + SPACING)
        return;
    Digest digest = from ? cuts->list.items[cuts->list.len - 1].digest : (Digest){0};
    digest_add(&digest, digest_of((Bytes){beginning.data + from, beginning.len - from}));
    VEC_PUSH(arena, &cuts->list, (Cut){beginning.len, rest, digest});
}

static bool is_blank(Bytes line) {
    return strspn(line.data, " \t") + 1 == line.len && line.data[line.len - 1] == '\n';
}

static bool is_continued(Bytes line) {
    return line.len >= 2 && line.data[line.len - 2] == '\\';
}

Cuts cuts_for_front_end(Arena *arena, Bytes text) {
    Cuts cuts = {0};
    TextLines lines = {.rest = text};
    Marker source, marker;
    bool in_raw_string, in_headers = true;
    if (!text_next_line(&lines, &cuts.first_line, &in_raw_string) ||
        !text_read_marker(cuts.first_line, &source))
        return (Cuts){0};
    Buf body = buf_new(arena);
    Bytes file = source.file;
    const char *pending = lines.rest.data; /* the latest marker, or the end of the latest code */
    for (Bytes line; text_next_line(&lines, &line, &in_raw_string);) {
        if (!in_raw_string && *line.data == '#' && text_read_marker(line, &marker)) {
            pending = line.data;
            file = marker.file;
        } else if (in_raw_string || !is_blank(line)) {
            const char *end = line.data + line.len;
            buf_add(&body, pending, (size_t)(end - pending));
            pending = end;
            in_headers &= !bytes_eq(file, source.file);
            if (is_continued(line))
                break;
            cut_if_due(arena, &cuts, buf_bytes(&body), (size_t)(end - text.data));
            cuts.in_headers = in_headers ? cuts.list.len : cuts.in_headers;
        }
    }
    cuts.body = buf_bytes(&body);
    return cuts;
}

/* Precompiled headers. */

/* All but the first two count what is open. */
typedef struct {
    char sign;     /* the last token, if it is one */
    bool is_stuck; /* the compiler's state from here on would not survive in a precompiled header */
    int skipped, conditionals, braces, parentheses, visibilities, packings, options;
} Nesting;

static bool is_between_declarations(const Nesting *nesting) {
    return (nesting->sign == ';' || nesting->sign == '}') && !nesting->is_stuck &&
           !nesting->skipped && !nesting->conditionals && !nesting->braces &&
           !nesting->parentheses && !nesting->visibilities && !nesting->packings &&
           !nesting->options;
}

static int push_or_pop(Bytes pragma) {
    return bytes_contain(pragma, "push") - bytes_contain(pragma, "pop");
}

/* gcc forgets which warnings a pragma has turned on or off. Too many warnings are noticed later,
 * but too few would not be. */
static void take_pragma(Nesting *nesting, Bytes pragma) {
    static const char *const HARMLESS[] = {"GCC diagnostic push",
                                           "GCC diagnostic pop",
                                           "GCC diagnostic ignored",
                                           "GCC unroll",
                                           "GCC ivdep",
                                           "unroll",
                                           "omp parallel",
                                           "omp for",
                                           "omp simd",
                                           "omp atomic",
                                           "omp critical",
                                           "omp barrier",
                                           "nv_",
                                           "clang "};
    const char *words = pragma.data;
    if (str_starts(words, "GCC visibility")) {
        nesting->visibilities += push_or_pop(pragma);
    } else if (str_starts(words, "GCC push_options") || str_starts(words, "GCC pop_options")) {
        nesting->options += push_or_pop(pragma);
    } else if (str_starts(words, "GCC target") || str_starts(words, "GCC optimize")) {
        nesting->is_stuck |= !nesting->options;
    } else if (str_starts(words, "pack")) {
        nesting->is_stuck |= !nesting->packings && push_or_pop(pragma) != 1;
        nesting->packings += push_or_pop(pragma);
    } else {
        bool is_harmless = false;
        for (size_t i = 0; i < COUNT(HARMLESS); i++)
            is_harmless |= str_starts(words, HARMLESS[i]);
        nesting->is_stuck |= !is_harmless;
    }
}

static void take_directive(Nesting *nesting, Bytes line, const char *name) {
    if (str_starts(name, "if")) {
        bool skips = nesting->skipped || str_starts(name, "if 0\n");
        *(skips ? &nesting->skipped : &nesting->conditionals) += 1;
    } else if (str_starts(name, "endif")) {
        *(nesting->skipped ? &nesting->skipped : &nesting->conditionals) -= 1;
    } else if (str_starts(name, "el")) {
        nesting->is_stuck |= nesting->skipped <= 1;
    } else if (!nesting->skipped && str_starts(name, "pragma ")) {
        const char *words = name + strlen("pragma ");
        take_pragma(nesting, (Bytes){words, (size_t)(line.data + line.len - words)});
        nesting->is_stuck |= nesting->conditionals;
    }
}

/* gcc loses the priorities of initialisers, and which registers a global variable has reserved. */
static bool is_forgotten(const Nesting *nesting, char sign_before, Token name) {
    static const char *const ATTRIBUTES[] = {"init_priority", "__init_priority__",
                                             "constructor",   "__constructor__",
                                             "destructor",    "__destructor__"};
    for (size_t i = 0; sign_before && strchr("(,:[", sign_before) && i < COUNT(ATTRIBUTES); i++)
        if (token_is(name, ATTRIBUTES[i]))
            return true;
    return token_is(name, "register") && !nesting->parentheses;
}

static void take_code(Nesting *nesting, Bytes code) {
    for (Token token; token_next(&code, &token);) {
        char sign = (char)(token.kind == TOKEN_SIGN ? *token.text.data : 0);
        nesting->braces += (sign == '{') - (sign == '}');
        nesting->parentheses += (sign == '(') - (sign == ')');
        nesting->is_stuck |=
            token.kind == TOKEN_NAME && is_forgotten(nesting, nesting->sign, token);
        if (token.kind != TOKEN_COMMENT)
            nesting->sign = sign;
    }
}

bool cuts_is_in_opening(const Marker *marker) {
    return marker->file.data[1] == '<';
}

/* cudafe++ opens its output with some lines of its own, and says that they are in the source. */
static Bytes with_neutral_opening(Arena *arena, Bytes text, Bytes source) {
    Buf body = buf_new(arena);
    Marker marker;
    for (Bytes rest = text, line; bytes_next_line(&rest, &line); text = rest) {
        bool is_marker = text_read_marker(line, &marker);
        if (is_marker && bytes_eq(marker.file, source))
            buf_puts(&body, CUTS_OPENING_MARKER);
        else if (!is_marker || cuts_is_in_opening(&marker))
            buf_add(&body, line.data, line.len);
        else
            break;
    }
    buf_add(&body, text.data, text.len);
    return buf_bytes(&body);
}

/* A cut comes just before a marker that names its file, so the rest says where it is. A cut that
 * is in a declaration after all, as in `struct {} name;`, makes the header fail to compile. */
Cuts cuts_for_header(Arena *arena, Bytes text) {
    Cuts cuts = {0};
    TextLines lines = {.rest = text};
    Marker source, marker;
    bool in_raw_string, continues = false, in_headers = true;
    if (!text_next_line(&lines, &cuts.first_line, &in_raw_string) ||
        !text_read_marker(cuts.first_line, &source))
        return (Cuts){0};
    cuts.body = with_neutral_opening(arena, lines.rest, source.file);
    lines = (TextLines){.rest = cuts.body};
    Nesting nesting = {0};
    const char *code = cuts.body.data; /* since the last directive */
    for (Bytes line; !nesting.is_stuck && text_next_line(&lines, &line, &in_raw_string);) {
        const char *start = line.data + strspn(line.data, " \t");
        if (!continues && (in_raw_string || *start != '#'))
            continue;
        if (!nesting.skipped)
            take_code(&nesting, (Bytes){code, (size_t)(line.data - code)});
        code = line.data + line.len;
        if (!continues && text_read_marker(line, &marker)) {
            size_t size = (size_t)(line.data - cuts.body.data);
            if (is_between_declarations(&nesting) && !cuts_is_in_opening(&marker))
                cut_if_due(arena, &cuts, (Bytes){cuts.body.data, size},
                           text.len - (cuts.body.len - size));
            cuts.in_headers = in_headers ? cuts.list.len : cuts.in_headers;
            in_headers &= !bytes_eq(marker.file, source.file);
        } else if (!continues) {
            take_directive(&nesting, line, start + 1 + strspn(start + 1, " \t"));
        }
        continues = is_continued(line);
    }
    return cuts;
}
