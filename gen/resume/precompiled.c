/* Resumes gcc from a precompiled header of its text's beginning. gcc reads all of its tokens before
 * it parses any, so it cannot be held.
 *
 * The header is a file of the cache, which gcc maps as it is. An ordinary entry has its checksum.
 */
#include "base/path.h"
#include "deps/depfile.h"
#include "deps/text.h"
#include "os/file.h"
#include "os/lock.h"
#include "os/mapping.h"
#include "resume/attempt.h"
#include "store/cache.h"

#include <errno.h>
#include <unistd.h>

#define KEY_VERSION "precompiled header 1"
#define NO_ROOM "no room for a precompiled header in the cache"
#define DIAGNOSTIC "#pragma GCC diagnostic "
/* Making one costs about two compiles of its text, so it waits until that much has been lost. */
enum { WITNESSES = 2 };

/* The text includes a few real headers. The side file lists them, as they were found just now. */
static Digest digest_of_headers(const ResumeOrder *order) {
    Arena *arena = arena_new();
    Digest digest = {0};
    Bytes depfile = {0}, content;
    file_read(arena, order->resumable.side_file, &depfile, NULL);
    Strs paths = depfile_parse(arena, depfile, DEPFILE_ESCAPED);
    VEC_EACH (path, paths) {
        if (path_under(*path, path_dir(arena, order->resumable.text)))
            continue;
        digest_add_str(&digest, *path);
        digest_add(&digest,
                   file_read(arena, *path, &content, NULL) ? digest_of(content) : (Digest){0});
    }
    arena_free(arena);
    return digest;
}

/* Without the input, the output and the depfile. */
static Strs options_of(Arena *arena, const ResumeOrder *order) {
    Strs argv = order->command.argv, options = {0};
    for (size_t at = 0; at < argv.len; at++) {
        if (str_among(argv.items[at], "-o -MF -x"))
            at++;
        else if (!str_eq(argv.items[at], order->resumable.text) &&
                 !str_among(argv.items[at], "-MD -c -S -fdebug-prefix-map=*"))
            VEC_PUSH(arena, &options, argv.items[at]);
    }
    return options;
}

static Digest precompiled_family(Arena *arena, const ResumeOrder *order, const char **obstacle) {
    Strs options = options_of(arena, order);
    VEC_EACH (option, options)
        if (str_among(*option, "-include* --include* -imacros* --imacros* -frandom-seed=*"))
            *obstacle = "the host compiler has an option that rules out a precompiled header";
    Digest family = digest_of(bytes_of(KEY_VERSION));
    digest_add(&family, order->resumable.tools);
    digest_add_strs(&family, options);
    return family;
}

static Digest key_at(const Attempt *attempt, Digest headers, size_t beginning) {
    Digest key = attempt->family;
    digest_add(&key, headers);
    digest_add(&key, attempt->cuts.list.items[beginning - 1].digest);
    return key;
}

static Digest checksum_key(Digest key) {
    digest_add_str(&key, "checksum");
    return key;
}

static Digest checksum_of(const char *path) {
    Bytes content;
    if (!mapping_open(path, &content, NULL))
        return (Digest){0};
    Digest checksum = digest_of(content);
    mapping_close(content);
    return checksum;
}

/* `words` ends with NULL. */
static Outcome run_compiler(const Attempt *attempt, Strs flags, const char *const *words) {
    Arena *arena = attempt->arena;
    Command command = {options_of(arena, attempt->order), .env = attempt->order->command.env};
    strs_append(arena, &command.argv, flags);
    for (; *words; words++)
        VEC_PUSH(arena, &command.argv, *words);
    return resume_run_tool(arena, attempt->order, &command);
}

#define RUN(attempt, flags, ...) run_compiler(attempt, flags, (const char *[]){__VA_ARGS__, NULL})

static bool is_clean(const Outcome *outcome) {
    return !outcome->status && !outcome->out.len && !outcome->err.len;
}

static Bytes beginning_of(const Attempt *attempt, size_t beginning) {
    return (Bytes){attempt->cuts.body.data, attempt->cuts.list.items[beginning - 1].size};
}

static const char *path_of_descriptor(Arena *arena, int fd) {
    char id[16] = "";
    /* Unlike getpid, this gives our id as the mounted /proc knows it. */
    return readlink("/proc/self", id, sizeof id - 1) > 0
               ? str_format(arena, "/proc/%s/fd/%d", id, fd)
               : "";
}

/* Returns an obstacle, or NULL. */
static const char *precompile(const Attempt *attempt, Cache *cache, Digest headers,
                              size_t beginning) {
    Arena *arena = attempt->arena;
    const char *source = path_join(arena, attempt->order->folder, "beginning.h");
    Digest key = key_at(attempt, headers, beginning);
    int fd = cache_open_draft(cache);
    if (fd < 0)
        return errno == EOPNOTSUPP ? "the cache's file system has no unnamed files" : NO_ROOM;
    const char *draft = path_of_descriptor(arena, fd);
    Buf text = buf_new(arena);
    buf_puts(&text, CUTS_OPENING_MARKER);
    buf_add(&text, attempt->cuts.body.data, beginning_of(attempt, beginning).len);
    Outcome outcome = {.status = STATUS_FAILED};
    if (file_write(source, buf_bytes(&text), NULL))
        outcome = RUN(attempt, (Strs){0}, "-x", "c++-header", source, "-o", draft);
    Buf checksum = buf_new(arena);
    put_digest(&checksum, checksum_of(draft));
    if (!is_clean(&outcome) || !digest_eq(headers, digest_of_headers(attempt->order)))
        return "the headers could not be precompiled without a message";
    /* A build with another private folder may have been quicker. */
    if (cache_has(cache, key))
        return NULL;
    /* A reader removes a header that lacks its checksum. */
    cache_put(cache, checksum_key(key), buf_bytes(&checksum));
    bool is_kept = cache_put_file(cache, key, fd);
    cache_flush(cache);
    return is_kept ? NULL : NO_ROOM;
}

/* A pragma for a group of warnings overrides an earlier pragma, but not an option. So does a pop
 * that has no push. */
static bool may_turn_warnings_on(Bytes text) {
    int pushed = 0;
    for (const char *at = text.data; (at = strstr(at, DIAGNOSTIC));) {
        at += strlen(DIAGNOSTIC);
        pushed += str_starts(at, "push") - str_starts(at, "pop");
        if (pushed < 0 || !str_among(at, "push* pop* ignored*"))
            return true;
    }
    return false;
}

/* gcc does not store diagnostic pragmas in the header, so the rest repeats them. Those that the
 * text opens with, and never takes back, also become options, and so reach the beginning's
 * templates. */
static void repeat_pragmas(Arena *arena, Bytes beginning, Buf *rest, Strs *flags) {
    TextLines lines = {.rest = beginning};
    bool in_raw_string, is_opening = true;
    int pushed = 0, skipped = 0;
    Marker marker;
    for (Bytes line; text_next_line(&lines, &line, &in_raw_string);) {
        if (in_raw_string || *line.data != '#')
            continue;
        is_opening &= !text_read_marker(line, &marker) || cuts_is_in_opening(&marker);
        skipped += skipped ? str_starts(line.data, "#if") - str_starts(line.data, "#endif")
                           : str_starts(line.data, "#if 0\n");
        const char *words = skipped ? NULL : str_after(line.data, DIAGNOSTIC);
        if (!words)
            continue;
        buf_add(rest, line.data, line.len);
        pushed += str_starts(words, "push") - str_starts(words, "pop");
        const char *name = str_after(words, "ignored \"-W");
        if (name && is_opening && !pushed)
            VEC_PUSH(arena, flags,
                     str_format(arena, "-Wno-%.*s", (int)strcspn(name, "\"\n"), name));
    }
}

static const char *output_of(const ResumeOrder *order) {
    Strs argv = order->command.argv;
    for (size_t at = 1; at < argv.len; at++)
        if (str_eq(argv.items[at - 1], "-o"))
            return argv.items[at];
    return "";
}

/* The rest has the text's base name, which gcc records. The header is reached through a descriptor,
 * so that the file which was checked is the one that is read. */
static Resumed compile_rest(const Attempt *attempt, Cache *cache, Digest key, size_t beginning) {
    Arena *arena = attempt->arena;
    const ResumeOrder *order = attempt->order;
    int fd = cache_open_file(cache, key);
    const char *file = path_of_descriptor(arena, fd);
    Reader stored = cache_get(cache, arena, checksum_key(key));
    if (fd < 0 || !digest_eq(get_digest(&stored), checksum_of(file)) || stored.failed) {
        cache_remove(cache, key);
        cache_flush(cache);
        return (Resumed){.obstacle = "a precompiled header was damaged or gone"};
    }
    const char *header = path_join(arena, order->folder, "header.h");
    const char *source = path_join(arena, order->folder, path_base(order->resumable.text));
    size_t at = attempt->cuts.list.items[beginning - 1].rest;
    Buf rest = buf_new(arena);
    Strs flags = {0};
    repeat_pragmas(arena, beginning_of(attempt, beginning), &rest, &flags);
    if (may_turn_warnings_on(attempt->text))
        flags.len = 0;
    buf_add(&rest, attempt->text.data + at, attempt->text.len - at);
    if (!file_write(header, bytes_of("#error gcc did not take the precompiled header\n"), NULL) ||
        !file_write(source, buf_bytes(&rest), NULL) ||
        symlink(file, str_format(arena, "%s.gch", header)) != 0)
        return (Resumed){.obstacle = "a file could not be written"};
    Outcome outcome =
        RUN(attempt, flags, "-iquote", path_dir(arena, order->resumable.text), "-include", header,
            "-c", "-S", "-x", "c++", source, "-o", output_of(order));
    if (!is_clean(&outcome))
        return (Resumed){"the host compile printed messages", .has_failed = true};
    return (Resumed){.outcome = outcome};
}

static Resumed precompiled_run(const Attempt *attempt) {
    Arena *arena = attempt->arena;
    Error err;
    Cache *cache = cache_open(arena, &err);
    Digest headers = digest_of_headers(attempt->order);
    if (!cache || !digest_is_set(headers))
        return (Resumed){.obstacle = "the host compile's headers are not known"};
    ChoiceFacts facts = attempt->facts;
    facts.witnesses = WITNESSES;
    facts.ready = attempt->cuts.list.len;
    while (facts.ready && !cache_has(cache, key_at(attempt, headers, facts.ready)))
        facts.ready--;
    facts.may_prepare = true;
    Choice choice = choice_make(&facts);
    if (choice.obstacle)
        return (Resumed){.obstacle = choice.obstacle};
    if (choice.beginning > facts.ready) {
        /* Waiting for another compile's header would take longer than doing without. */
        int lock = lock_try(
            str_format(arena, "%s/%.2s.lock", attempt->holders, digest_hex(arena, attempt->family)),
            NULL);
        const char *obstacle = lock < 0 ? "another compile was precompiling the headers"
                                        : precompile(attempt, cache, headers, choice.beginning);
        lock_release(lock);
        if (obstacle && (lock >= 0 || !facts.ready))
            return (Resumed){obstacle, .has_failed = lock >= 0};
        choice.beginning = obstacle ? facts.ready : choice.beginning;
    }
    return compile_rest(attempt, cache, key_at(attempt, headers, choice.beginning),
                        choice.beginning);
}

const Way PRECOMPILED_HEADER = {cuts_for_header, precompiled_family, precompiled_run,
                                .must_be_silent = true};
