/* Resumes gcc's preprocessor from a holder (preload/preprocessor.c). A holder that has read none of
 * the source serves every source. One that has read its first lines serves only that source. */
#include "os/file.h"
#include "preload/library.h"
#include "resume/client.h"
#include "resume/stops.h"

#include <fcntl.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Has gcc's driver print what it would start, unless a wrapper, which might do anything, stands
 * between us. A driver that has been moved tells that command of it in a variable. */
#define SHOW_COMMAND                                                                               \
    "/bin/sh,-c,test /proc/$PPID/exe -ef \"$CUBUILD_DRIVER\" && "                                  \
    "printf '%s\\0' \"$GCC_EXEC_PREFIX\" \"$@\",sh"
/* These name only files that are not written. */
#define NAMING_OPTIONS "-o -dumpdir -dumpbase -dumpbase-ext"
/* With these gcc reads the source in another way, or reads files that the holder would not note. */
#define UNSUITABLE_OPTIONS                                                                         \
    "@* -finput-charset* -traditional* -fdirectives-only -fpreprocessed -fpch-preprocess "         \
    "-fmodule* -fplugin* -M*"

/* A sighting that shares only the first of these cuts is of another text. */
static Cuts cuts_for_source(Arena *arena, Bytes source) {
    Cuts cuts = {.body = source};
    VEC_PUSH(arena, &cuts.list, (Cut){0});
    VEC_PUSH(arena, &cuts.list, (Cut){source.len, source.len, digest_of(source)});
    return cuts;
}

static Digest preprocessor_family(Arena *arena, const ResumeOrder *order, const char **obstacle) {
    return client_family(arena, order, LIBRARY_FOR_PREPROCESSOR, obstacle);
}

static Bytes preprocessor_notes(const Attempt *attempt) {
    Bytes output = {0};
    file_read(attempt->arena, attempt->order->resumable.text, &output, NULL);
    return output.len
               ? stops_encode(attempt->arena, stops_find(attempt->arena, attempt->text, output))
               : output;
}

/* The order with the command that gcc's driver would start, but writing to standard output. False
 * if that cannot be held. */
static bool ask_driver(const Attempt *attempt, ResumeOrder *inner) {
    Arena *arena = attempt->arena;
    const Command *command = &attempt->order->command;
    const char *source = attempt->order->resumable.source;
    Command question = {0};
    strs_append(arena, &question.argv, command->argv);
    VEC_PUSH(arena, &question.argv, "-wrapper");
    VEC_PUSH(arena, &question.argv, SHOW_COMMAND);
    strs_append(arena, &question.env, command->env);
    VEC_PUSH(arena, &question.env, str_format(arena, "CUBUILD_DRIVER=%s", command->argv.items[0]));
    Outcome answer = resume_run_tool(arena, attempt->order, &question);
    if (answer.status || answer.err.len || !answer.out.len)
        return false;
    *inner = *attempt->order;
    inner->command = (Command){0};
    strs_append(arena, &inner->command.env, command->env);
    const char *word = answer.out.data, *end = word + answer.out.len;
    if (*word)
        VEC_PUSH(arena, &inner->command.env, str_format(arena, "GCC_EXEC_PREFIX=%s", word));
    size_t sources = 0;
    while (word < end && (word += strlen(word) + 1) < end) {
        if (str_among(word, UNSUITABLE_OPTIONS))
            return false;
        sources += str_eq(word, source);
        if (str_among(word, NAMING_OPTIONS))
            word += strlen(word) + 1;
        else
            VEC_PUSH(arena, &inner->command.argv, str_eq(word, source) ? source : word);
    }
    const char *tool = sources == 1 ? inner->command.argv.items[0] : "";
    return str_ends(tool, "/cc1plus") && preload_can_enter(tool);
}

/* What a holder can be started with. */
typedef struct {
    const ResumeOrder *order; /* from ask_driver */
    Disguise own, shared;
} Guises;

static const Disguise *disguise_for(const Guises *guises, size_t size) {
    return size ? &guises->own : &guises->shared;
}

/* `size` is that of the source's first lines that it has. */
static const char *name_at(const Attempt *attempt, const Guises *guises, size_t size) {
    Digest seen = disguise_for(guises, size)->digest;
    digest_add_number(&seen, file_info(guises->order->command.argv.items[0]).stamp);
    digest_add(&seen, digest_of((Bytes){attempt->text.data, size}));
    return client_name(attempt, size, seen);
}

/* As stops_choose wants it. */
static size_t find_ready(const Attempt *attempt, const Guises *guises, Holders holders) {
    size_t ready = 0;
    VEC_EACH (holder, holders) {
        size_t size = client_beginning_in(holder->name);
        if (size >= ready && size <= attempt->text.len && disguise_for(guises, size)->fits &&
            str_eq(holder->name, name_at(attempt, guises, size)))
            ready = size + 1;
    }
    return ready;
}

/* What the source is called in the holder. */
static const char *shown_name(const Guises *guises, const Disguise *disguise) {
    size_t at = 0;
    while (guises->order->command.argv.items[at] != guises->order->resumable.source)
        at++;
    return disguise->argv.items[at];
}

/* `text`, the character `end`, and then blanks up to the size of the room. */
static Bytes filling(Arena *arena, Bytes text, char end) {
    char *room = memset(arena_alloc(arena, HOLD_ROOM), ' ', HOLD_ROOM);
    memcpy(room, text.data, text.len);
    room[text.len] = end;
    room[HOLD_ROOM - 1] = '\n';
    return (Bytes){room, HOLD_ROOM};
}

/* The holder has written its own name for the source into the first line marker. Anywhere else, gcc
 * might have made something else of the real name. */
static Resumed write_output(const Attempt *attempt, const char *shown, Resumed resumed) {
    const Resumable *resumable = &attempt->order->resumable;
    Bytes rest = resumed.outcome.out, start = bytes_of("");
    bytes_next_line(&rest, &start);
    if (!str_eq(shown, resumable->source))
        start = bytes_of(str_replace(attempt->arena, bytes_copy(attempt->arena, start).data, shown,
                                     resumable->source));
    resumed.outcome.out = bytes_of("");
    resumed.has_failed = disguise_shows(start) || disguise_shows(rest);
    int fd = open(resumable->text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (resumed.has_failed)
        resumed.obstacle = "a placeholder reached the output";
    else if (fd < 0 || !file_write_all(fd, start) || !file_write_all(fd, rest))
        resumed.obstacle = "a file could not be written";
    if (fd >= 0 && close(fd) != 0)
        resumed.obstacle = "a file could not be written";
    return resumed;
}

/* gcc would quote the room in a message, so any message counts as a failure. */
static Resumed run_at(const Attempt *attempt, const Guises *guises, size_t size,
                      const char *new_stop) {
    Arena *arena = attempt->arena;
    const Disguise *disguise = disguise_for(guises, size);
    const char *shown = shown_name(guises, disguise);
    size_t skipped = size ? size : str_starts(attempt->text.data, BYTE_ORDER_MARK) ? 3 : 0;
    Bytes rest = {attempt->text.data + skipped, attempt->text.len - skipped};
    if (rest.len >= HOLD_ROOM || stops_ends_continued(rest))
        return (Resumed){.obstacle = "the source is too long, or has a backslash at its end"};
    Errand errand = {name_at(attempt, guises, size),
                     disguise,
                     .text = {{filling(arena, rest, '\n')}},
                     .is_new = new_stop,
                     .is_own = size,
                     .library = LIBRARY_FOR_PREPROCESSOR};
    if (new_stop) {
        errand.beginning =
            (Pieces){{{attempt->text.data, size}, filling(arena, bytes_of(HOLD_ROOM_SIGN), ' ')}};
        VEC_PUSH(arena, &errand.variables, str_format(arena, HOLD_SOURCE_VARIABLE "=%s", shown));
        VEC_PUSH(arena, &errand.variables, str_format(arena, HOLD_STOP_VARIABLE "=%s", new_stop));
    }
    Resumed resumed = client_run(attempt, &errand);
    if (resumed.obstacle) {
        resumed.failed_note = new_stop;
        return resumed;
    }
    if (!resumed.outcome.status && !resumed.outcome.err.len)
        return write_output(attempt, shown, resumed);
    resumed.has_failed = resumed.outcome.status != HOLD_STATUS_OUTDATED;
    resumed.obstacle = resumed.has_failed ? "the preprocessor printed messages or gave up"
                                          : "a header had changed since it was held";
    return resumed;
}

static bool has_family(const Attempt *attempt, Holders holders) {
    const char *name = client_name(attempt, 0, (Digest){0});
    VEC_EACH (holder, holders)
        if (strncmp(holder->name, name, strcspn(name, "-") + 1) == 0)
            return true;
    return false;
}

static Resumed preprocessor_run(const Attempt *attempt) {
    Arena *arena = attempt->arena;
    ChoiceFacts facts = attempt->facts;
    const char *obstacle = choice_rules_out(&facts);
    if (obstacle)
        return (Resumed){.obstacle = obstacle};
    Holders holders = holders_list(arena, attempt->holders);
    const Resumed alone = {.obstacle = facts.may_prepare ? CHOICE_TOO_FEW : CHOICE_NO_ROOM};
    if (!has_family(attempt, holders) && !stops_choose(arena, &facts, attempt->text).header)
        return alone;
    ResumeOrder inner;
    if (!ask_driver(attempt, &inner))
        return (Resumed){"gcc has a wrapper, or an option that rules it out", .has_failed = true};
    Guises guises = {&inner, disguise_make(arena, &inner, (Bytes){0}, false),
                     disguise_make(arena, &inner, (Bytes){0}, true)};
    facts.ready = find_ready(attempt, &guises, holders);
    Stop stop = stops_choose(arena, &facts, attempt->text);
    if (stop.header && disguise_for(&guises, stop.size)->fits)
        return run_at(attempt, &guises, stop.size, stop.header);
    return facts.ready ? run_at(attempt, &guises, facts.ready - 1, NULL) : alone;
}

const Way HELD_PREPROCESSOR = {cuts_for_source, preprocessor_family, preprocessor_run,
                               .must_be_silent = true, .notes = preprocessor_notes};
