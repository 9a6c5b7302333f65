#include "stages/fingerprint.h"

#include <ctype.h>

/* These are numbered through the whole text, so an edit to host code changes them. */
static const char *const COUNTED[] = {"__cuda_local_var_", "__T", "__C"};

static void add_line(Buf *code, Bytes line) {
    for (const char *at = line.data, *end = at + line.len; at < end;) {
        size_t len = 0;
        for (size_t i = 0; *at == '_' && i < COUNT(COUNTED); i++)
            if (str_starts(at, COUNTED[i]))
                len = strlen(COUNTED[i]);
        buf_add(code, at, len ? len : 1);
        for (at += len ? len : 1; len && at < end && isdigit((unsigned char)*at);)
            at++;
    }
}

/* The functions come last. Before them are the types, also those that only host code uses. */
Digest fingerprint_of(Bytes ir, Bytes device_c) {
    Buf code = buf_new(arena_new());
    bool in_functions = false;
    for (Bytes line; bytes_next_line(&device_c, &line);) {
        if (str_starts(line.data, "# "))
            continue;
        in_functions = in_functions || bytes_contain(line, "){");
        if (in_functions || bytes_contain(line, "__restrict"))
            add_line(&code, line);
    }
    Digest fingerprint = digest_of(ir);
    digest_add(&fingerprint, digest_of(buf_bytes(&code)));
    arena_free(code.arena);
    return fingerprint;
}
