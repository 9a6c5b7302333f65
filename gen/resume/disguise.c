#include "resume/disguise.h"

#include "base/path.h"
#include "deps/text.h"
#include "os/file.h"
#include "os/process.h"
#include "preload/library.h"

#include <stdlib.h>

/* Besides these, a holder gets only the variables that its driver names. So it keeps no secret of
 * the build that started it, and builds from different shells can share it. */
#define COMMON_VARIABLES "LANG LANGUAGE LC_ALL LC_CTYPE LC_MESSAGES LD_LIBRARY_PATH PWD TZ"

/* A tool may make a path absolute, or tidy it, as soon as it starts. So a placeholder follows the
 * start of its value, up to the first name, and the remainder must be tidy already. */
static const char *hide(Arena *arena, Disguise *disguise, const char *value) {
    const char *rest = value + (*value == '/');
    while (rest == value || rest[-1] == '/') {
        const char *next = str_starts(rest, "./") ? rest + 2 : str_after(rest, "../");
        if (!next)
            break;
        rest = next;
    }
    disguise->fits &= *rest != '/' && strlen(rest) <= HOLD_MAX_VALUE_LENGTH &&
                      disguise->values.len < HOLD_MAX_VALUES &&
                      str_eq(rest, path_clean(arena, rest));
    Buf placeholder = buf_new(arena);
    buf_printf(&placeholder, HOLD_MAGIC "%c", (char)('0' + disguise->values.len));
    while (placeholder.len < HOLD_PLACEHOLDER_LENGTH)
        buf_puts(&placeholder, "/" HOLD_MAGIC "~~");
    VEC_PUSH(arena, &disguise->values, rest);
    return str_format(arena, "%.*s%.*s", (int)(rest - value), value, HOLD_PLACEHOLDER_LENGTH,
                      placeholder.data);
}

static bool is_intermediate(Arena *arena, const ResumeOrder *order, const char *word) {
    return path_under(word, path_dir(arena, order->resumable.text));
}

static bool names_source(const ResumeOrder *order, size_t at) {
    const char **words = order->command.argv.items;
    if (order->resumable.kind == RESUME_PREPROCESSOR)
        return str_eq(words[at], order->resumable.source);
    return at && str_among(words[at - 1], order->resumable.source_options);
}

static Strs environment_of(Arena *arena, const ResumeOrder *order) {
    Strs env = {0}, names = str_split(arena, COMMON_VARIABLES, " ");
    strs_append(arena, &names, str_split(arena, order->resumable.variables, " "));
    VEC_PUSH(arena, &env, "TMPDIR=" HOLD_FOLDER);
    /* The tools are started by their paths, and PATH differs from shell to shell. */
    VEC_EACH (entry, order->command.env)
        if (!str_among(*entry, "PATH=* TMPDIR=*"))
            VEC_PUSH(arena, &env, *entry);
    VEC_EACH (name, names) {
        const char *start = str_format(arena, "%s=", *name);
        bool is_set = false;
        VEC_EACH (entry, env)
            is_set |= str_starts(*entry, start);
        if (!is_set && getenv(*name))
            VEC_PUSH(arena, &env, str_format(arena, "%s%s", start, getenv(*name)));
    }
    return env;
}

static bool is_quoted_as_it_is(const char *name) {
    for (const char *c = name; *c; c++)
        if (*c < ' ' || *c > '~' || *c == '\\' || *c == '"')
            return false;
    return true;
}

/* The front end takes the file that the first marker names for the source. It warns of unused
 * static functions only there. */
static Bytes hide_first_marker(Arena *arena, Disguise *disguise, Bytes line) {
    Marker marker;
    text_read_marker(line, &marker);
    const char *name = arena_copy(arena, marker.file.data + 1, marker.file.len - 2);
    disguise->fits &= is_quoted_as_it_is(name);
    const char *after = marker.file.data + marker.file.len;
    return bytes_of(str_format(arena, "%.*s\"%s\"%.*s", (int)(marker.file.data - line.data),
                               line.data, hide(arena, disguise, name),
                               (int)(line.data + line.len - after), after));
}

Disguise disguise_make(Arena *arena, const ResumeOrder *order, Bytes first_line,
                       bool hides_source) {
    const Command *command = &order->command;
    const char *side_file = hides_source ? NULL : order->resumable.side_file;
    Disguise disguise = {
        .env = environment_of(arena, order), .first_line = first_line, .fits = true};
    for (size_t at = 0; at < command->argv.len; at++) {
        const char *word = command->argv.items[at], *shown = word;
        if (str_eq(word, order->resumable.text)) {
            shown = HOLD_FOLDER "/" HOLD_TEXT;
        } else if (side_file && str_eq(word, side_file)) {
            shown = HOLD_FOLDER "/" HOLD_SIDE_FILE;
            disguise.fits &= file_read(arena, word, &disguise.side, NULL);
        } else if (is_intermediate(arena, order, word)) {
            shown = hide(arena, &disguise, word);
            VEC_PUSH(arena, &disguise.files, word);
        } else if (hides_source && names_source(order, at)) {
            shown = hide(arena, &disguise, word);
        }
        VEC_PUSH(arena, &disguise.argv, shown);
        if (command->line_buffered && str_eq(word, command->line_buffered))
            VEC_PUSH(arena, &disguise.env, str_format(arena, LINE_BUFFERED_VARIABLE "=%s", shown));
    }
    if (hides_source && order->resumable.kind == RESUME_PREPROCESSOR)
        disguise.fits &= is_quoted_as_it_is(order->resumable.source);
    else if (hides_source)
        disguise.first_line = hide_first_marker(arena, &disguise, first_line);
    digest_add_strs(&disguise.digest, disguise.argv);
    digest_add_strs(&disguise.digest, disguise.env);
    digest_add(&disguise.digest, digest_of(disguise.first_line));
    digest_add(&disguise.digest, digest_of(disguise.side));
    return disguise;
}

Digest disguise_family(Arena *arena, const ResumeOrder *order) {
    Digest family = {0};
    for (size_t at = 0; at < order->command.argv.len; at++) {
        const char *word = order->command.argv.items[at];
        digest_add_str(&family,
                       is_intermediate(arena, order, word) || names_source(order, at) ? "" : word);
    }
    digest_add_strs(&family, environment_of(arena, order));
    return family;
}

bool disguise_shows(Bytes output) {
    return bytes_contain(output, HOLD_MAGIC) || bytes_contain(output, HOLD_FOLDER "/");
}
