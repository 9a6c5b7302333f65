#include "fuzz.h"

#include "os/file.h"

#include <stdio.h>
#include <stdlib.h>

const FuzzTarget *const FUZZ_TARGETS[] = {&FUZZ_PLAN,  &FUZZ_ARGS,   &FUZZ_DEPFILE, &FUZZ_TEXT,
                                          &FUZZ_ARCH,  &FUZZ_FATBIN, &FUZZ_JOURNAL, &FUZZ_GRAPH,
                                          &FUZZ_CACHE, &FUZZ_CODE};

void fuzz_fail(const char *file, int line, const char *property) {
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}

const char *fuzz_take_text(Arena *arena, Bytes *rest) {
    size_t len = strnlen(rest->data, rest->len), taken = len + (len < rest->len);
    const char *text = arena_copy(arena, rest->data, len);
    *rest = (Bytes){rest->data + taken, rest->len - taken};
    return text;
}

bool fuzz_same_strs(Strs a, Strs b) {
    for (size_t i = 0; i < a.len && i < b.len; i++)
        if (!str_eq(a.items[i], b.items[i]))
            return false;
    return a.len == b.len;
}

Bytes fuzz_read(Arena *arena, const char *path) {
    Bytes content;
    REQUIRE(file_read(arena, path, &content, NULL));
    return content;
}

Bytes fuzz_reseal(Arena *arena, Bytes file) {
    Reader reader = {.rest = file};
    const char *format = get_str(&reader);
    unsigned version = (unsigned)get_number(&reader);
    get_digest(&reader);
    return reader.failed ? file : codec_seal(arena, format, version, reader.rest);
}
