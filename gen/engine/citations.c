#include "engine/citations.h"

#include "base/path.h"

/* A compiler may escape such a name, or break its message inside it. */
static bool is_odd(const char *name) {
    for (; *name; name++)
        if (*name <= ' ' || *name > '~' || strchr("\\\"", *name))
            return true;
    return false;
}

bool messages_cite(Messages messages, const char *path) {
    const char *name = path_base(path);
    VEC_EACH (message, messages)
        if ((message->out.len || message->err.len) &&
            (is_odd(name) || bytes_contain(message->out, name) ||
             bytes_contain(message->err, name)))
            return true;
    return false;
}

/* Unset if the file may have changed since the compile began. */
static Digest state_of(const char *path, Texts texts, const Trace *trace) {
    Digest state = digest_of(bytes_of(path));
    if (file_exists(path)) {
        Input file = digests_read(&trace->site->digests, path, trace->since);
        if (file.stamp == STAMP_UNKNOWN)
            return (Digest){0};
        digest_add(&state, file.digest);
    }
    VEC_EACH (text, texts) {
        const MapEntry *lines = map_find(&(*text)->lines, path);
        digest_add_number(&state, lines ? lines->number : 0);
    }
    return state;
}

bool citations_make(Buf *citations, Messages messages, const Plan *plan, Texts texts,
                    const Trace *trace) {
    Arena *arena = arena_new();
    Map seen = {0};
    bool ok = !messages_cite(messages, plan->stub_in_text);
    VEC_EACH (text, texts) {
        VEC_EACH (path, (*text)->files) {
            if (!ok || !map_add(arena, &seen, *path) || !messages_cite(messages, *path))
                continue;
            Digest state = state_of(*path, texts, trace);
            ok = digest_is_set(state);
            put_str(citations, *path);
            put_digest(citations, state);
        }
    }
    arena_free(arena);
    return ok;
}

bool citations_hold(Bytes citations, Texts texts, const Trace *trace) {
    for (Reader reader = {.rest = citations}; reader.rest.len;) {
        const char *path = get_str(&reader);
        Digest state = get_digest(&reader);
        if (reader.failed || !digest_eq(state, state_of(path, texts, trace)))
            return false;
    }
    return true;
}
