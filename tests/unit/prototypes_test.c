/* Which prototypes rung 2 leaves out, what their contexts depend on, and the text of a trial. */
#include "deps/prototypes.h"
#include "unit.h"

#define PREAMBLE "# 1 \"/cuda/first.h\" 1\nint early(int);\n# 1 \"<command-line>\" 2\n"
#define PLAIN "void f_(int);\n"
#define TEN(text) text text text text text text text text text text

/* A '|' separates the texts of one command. Each gets the preamble, unless it starts with '!'. */
static Prototypes *find(const char *code) {
    Strs parts = str_split(arena, code, "|");
    Bytes *texts = ARENA_ARRAY(arena, Bytes, parts.len);
    for (size_t i = 0; i < parts.len; i++) {
        const char *own = str_after(parts.items[i], "!");
        texts[i] = bytes_of(own ? own : str_format(arena, PREAMBLE "%s", parts.items[i]));
    }
    return prototypes_find(arena, texts, parts.len, "first.h");
}

/* What is left out. The statement stands between `before` and `after`. */

typedef struct {
    const char *name, *statement, *before, *after;
} StatementRow;

#define IN_C .before = "extern \"C\" {\n", .after = "}\n"

// clang-format off
static const StatementRow LEFT_OUT[] = {
    {"a plain prototype", .statement = PLAIN},
    {"blanks around it", .statement = " \tvoid f_(int); \t\n"},
    {"several lines", .statement = "void\nf_(int a,\n   int b);\n"},
    {"a line number inside it", "void f_(\n# 30 \"a.h\"\nint);\n", .before = "# 1 \"a.h\"\n"},
    {"two overloads", .statement = PLAIN "void f_(float);\n"},
    {"a longer word does not name it", PLAIN, .after = "int f_x, xf_;\n"},
    {"a name of 200 letters", .statement = "void " TEN(TEN("ab")) "(int);\n"},
    {"in a namespace", PLAIN, "namespace a::b {\n", "}\n"},
    {"in an inline namespace", PLAIN, "inline namespace v {\n", "}\n"},
    {"in a namespace with an attribute", PLAIN, "namespace a __attribute__((x)) {\n", "}\n"},
    {"in an anonymous namespace", PLAIN, "namespace {\n", "}\n"},
    {"after an anonymous namespace", PLAIN, .before = "namespace { int x; }\n"},
    {"after a function's body", PLAIN, .before = "int g() { if (1) { return 1; } }\n"},
    {"after what follows a requires-expression", PLAIN,
     .before = "template <class T> requires requires { 1; }\nvoid g(T);\n"},
    {"after a brace in a string", PLAIN, .before = "auto s = \"{\", r = R\"(\n{)\";\n"},
    {"after a system header", PLAIN, .before = "# 1 \"s.h\" 1 3\n# 2 \"k.cu\" 2\n"},
    {"after #pragma GCC", PLAIN, .before = "#pragma GCC diagnostic push\n"},
    {"after #pragma clang diagnostic", PLAIN, .before = "#pragma clang diagnostic push\n"},
    {"after #pragma nv_diag", PLAIN, .before = "#pragma nv_diag_suppress 1\n"},
    {"after #pragma pack", PLAIN, .before = "#pragma pack(1)\n"},
    {"after what another pragma is about", PLAIN, .before = "#pragma omp declare simd\nint x;\n"},
    {"before text that is not understood", PLAIN, .after = "} ) /*"},

    {"no parameters", .statement = "T f_();\n"},
    {"several words for one type", .statement = "unsigned const long long f_(long double);\n"},
    {"pointers and references", .statement = "T *const *f_(const T &a, int *__restrict__ b);\n"},
    {"arrays", .statement = "int f_(int a[], int b[3]);\n"},
    {"an ellipsis", .statement = "int f_(int, ...);\n"},
    {"extern", .statement = "extern int f_(int);\n"},
    {"noexcept and throw()", .statement = "int f_(int) noexcept;\nint g_(int) throw();\n"},
    {"host and device", .statement = "__attribute__((host)) __attribute__((device)) " PLAIN},
    {"default visibility", .statement = "__attribute__((visibility(\"default\"))) " PLAIN},
    {"hidden visibility", .statement = "void f_(int) __attribute__((visibility(\"hidden\")));\n"},
    {"a type in std", .statement = "void f_(::std::size_t);\n"},
    {"a type in a known namespace", "void f_(n::T);\n", .before = "namespace n {}\n"},
    {"a declared struct", "void f_(struct S *);\n", .before = "struct S;\n"},
    {"a defined class", "void f_(class S *);\n", .before = "class S { int x; };\n"},
    {"a union in a typedef", "void f_(union S *);\n", .before = "typedef union S T;\n"},
    {"an enum of an outer scope", "void f_(enum S);\n", "enum S {};\nnamespace n {\n", "}\n"},
    {"void cannot be a variable's type", .statement = "void f_(a);\n"},
    {"a named parameter is no expression", .statement = "T f_(a, U b);\n"},
    {"an unnamed pointer is no expression", .statement = "T f_(U *);\n"},
    {"const before a type is no expression", .statement = "T f_(const U);\n"},
    {"const after a type is no expression", .statement = "T f_(U const);\n"},
    {"a const pointer is no expression", .statement = "T f_(U *const p);\n"},
    {"a tag is no expression", "T f_(struct S);\n", .before = "struct S;\n"},
    {"a C name with an underscore", .statement = "extern \"C\" void my_copy(int);\n"},
    {"a C name with a capital", "void myCopy(int);\n", IN_C},
    {"a C++ name in lower case", .statement = "void stpcpy(int);\n"},
    {"C++ linkage inside C linkage", "void stpcpy(int);\n", "extern \"C\" { extern \"C++\" {\n",
     "} }\n"},
};

static const StatementRow KEPT[] = {
    {"it is called", PLAIN, .after = "void g() { f_(1); }\n"},
    {"it is named earlier", PLAIN, .before = "struct S { int f_; };\n"},
    {"it is named in a string", PLAIN, .after = "asm(\"call f_\");\n"},
    {"it is named in a pragma", PLAIN, .after = "#pragma weak f_\n"},
    {"it is named in the preamble", .statement = "void early(float);\n"},
    {"it is named in another text", PLAIN, .after = "|int x = f_(1);\n"},
    {"it is named after text that is not understood", PLAIN, .after = ") f_"},
    {"there is no preamble", PLAIN, .before = "!# 1 \"k.cu\"\n"},
    {"the preamble does not end", PLAIN, .before = "!# 1 \"first.h\" 1\n"},
    {"it is inside the preamble", PLAIN, "!# 1 \"first.h\" 1\n", "# 1 \"<command-line>\" 2\n"},
    {"code stands before it on its line", PLAIN, .before = "int x; "},
    {"code follows it on its line", "void f_(int); ", .after = "int x;\n"},
    {"its line does not end", .statement = "void f_(int);"},
    {"it is in a system header", PLAIN, .before = "# 1 \"s.h\" 1 3\n"},
    {"it starts in a system header", "void f_(\n# 2 \"s.h\"\nint);\n", .before = "# 1 \"s.h\" 3\n"},
    {"it ends in another file", .statement = "void f_(\n# 2 \"b.h\"\nint);\n"},
    {"it enters a header", "void f_(\n# 1 \"a.h\" 1\nint);\n", .before = "# 1 \"a.h\"\n"},
    {"it leaves a header", "void f_(\n# 1 \"a.h\" 2\nint);\n", .before = "# 1 \"a.h\"\n"},
    {"it holds a pragma", .statement = "void f_(\n#pragma pack(1)\nint);\n"},
    {"a pragma may be about it", PLAIN, .before = "#pragma nv_exec_check_disable\n"},
    {"another directive precedes it", PLAIN, .before = "#ident \"x\"\n"},
    {"it is a member", PLAIN, "struct S {\nint x;\n", "};\n"},
    {"it is in a function", PLAIN, "void g() {\nint x;\n", "}\n"},
    {"it is in parentheses", PLAIN, "int x = (1;\n", ");\n"},
    {"it is in a raw string", PLAIN, "auto s = R\"(;\n", ")\";\n"},
    {"it is a template", PLAIN, .before = "template <class T>\n"},
    {"it is a template with a requires-expression", PLAIN,
     .before = "template <class T> requires requires { 1; }\n"},
    {"a digraph precedes it", PLAIN, "struct S <%\nint x;\n", "%>;\n"},
    {"a comment precedes it", PLAIN, .before = "/* kept */ int x;\n"},
    {"a stray brace precedes it", PLAIN, .before = "}\n"},
    {"a stray parenthesis precedes it", PLAIN, .before = ") ( ;\n"},
    {"its name is too long", .statement = "void x" TEN(TEN("ab")) "(int);\n"},
    /* Its first 400 tokens are a plain prototype. */
    {"it is too long",
     .statement = "void f_(" TEN(TEN("T*,")) "int)" TEN("noexcept noexcept noexcept "
     "noexcept noexcept noexcept noexcept noexcept noexcept noexcept ") "= delete;\n"},

    {"an empty statement", .statement = ";\n"},
    {"a variable", .statement = "int f_;\n"},
    {"a definition", .statement = "void f_(int) {};\n"},
    {"a deleted function", .statement = "void f_(int) = delete;\n"},
    {"two declarators", .statement = "void f_(int), g_(int);\n"},
    {"a qualified name", "void n::f_(int);\n", .before = "namespace n {}\n"},
    {"an operator", .statement = "T operator()(int);\n"},
    {"static", .statement = "static T(int);\n"},
    {"a typedef", .statement = "typedef f_(int);\n"},
    {"a trailing return type", .statement = "auto f_(int) -> int;\n"},
    {"an auto parameter", .statement = "void f_(auto a);\n"},
    {"a kernel", .statement = "__attribute__((global)) " PLAIN},
    {"another attribute", .statement = "void f_(int) __attribute__((constructor));\n"},
    {"an assembler name", .statement = "void f_(int) asm(\"g\");\n"},
    {"noexcept with a condition", .statement = "void f_(int) noexcept(g());\n"},
    {"a default argument", .statement = "void f_(int a = 1);\n"},
    {"a function pointer", .statement = "void f_(int (*a)(int));\n"},
    {"an array with a named length", .statement = "void f_(int a[N]);\n"},
    {"an array that does not end", .statement = "void f_(int a[);\n"},
    {"a template's instance", .statement = "void f_(V<int> *);\n"},
    {"a member of a class", .statement = "void f_(T::type);\n"},
    {"a built-in type for a name", .statement = "T int(int);\n"},
    {"a tag for a name", .statement = "T struct(int);\n"},
    {"a struct that it declares", .statement = "void f_(struct S *);\n"},
    {"a struct of another namespace", "void f_(struct S *);\n",
     .before = "namespace n { struct S; }\n"},
    {"a struct of an anonymous namespace", "void f_(struct S *);\n",
     .before = "namespace { struct S; }\n"},
    {"a class that was a template's parameter", "void f_(class S *);\n",
     .before = "template <class S> int g;\n"},
    {"a struct that was in parentheses", "void f_(struct S *);\n",
     .before = "static int g(struct S *);\n"},
    {"a struct that was a member", "void f_(struct S *);\n", .before = "struct O { struct S; };\n"},
    {"a variable made from a name", .statement = "T f_(a);\n"},
    {"a void pointer made from a name", .statement = "void *f_(a);\n"},
    {"a variable made from a product", .statement = "T f_(a * b);\n"},
    {"a variable made from an element", .statement = "T f_(a[1]);\n"},
    {"a variable made from a lambda's start", .statement = "T f_(a *[]);\n"},
    {"a variable made from a number", .statement = "int f_(1);\n"},
    {"a variable made with bitand", .statement = "T f_(bitand a);\n"},
    {"a variable made with and", .statement = "T f_(and a);\n"},
    {"a variable made with new", .statement = "T *f_(new T);\n"},
    {"a variable made with sizeof", .statement = "int f_(sizeof a);\n"},
    {"a reserved name", .statement = "void _f(int);\n"},
    {"main", .statement = "int main();\n"},
    {"begin", .statement = "int *begin(T &);\n"},
    {"end", .statement = "int *end(T &);\n"},
    {"get", .statement = "int get(T &);\n"},
    {"a C name in lower case", .statement = "extern \"C\" char *stpcpy(char *, const char *);\n"},
    {"a C name with a digit", "double exp10(double);\n", IN_C},
    {"a C name inside a namespace", "int puts(int);\n", "extern \"C\" { namespace n {\n", "} }\n"},
    {"a C name that gcc knows", "int posix_memalign(int);\n", IN_C},
    {"a C name of OpenMP", "int omp_get_thread_num();\n", IN_C},
    {"an unlocked C function", "int fputs_unlocked(int);\n", IN_C},
    {"a reentrant C function", "int lgamma_r(int);\n", IN_C},
};
// clang-format on

static void check_statement(const StatementRow *row, bool is_left_out) {
    const char *before = row->before ? row->before : "", *after = row->after ? row->after : "\n";
    bool ends_text = !row->after && !str_ends(row->statement, "\n");
    Prototypes *with =
        find(str_format(arena, "%s%s%s", before, row->statement, ends_text ? "" : after));
    Prototypes *without = find(str_format(arena, "%s%s", before, after));
    assert_int_equal(digest_eq(prototypes_bare_digest(with), prototypes_bare_digest(without)),
                     is_left_out);
    assert_int_equal(prototypes_contexts(with).len > 0, is_left_out);
}

static void test_left_out(void **state) {
    check_statement(*state, true);
}

static void test_kept(void **state) {
    check_statement(*state, false);
}

/* Two commands' texts. */

typedef struct {
    const char *name, *first, *second;
    bool is_same;
} PairRow;

static const PairRow BARE_TEXTS[] = {
    {"the bare text has no line numbers", "# 1 \"k\"\nint x;\n", "# 9 \"k\"\n\nint x;\n", true},
    {"the bare text has the code before a prototype", "int x;\n" PLAIN, "int y;\n" PLAIN, false},
    {"the bare text has the code after a prototype", PLAIN "int x;\n", PLAIN "int y;\n", false},
    {"the bare text has the preamble", "!int x;\n" PREAMBLE, "!int y;\n" PREAMBLE, false},
    {"the bare text has every text", "int x;\n|int y;\n", "int z;\n|int y;\n", false},
    {"a prototype is left out of every text", PLAIN "|" PLAIN, "\n|\n", true},
};

static void test_bare_text(void **state) {
    const PairRow *row = *state;
    assert_int_equal(digest_eq(prototypes_bare_digest(find(row->first)),
                               prototypes_bare_digest(find(row->second))),
                     row->is_same);
}

/* Whether the last context of each is the same. */
static const PairRow CONTEXTS[] = {
    {"later code is not in a context", PLAIN "int x;\n", PLAIN "int y;\n", true},
    {"files and lines are not in a context", "# 1 \"a\"\n" PLAIN, "# 7 \"b\" 1\n\n" PLAIN, true},
    {"another prototype is not in a context", PLAIN, "void g_(int);\n" PLAIN, true},
    {"its own tokens are in a context", PLAIN, "void f_(long);\n", false},
    {"earlier code is in a context", "int x;\n" PLAIN, "int y;\n" PLAIN, false},
    {"code before another prototype is in a context", "int x;\nvoid g_();\n" PLAIN,
     "int y;\nvoid g_();\n" PLAIN, false},
    {"the border between words is in a context", "int a b;\n" PLAIN, "int ab;\n" PLAIN, false},
    {"a space between signs is in a context", "x = a++b;\n" PLAIN, "x = a+ +b;\n" PLAIN, false},
    {"a pragma is in a context", "#pragma pack(1)\n" PLAIN, "#pragma pack(2)\n" PLAIN, false},
    {"a system header's flag is in a context", "# 1 \"a\" 3\nint x;\n# 1 \"k\"\n" PLAIN,
     "# 1 \"a\"\nint x;\n# 1 \"k\"\n" PLAIN, false},
    {"a C header's flag is in a context", "# 1 \"a\" 3\n# 1 \"a\" 3 4\nint x;\n# 1 \"k\"\n" PLAIN,
     "# 1 \"a\" 3\nint x;\n# 1 \"k\"\n" PLAIN, false},
    {"the preamble is in a context", PLAIN, "!# 1 \"first.h\" 1\n# 1 \"<command-line>\" 2\n" PLAIN,
     false},
    {"code before the preamble is in a context", "!int x;\n" PREAMBLE PLAIN,
     "!int y;\n" PREAMBLE PLAIN, false},
    {"a marker before the preamble is not in a context", PLAIN, "!# 1 \"k.cu\"\n" PREAMBLE PLAIN,
     true},
    {"an overload is in a context", "int f_(long);\n" PLAIN, "int f_(char);\n" PLAIN, false},
    {"a prototype that earlier code names is in a context", "int g_(long);\nT x = g_(1);\n" PLAIN,
     "int g_(char);\nT x = g_(1);\n" PLAIN, false},
    {"the text that has a prototype is in its context", PLAIN "|\n", "\n|" PLAIN, false},
    {"every text is in a context", "int x;\n" PLAIN "|" PLAIN, "int y;\n" PLAIN "|" PLAIN, false},
};

static Contexts last_context(const char *code) {
    Contexts all = prototypes_contexts(find(code));
    assert_true(all.len > 0);
    return (Contexts){all.items + all.len - 1, 1, 0};
}

static void test_context(void **state) {
    const PairRow *row = *state;
    Digest fresh = contexts_not_among(last_context(row->second), last_context(row->first));
    assert_int_equal(!digest_is_set(fresh), row->is_same);
}

/* The trial of `code`, after a compile of `known`. */

typedef struct {
    const char *name, *known, *code, *trial;
    size_t text;
} TrialRow;

#define SIZE(number, type) "enum { cubuild_size_" #number " = sizeof(" type " ) };\n"

// clang-format off
static const TrialRow TRIALS[] = {
    {"a trial ends with the new prototype", "\n", "int x;\n" PLAIN "int y;\n",
     .trial = PREAMBLE "int x;\n" PLAIN},
    {"a trial ends with the last new prototype", "\n", "int g_();\nint x;\n" PLAIN "int y;\n",
     .trial = PREAMBLE "int g_();\nint x;\n" PLAIN},
    {"a trial stops before a known prototype", "int g_();\n", PLAIN "int g_();\n",
     .trial = PREAMBLE PLAIN},
    {"a trial keeps a known prototype before a new one", "int g_();\n", "int g_();\n" PLAIN,
     .trial = PREAMBLE "int g_();\n" PLAIN},
    {"a trial stops before a prototype that is named", "\n", PLAIN "int g_();\nint x = g_();\n",
     .trial = PREAMBLE PLAIN},
    {"a trial closes its scopes", "\n", "namespace a { extern \"C\" {\n" PLAIN "} }\n",
     .trial = PREAMBLE "namespace a { extern \"C\" {\n" PLAIN "}\n}\n"},
    {"a trial closes no scope twice", "\n", "namespace a {\nint g_();\n}\n" PLAIN,
     .trial = PREAMBLE "namespace a {\nint g_();\n}\n" PLAIN},
    {"a trial needs the size of each type by value", "\n", "R f_(std::A a, B *b, C &c, D d[2]);\n",
     .trial = PREAMBLE "R f_(std::A a, B *b, C &c, D d[2]);\n" SIZE(0, "R") SIZE(1, "std ::A")
              SIZE(2, "D")},
    {"a text without a new prototype is only its preamble", "\n|\n", PLAIN "|int x;\n", PREAMBLE,
     1},
    {"a text without a preamble is tried whole", "\n|\n", PLAIN "|!int x;\n", "int x;\n", 1},
};
// clang-format on

static void test_trial(void **state) {
    const TrialRow *row = *state;
    Contexts known = prototypes_contexts(find(row->known));
    assert_string_equal(prototypes_trial_text(find(row->code), row->text, known).data, row->trial);
}

/* The files of the prototypes that `code` has and `known` had not. */

typedef struct {
    const char *name, *known, *code, *files;
} FilesRow;

#define IN(file) "# 1 \"" file "\"\n"

static const FilesRow NEW_FILES[] = {
    {"a new prototype's file is listed", "\n", IN("a.h") PLAIN IN("k.cu"), "a.h"},
    {"each file is listed once", "\n|\n", IN("b.h") PLAIN IN("a.h") "int g_();\n|" IN("b.h") PLAIN,
     "a.h|b.h"},
    {"a known prototype's file is not listed", PLAIN, IN("a.h") PLAIN IN("b.h") "int g_();\n",
     "b.h"},
    {"a named prototype's file is not listed", "\n", IN("a.h") PLAIN "int x = f_(1);\n", ""},
    {"a file is listed without its escapes", "\n", IN("a\\\"b.h") PLAIN, "a\"b.h"},
};

static void test_new_files(void **state) {
    const FilesRow *row = *state;
    Contexts known = prototypes_contexts(find(row->known));
    assert_list(prototypes_new_files(find(row->code), arena, known), row->files);
}

int main(void) {
    arena = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ROWS(tests, LEFT_OUT, test_left_out);
    ADD_ROWS(tests, KEPT, test_kept);
    ADD_ROWS(tests, BARE_TEXTS, test_bare_text);
    ADD_ROWS(tests, CONTEXTS, test_context);
    ADD_ROWS(tests, TRIALS, test_trial);
    ADD_ROWS(tests, NEW_FILES, test_new_files);
    int failed = _cmocka_run_group_tests("prototypes", tests.items, tests.len, NULL, NULL);
    arena_free(arena);
    return failed;
}
