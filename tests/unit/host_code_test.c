/* The host compile without the images: its text, its key, and how the images get in afterwards. */
#include "drivers/nvcc/host_text.h"
#include "drivers/nvcc/images.h"
#include "os/file.h"
#include "unit.h"

typedef struct {
    const char *name, *text;
    const char *expected; /* NULL for the text itself */
} TextRow;

// clang-format off
static const TextRow STUB_NAMES[] = {
    {"the last include gets the stub's name", "x;\n#include \"a.h\"\ny;\n#include \"old.c\"\n",
     "x;\n#include \"a.h\"\ny;\n#include \"new.c\"\n"},
    {"the markers around the include get it too",
     "x;\n# 1 \"old.c\"\n#define A\n#include \"old.c\"\n# 1 \"old.c\"\n",
     "x;\n# 1 \"new.c\"\n#define A\n#include \"new.c\"\n# 1 \"new.c\"\n"},
    {"the user's code keeps the old name", "x;\nf(\"old.c\");\n#include \"old.c\"\n",
     "x;\nf(\"old.c\");\n#include \"new.c\"\n"},
    {"a longer name stays", "x;\n# 1 \"bold.c\"\n#include \"old.c\"\n",
     "x;\n# 1 \"bold.c\"\n#include \"new.c\"\n"},
    {"a text of only directives gets the name", "#define A\n#include \"old.c\"\n",
     "#define A\n#include \"new.c\"\n"},
    {"the right name stays", .text = "x;\n#include \"new.c\"\n"},
    {"a text without an include stays", .text = "f(\"old.c\");\n"},
    {"an include without its closing quote stays", .text = "x;\n#include \"old.c"},
    {"an empty text stays", .text = ""},
};

static const TextRow DIRECTIVES[] = {
    {"macros and includes are directives", .text = "#define A\n \t# undef A\n#include \"a\"\n"},
    {"code is no directive", "int x; # y\n", ""},
    {"a marker is no directive", "# 1 \"k.cu\"\n", ""},
    {"a pragma is no directive", "#pragma once\n", ""},
    {"a raw string holds no directive", "s = R\"(\n#define A\n)\";\n#define B\n", "#define B\n"},
    {"a directive may be continued", "#define A \\\n 1\nx;\n", "#define A \\\n 1\n"},
    {"continued code is no directive", "x \\\n#define A\n", ""},
    {"device code holds no directive", "#if 0\n#define A\n#endif\n#define B\n", "#define B\n"},
    {"device code may nest conditionals",
     "#if 0\n#ifdef A\n#else\n#endif\n#define A\n#endif\n#define B\n", "#define B\n"},
    {"a raw string does not end device code", "#if 0\nR\"(\n#endif\n)\"\n#define A\n#endif\n", ""},
    {"an #else of device code stays, without its #if", "#if 0\n#else\n#define A\n#endif\n",
     "#else\n#define A\n#endif\n"},
    {"another conditional stays", .text = "#if 0 || A\n#define B\n#endif\n"},
    {"device code may lack its end", "#if 0\n#define A\n", ""},
    {"a last directive may lack its newline", .text = "#"},
};
// clang-format on

static void test_stub_name(void **state) {
    const TextRow *row = *state;
    Bytes named;
    assert_true(file_write("text", bytes_of(row->text), NULL));
    assert_true(host_text_name_stub("text", "new.c"));
    assert_true(file_read(arena, "text", &named, NULL));
    assert_string_equal(named.data, row->expected ? row->expected : row->text);
}

TEST(a_missing_text_cannot_name_its_stub) {
    assert_false(host_text_name_stub("missing", "new.c"));
}

static void test_directives(void **state) {
    const TextRow *row = *state;
    assert_string_equal(host_text_directives(arena, bytes_of(row->text)).data,
                        row->expected ? row->expected : row->text);
}

/* The essence. Each field is given for two compiles, or once for both. */

typedef struct {
    const char *name;
    bool is_same;
    const char *text[2], *expanded[2], *options[2];
} EssenceRow;

#define SAME true
#define OTHER false
#define MOVED(code)                                                                                \
    { "# 1 \"k\"\n" code, "# 2 \"k\"\n" code }
#define ARCHS(code)                                                                                \
    { "#define __CUDA_ARCH__ 800\n" code, "#define __CUDA_ARCH__ 900\n" code }
#define STUBS(code)                                                                                \
    { code "#include \"a.stub.c\"\n", code "#include \"b.stub.c\"\n" }
#define LINE "__builtin_LINE();\n"

// clang-format off
static const EssenceRow ESSENCES[] = {
    {"host code counts", OTHER, .text = {"x;\n", "y;\n"}},
    {"a macro counts", OTHER, .text = {"#define A 1\n", "#define A 2\n"}},
    {"a pragma counts", OTHER, .text = {"#pragma pack(1)\n", "#pragma pack(2)\n"}},
    {"device code does not count", SAME,
     .text = {"#if 0\nx;\n#endif\n", "#if 0\ny;\nz;\n#endif\n"}},
    {"code after device code counts", OTHER,
     .text = {"#if 0\n#endif\nx;\n", "#if 0\n#endif\ny;\n"}},
    {"code after an #else counts", OTHER, .text = {"#if 0\n#else\nx;\n", "#if 0\n#else\ny;\n"}},
    {"#if 0 in a raw string hides nothing", OTHER,
     .text = {"R\"(\n#if 0\nx)\"\n", "R\"(\n#if 0\ny)\"\n"}},
    {"an empty line does not count", SAME, .text = {"x;\n", "\nx;\n\n"}},
    {"an empty line in a raw string counts", OTHER, .text = {"R\"(\n)\"\n", "R\"(\n\n)\"\n"}},
    {"the file of a line counts", OTHER, .text = {"# 1 \"a\"\nx;\n", "# 1 \"b\"\nx;\n"}},
    {"a system header's flag counts", OTHER, .text = {"# 1 \"a\"\nx;\n", "# 1 \"a\" 3\nx;\n"}},
    {"a file without code does not count", SAME,
     .text = {"# 1 \"a\"\nx;\ny;\n", "# 1 \"a\"\nx;\n# 1 \"b\"\n# 2 \"a\"\ny;\n"}},
    {"a marker without a file keeps the last one", SAME,
     .text = {"# 1 \"a\"\nx;\n", "# 1 \"a\"\n# 5\nx;\n"}},

    {"line numbers do not count", SAME, .text = MOVED("x;\n")},
    {"lines count if the code asks for them", OTHER, .text = MOVED(LINE)},
    {"lines do not count if the code asks for its file", SAME,
     .text = MOVED("__builtin_FILE();\n")},
    {"lines count if a macro has __builtin_LINE", OTHER, .text = MOVED("x;\n"),
     .expanded = {"#define A __builtin_LINE()\n"}},
    {"a continued marker is survived", OTHER,
     .text = {"# 1 \\\n\"a\"\nx;\n", "# 1 \\\n\"a\"\ny;\n"}},
    {"lines count if a macro has __LINE__", OTHER, .text = MOVED("x;\n"),
     .expanded = {"#define A __LINE__\n"}},
    {"lines do not count if a macro has __FILE__", SAME, .text = MOVED("x;\n"),
     .expanded = {"#define A __FILE__\n"}},
    {"lines do not count if only device code asks", SAME, .text = MOVED("x;\n#if 0\n" LINE)},
    {"device code moves the lines that count", OTHER,
     .text = {"#if 0\n#endif\n" LINE, "#if 0\nx;\n#endif\n" LINE}},
    {"a marker and empty lines can give the same line", SAME, .text = {"# 3\n" LINE, "\n\n" LINE}},

    {"the stub's name does not count", SAME, .text = STUBS("")},
    {"the stub's name does not count even if lines do", SAME, .text = STUBS(LINE)},
    {"the stub's presence counts", OTHER, .text = {"#include \"a.stub.c\"\n", ""}},
    {"a stub's name in code counts", OTHER, .text = {"f(\"a.stub.c\");\n", "f(\"b.stub.c\");\n"}},
    {"what the directives add counts", OTHER, .expanded = {"x;\n", "y;\n"}},

    {"the callback's parameter does not count", SAME,
     .expanded = {"f(void **__T1) { g(__T1); }", "f(void **__T23) { g(__T23); }"}},
    {"the parameter's name counts before the callback", OTHER,
     .expanded = {"int __T1; f(void **__T1)", "int __T2; f(void **__T2)"}},
    {"a name that starts like the parameter counts", OTHER,
     .expanded = {"f(void **__T1) { __T10; }", "f(void **__T2) { __T20; }"}},
    {"a name that ends like the parameter counts", OTHER,
     .expanded = {"f(void **__T1) { a__T1; }", "f(void **__T2) { a__T2; }"}},
    {"a use of the parameter counts", OTHER,
     .expanded = {"f(void **__T1) { g(__T1); }", "f(void **__T1) { g(); }"}},
    {"code after the parameter counts", OTHER, .expanded = {"void **__T x", "void **__T y"}},

    {"the architecture does not count", SAME, .expanded = ARCHS(""),
     .options = {"-D__CUDA_ARCH__=800", "-D__CUDA_ARCH__=900"}},
    {"the architecture counts if the code names it", OTHER, .text = {"x = __CUDA_ARCH__;\n"},
     .expanded = ARCHS("")},
    {"the architecture counts if a macro names it", OTHER,
     .expanded = ARCHS("#define A __CUDA_ARCH__\n")},
    {"another option counts", OTHER, .options = {"-O2", "-O3"}},
};
// clang-format on

static Bytes side_of(const char *const pair[2], int side) {
    return bytes_of(pair[side] ? pair[side] : pair[0] ? pair[0] : "");
}

static Digest essence_of(const EssenceRow *row, int side) {
    return host_text_essence(
        &(HostInputs){side_of(row->text, side), side_of(row->expanded, side),
                      str_split(arena, side_of(row->options, side).data, " ")});
}

static void test_essence(void **state) {
    const EssenceRow *row = *state;
    assert_int_equal(digest_eq(essence_of(row, 0), essence_of(row, 1)), row->is_same);
}

/* The images. A row gives only what differs from the usual compile. */

typedef struct {
    const char *name;
    const char *expected; /* NULL if it must be refused */
    const char *assembly, *empty, *full, *source;
} ImagesRow;

#define QUAD(number) "\".quad " #number "\\n\"\n"
#define C_FILE(quads, length) "asm(\n" quads ");\nextern long fatbinData[" #length "];\n"
#define FROM(name) "\t.file\t\"" name "\"\n"
#define USUAL_NAME "k.cudafe1.cpp"
#define OTHER_NAME "k.compute_90.cudafe1.cpp"
#define NO_IMAGES ".quad 1\n"
#define IMAGES ".quad 2\n.quad 3\n"
#define KEEPS(line) FROM(USUAL_NAME) IMAGES line, .assembly = FROM(OTHER_NAME) NO_IMAGES line

// clang-format off
static const ImagesRow INSERTIONS[] = {
    {"the images take the place of the empty ones", FROM(USUAL_NAME) "a:\n" IMAGES "b:\n",
     .assembly = FROM(USUAL_NAME) "a:\n" NO_IMAGES "b:\n"},
    {"assembly code whose file has no name", .assembly = "\t.file\t\"\n" NO_IMAGES},
    {"the file gains an architecture", FROM(OTHER_NAME) IMAGES, .source = OTHER_NAME},
    {"the file gets another architecture", FROM(OTHER_NAME) IMAGES,
     FROM("k.compute_80.cudafe1.cpp") NO_IMAGES, .source = OTHER_NAME},
    {"the constructor is renamed", FROM(USUAL_NAME) IMAGES "_GLOBAL__sub_I_" USUAL_NAME ":\n",
     .assembly = FROM(OTHER_NAME) NO_IMAGES "_GLOBAL__sub_I_" OTHER_NAME ":\n"},
    {"a string is not renamed", KEEPS("\t.string\t\"_GLOBAL__sub_I_" OTHER_NAME "\"\n")},
    {"a part of a string is not renamed", KEEPS("\t.ascii\t\"_GLOBAL__sub_I_" OTHER_NAME "\"\n")},
    {"another symbol is not renamed", KEEPS(OTHER_NAME ":\n")},

    {"assembly code without a file", .assembly = NO_IMAGES},
    {"assembly code of an unknown file", .assembly = FROM("k.cpp") NO_IMAGES},
    {"an unknown source", .source = "k.cpp"},
    {"assembly code without the empty images", .assembly = FROM(USUAL_NAME)},
    {"assembly code with the empty images twice", .assembly = FROM(USUAL_NAME) NO_IMAGES NO_IMAGES},
    {"empty assembly code", .assembly = ""},
    {"C files without images", .empty = C_FILE("", 1), .full = C_FILE("", 1)},
    {"a full file without images", .full = C_FILE("", 2)},
    {"a full file with more code", .full = C_FILE(QUAD(2), 2) "int x;\n"},
    {"a full file with more after the length", .full = C_FILE(QUAD(2), 2 + 1)},
    {"a full file with images in two places", .full = "asm(\n" QUAD(2) ");\n" QUAD(3)
     "extern long fatbinData[2];\n"},
    {"a line of images with another end", .full = C_FILE("\".quad 2345\"\n", 2)},
    {"a line of other data", .full = C_FILE("\".byte 2\\n\"\n", 2)},
    {"a full file that is cut short", .full = "asm(\n\".quad "},
};
// clang-format on

static void test_insertion(void **state) {
    const ImagesRow *row = *state;
    Unassembled parts = {bytes_of(row->assembly ? row->assembly : FROM(USUAL_NAME) NO_IMAGES),
                         bytes_of(row->empty ? row->empty : C_FILE(QUAD(1), 1)),
                         bytes_of(row->full ? row->full : C_FILE(QUAD(2) QUAD(3), 20)),
                         row->source ? row->source : USUAL_NAME};
    Bytes full = images_insert(arena, &parts);
    assert_string_equal(full.data ? full.data : "(none)", row->expected ? row->expected : "(none)");
}

int main(void) {
    Arena *lists = arena = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ROWS(tests, STUB_NAMES, test_stub_name);
    ADD_ROWS(tests, DIRECTIVES, test_directives);
    ADD_ROWS(tests, ESSENCES, test_essence);
    ADD_ROWS(tests, INSERTIONS, test_insertion);
    VEC_PUSH(arena, &tests,
             (struct CMUnitTest)cmocka_unit_test(a_missing_text_cannot_name_its_stub));
    int failed =
        _cmocka_run_group_tests("host code", tests.items, tests.len, unit_setup, unit_teardown);
    arena_free(lists);
    return failed;
}
