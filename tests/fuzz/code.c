/* The readers that leave parts of the code out of a key, or put them back. The input is C++ text,
 * its expanded directives, assembly code, and fatbinary's two files, with zero bytes between. */
#include "fuzz.h"

#include "deps/prototypes.h"
#include "drivers/nvcc/host_text.h"
#include "drivers/nvcc/images.h"
#include "os/file.h"

#define PREAMBLE "# 1 \"first.h\" 1\n# 1 \"<command-line>\" 2\n"
#define FRESH_NAME "a_name_that_no_input_has"

static Bytes after(Arena *arena, const char *start, const char *text) {
    return bytes_of(str_format(arena, "%s%s", start, text));
}

/* A prototype of a new name adds one context, and changes nothing else. */
static void check_prototypes(Arena *arena, const char *code) {
    Bytes text = after(arena, PREAMBLE, code);
    Bytes longer = after(arena, PREAMBLE "void " FRESH_NAME "(int);\n", code);
    const Prototypes *before = prototypes_find(arena, &text, 1, "first.h");
    const Prototypes *now = prototypes_find(arena, &longer, 1, "first.h");
    Contexts known = prototypes_contexts(before), contexts = prototypes_contexts(now);
    REQUIRE(bytes_eq(prototypes_trial_text(before, 0, known), bytes_of(PREAMBLE)));
    REQUIRE(str_starts(prototypes_trial_text(before, 0, (Contexts){0}).data, PREAMBLE));
    REQUIRE(!digest_is_set(contexts_not_among(known, contexts)) || strstr(code, FRESH_NAME));
    if (strstr(code, FRESH_NAME))
        return;
    REQUIRE(digest_eq(prototypes_bare_digest(before), prototypes_bare_digest(now)));
    REQUIRE(contexts.len == known.len + 1);
    REQUIRE(
        str_eq(prototypes_trial_text(now, 0, known).data, PREAMBLE "void " FRESH_NAME "(int);\n"));
}

/* Device code before the text changes nothing. */
static void check_host_text(Arena *arena, const char *code, Bytes expanded) {
    HostInputs inputs = {after(arena, "# 1 \"k.cu\"\n", code), .expanded = expanded};
    HostInputs longer = inputs;
    longer.text = after(arena, "#if 0\n#define DEVICE\n#endif\n", inputs.text.data);
    REQUIRE(digest_eq(host_text_essence(&inputs), host_text_essence(&longer)));
    Bytes directives = host_text_directives(arena, inputs.text);
    REQUIRE(directives.len <= strlen(code));
    REQUIRE(bytes_eq(directives, host_text_directives(arena, longer.text)));
    REQUIRE(file_write("text", inputs.text, NULL) && host_text_name_stub("text", "new.stub.c"));
    REQUIRE(strstr(code, "#include") || bytes_eq(fuzz_read(arena, "text"), inputs.text));
}

static Bytes take_part(Arena *arena, Bytes *rest) {
    return bytes_of(fuzz_take_text(arena, rest));
}

static void run(Arena *arena, Bytes input) {
    const char *code = fuzz_take_text(arena, &input);
    check_prototypes(arena, code);
    check_host_text(arena, code, take_part(arena, &input));

    Unassembled parts = {take_part(arena, &input), .source = "k.compute_90.cudafe1.cpp"};
    parts.empty = take_part(arena, &input);
    parts.full = take_part(arena, &input);
    Bytes full = images_insert(arena, &parts);
    parts.full = parts.empty;
    REQUIRE(!full.data || (bytes_contain(full, ".quad ") && images_insert(arena, &parts).data));
}

const FuzzTarget FUZZ_CODE = {"code", run, NULL};
