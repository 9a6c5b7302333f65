/* When stored messages still fit an edited text, and what a trial's messages mean. */
#include "base/units.h"
#include "engine/bare_text.h"
#include "engine/citations.h"
#include "os/clock.h"
#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

static Messages messages_of(const char *out, const char *err) {
    Messages messages = {0};
    VEC_PUSH(arena, &messages, (Message){0, bytes_of(""), bytes_of("")});
    VEC_PUSH(arena, &messages, (Message){1, bytes_of(out ? out : ""), bytes_of(err ? err : "")});
    return messages;
}

typedef struct {
    const char *name, *path;
    bool is_cited;
    const char *out, *err;
} CiteRow;

static const CiteRow CITES[] = {
    {"a warning cites its file", "a.h", true, .err = "a.h:1: warning"},
    {"standard output cites too", "a.h", true, .out = "a.h(1): remark"},
    {"a file is cited through any folder", "/x/a.h", true, .err = "../y/a.h:1: warning"},
    {"another file is not cited", "b.h", false, .err = "a.h:1: warning"},
    {"any message may cite a name with a space", "a b.h", true, .err = "warning"},
    {"any message may cite a name with a quote", "a\"b.h", true, .err = "warning"},
    {"any message may cite a name with a backslash", "a\\b.h", true, .err = "warning"},
    {"any message may cite a name beyond ASCII", "\xc3\xa9.h", true, .err = "warning"},
    {"an odd folder does not count", "x y/b.h", false, .err = "warning"},
    {"silence cites not even an odd name", "a b.h", .is_cited = false},
};

static void test_cite(void **state) {
    const CiteRow *row = *state;
    assert_int_equal(messages_cite(messages_of(row->out, row->err), row->path), row->is_cited);
}

/* A compile of TEXT has printed `message`. Then comes an edit. */

typedef struct {
    const char *name, *message;
    enum { HOLDS, IS_STALE, IS_REFUSED } expected;
    const char *edited, *removed, *text;
    const char *edited_meanwhile; /* during the first compile */
} EditRow;

#define IN(file, line) "# " #line " \"" file "\"\n"
#define IN_BOTH IN("a.h", 1) "a;\n" IN("k.cu", 2) "k;\n"
#define TEXT IN("made_up.h", 1) "m;\n" IN_BOTH

// clang-format off
static const EditRow EDITS[] = {
    {"nothing has changed", "a.h k.cu", .expected = HOLDS},
    {"a message that cites nothing outlives any edit", "warning", HOLDS, "a.h", .text = ""},
    {"another file is edited", "a.h", HOLDS, .edited = "k.cu"},
    {"another file's lines move", "a.h", HOLDS, .text = IN("a.h", 1) "a;\n" IN("k.cu", 9) "k;\n"},
    {"the cited file is edited", "a.h", IS_STALE, .edited = "a.h"},
    {"the second cited file is edited", "a.h k.cu", IS_STALE, .edited = "k.cu"},
    {"the cited file is removed", "a.h", IS_STALE, .removed = "a.h"},
    {"the cited file is no longer included", "a.h", IS_STALE, .text = IN("k.cu", 2) "k;\n"},
    {"another of its lines is compiled", "a.h", IS_STALE, .text = IN("a.h", 1) "\na;\n"},
    {"one more of its lines is compiled", "a.h", IS_STALE, .text = TEXT IN("a.h", 2) "b;\n"},
    {"a file that only a marker names stays missing", "made_up.h", .expected = HOLDS},
    {"a file that only a marker names moves", "made_up.h", IS_STALE,
     .text = IN("made_up.h", 2) "m;\n" IN_BOTH},
    {"a file that only a marker named appears", "made_up.h", IS_STALE, .edited = "made_up.h"},
    {"the stub is cited", "k.stub.c", .expected = IS_REFUSED},
    {"the cited file is edited during the compile", "a.h", IS_REFUSED, .edited_meanwhile = "a.h"},
    {"another file is edited during the compile", "a.h", HOLDS, .edited_meanwhile = "k.cu"},
};
// clang-format on

static Texts texts_of(const char *content) {
    Text *text = ARENA_NEW(arena, Text);
    *text = text_examine(arena, bytes_of(content));
    Texts texts = {0};
    VEC_PUSH(arena, &texts, text);
    return texts;
}

static Trace begin_compile(void) {
    Site *site = ARENA_NEW(arena, Site);
    *site = (Site){arena, .digests.arena = arena};
    return (Trace){site, arena, .since = clock_file_time()};
}

static bool cite(Buf *citations, const char *message, const char *edited_meanwhile) {
    unlink("made_up.h");
    unit_write("a.h", "a;\n");
    unit_write("k.cu", "#include \"a.h\"\nk;\n");
    Trace trace = begin_compile();
    if (edited_meanwhile)
        unit_write(edited_meanwhile, "edited");
    return citations_make(citations, messages_of(NULL, message), &(Plan){.stub_in_text = ".stub"},
                          texts_of(TEXT), &trace);
}

static void test_edit(void **state) {
    const EditRow *row = *state;
    Buf citations = buf_new(arena);
    assert_int_equal(cite(&citations, row->message, row->edited_meanwhile),
                     row->expected != IS_REFUSED);
    if (row->expected == IS_REFUSED)
        return;
    if (row->edited)
        unit_write(row->edited, "edited");
    if (row->removed)
        assert_int_equal(unlink(row->removed), 0);
    Trace trace = begin_compile();
    assert_int_equal(
        citations_hold(buf_bytes(&citations), texts_of(row->text ? row->text : TEXT), &trace),
        row->expected == HOLDS);
}

TEST(citations_that_are_cut_short_do_not_hold) {
    Buf citations = buf_new(arena);
    assert_true(cite(&citations, "a.h", NULL));
    assert_true(citations.len > 1);
    Trace trace = begin_compile();
    for (size_t len = 1; len < citations.len; len++)
        assert_false(citations_hold((Bytes){citations.data, len}, texts_of(TEXT), &trace));
}

/* A trial of new prototypes in a.h and b.h. */

typedef struct {
    const char *name, *message;
    int status;
    TrialVerdict expected;
} VerdictRow;

static const VerdictRow VERDICTS[] = {
    {"a silent trial is quiet", "", 0, TRIAL_QUIET},
    {"a trial that warns of another file is quiet", "k.cu:1: warning", 0, TRIAL_QUIET},
    {"a trial that warns of a prototype's file is loud", "b.h:1: warning", 0, TRIAL_LOUD},
    {"a trial that fails is loud", "k.cu:1: error", 1, TRIAL_LOUD},
};

static void test_verdict(void **state) {
    const VerdictRow *row = *state;
    BareText bare = {.files = str_split(arena, "a.h b.h", " ")};
    assert_int_equal(bare_text_judge_trial(&bare, row->status, messages_of(NULL, row->message)),
                     row->expected);
}

/* Each lock has a descriptor of its own, as it would in another process. */
TEST(a_trial_waits_for_the_same_one_but_not_for_ever) {
    BareText holder = {.verdict.low = 1}, patient = holder, weary = holder,
             other = {.verdict.low = 2};
    setenv("XDG_RUNTIME_DIR", folder_current(arena), 1);
    clock_freeze(SECOND);
    assert_true(bare_text_lock(&holder) && bare_text_lock(&other));
    assert_false(bare_text_lock(&weary));
    clock_freeze(60 * SECOND);
    assert_false(bare_text_lock(&weary));
    clock_freeze(62 * SECOND);
    assert_true(bare_text_lock(&weary));
    bare_text_unlock(&weary);
    assert_false(bare_text_lock(&patient));
    bare_text_unlock(&holder);
    assert_true(bare_text_lock(&patient) && patient.has_lock);
    bare_text_unlock(&patient);
    bare_text_unlock(&other);
    clock_freeze(0);
}

int main(void) {
    Arena *lists = arena = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ROWS(tests, CITES, test_cite);
    ADD_ROWS(tests, EDITS, test_edit);
    ADD_ROWS(tests, VERDICTS, test_verdict);
    VEC_PUSH(arena, &tests,
             (struct CMUnitTest)cmocka_unit_test(citations_that_are_cut_short_do_not_hold));
    VEC_PUSH(arena, &tests,
             (struct CMUnitTest)cmocka_unit_test(a_trial_waits_for_the_same_one_but_not_for_ever));
    int failed =
        _cmocka_run_group_tests("citations", tests.items, tests.len, unit_setup, unit_teardown);
    arena_free(lists);
    return failed;
}
