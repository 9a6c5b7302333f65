/* The decisions of docs/held.md: where a text can be cut, which cut is taken, and who must leave.
 */
#include "os/clock.h"
#include "preload/library.h"
#include "resume/choice.h"
#include "resume/disguise.h"
#include "resume/stops.h"
#include "unit.h"

/* Enough declarations for a cut to be due after them. */
static const char *bulk(void) {
    Buf buf = buf_new(arena);
    while (buf.len < 17000)
        buf_printf(&buf, "extern int variable_%zu;\n", buf.len);
    return buf.data;
}

/* "@" stands for that bulk. */
static Bytes text_of(const char *pattern) {
    return bytes_of(str_replace(arena, pattern, "@", bulk()));
}

static size_t cuts_in_common(Cuts a, Cuts b) {
    size_t count = 0;
    while (count < a.list.len && count < b.list.len &&
           digest_eq(a.list.items[count].digest, b.list.items[count].digest))
        count++;
    return count;
}

TEST(sources_that_reach_a_header_by_different_ways_begin_alike) {
    Cuts a = cuts_for_front_end(
        arena,
        text_of("# 0 \"a.cu\"\n# 1 \"a.cuh\" 1\n\n# 1 \"common.h\" 1\n@@# 2 \"a.cu\" 2\n@@"));
    Cuts b = cuts_for_front_end(
        arena, text_of("# 0 \"b.cu\"\n\n\n# 1 \"common.h\" 1\n@@# 9 \"b.cu\" 2\n@@"));
    assert_int_equal(a.list.len, 4);
    assert_int_equal(cuts_in_common(a, b), 2);
    assert_int_equal(a.in_headers, 2);
    assert_true(str_starts(a.body.data, "# 1 \"common.h\" 1\nextern"));
}

TEST(a_line_number_or_a_system_flag_is_part_of_a_beginning) {
    const char *markers[] = {"# 1 \"h\"\n", "# 2 \"h\"\n", "# 1 \"h\" 3\n", "# 1 \"h\"\n\n"};
    Cuts cuts[COUNT(markers)];
    for (size_t i = 0; i < COUNT(markers); i++) {
        cuts[i] =
            cuts_for_front_end(arena, text_of(str_format(arena, "# 0 \"a\"\n%s@", markers[i])));
        assert_int_equal(cuts_in_common(cuts[0], cuts[i]), i == 0);
    }
}

TEST(a_raw_string_keeps_what_looks_like_markers) {
    const char *raw = "R\"(\n# 1 \"x\"\n\n# 2 \"y\"\n)\";\n";
    Cuts cuts = cuts_for_front_end(arena, text_of(str_format(arena, "# 0 \"a\"\n%s@", raw)));
    assert_true(str_starts(cuts.body.data, raw));
}

TEST(a_text_without_a_first_marker_has_no_cuts) {
    assert_int_equal(cuts_for_front_end(arena, text_of("@@")).list.len, 0);
    assert_int_equal(cuts_for_header(arena, text_of("@# 1 \"h\"\n@")).list.len, 0);
    assert_int_equal(cuts_for_header(arena, bytes_of("")).list.len, 0);
}

TEST(the_opening_of_host_code_does_not_name_the_source) {
    const char *text =
        "# 1 \"$\"\n# 1 \"<built-in>\"\nint i;\n# 1 \"$\"\n# 1 \"h\"\n@# 2 \"$\"\n@# 3 \"h\"\n";
    Bytes longer = text_of(str_replace(arena, text, "$", "longer_name.cu"));
    Cuts a = cuts_for_header(arena, longer),
         b = cuts_for_header(arena, text_of(str_replace(arena, text, "$", "b.cu")));
    assert_int_equal(a.list.len, 2);
    assert_int_equal(cuts_in_common(a, b), 1);
    assert_true(str_starts(longer.data + a.list.items[0].rest, "# 2 \"longer_name.cu\""));
}

TEST(a_header_ends_only_where_gcc_can_store_its_state) {
    static const struct {
        const char *code;
        size_t cuts;
    } ROWS[] = {
        {"", 1},
        {"namespace n {\n", 0},
        {"namespace n { char c = '}'; }\n", 1},
        {"template <class T>\n", 0},
        {"#if 0\n{\n#pragma weak f\n#endif\n", 1},
        {"#if 0\n", 0},
        {"#ifdef X\n", 0},
        {"#pragma GCC visibility push(default)\n", 0},
        {"#pragma GCC visibility push(default)\n#pragma GCC visibility pop\n", 1},
        {"#pragma pack(1)\n", 0},
        {"#pragma pack(push, 1)\n", 0},
        {"#pragma pack(push, 1)\n#pragma pack(2)\n#pragma pack(pop)\n", 1},
        {"#pragma GCC optimize(\"O0\")\n", 0},
        {"#pragma GCC push_options\n#pragma GCC target(\"avx\")\n#pragma GCC pop_options\n", 1},
        {"#pragma GCC diagnostic ignored \"-Wall\"\n", 1},
        {"#pragma GCC diagnostic warning \"-Wshadow\"\n", 0},
        {"#pragma omp declare target\n", 0},
        {"static A a __attribute((init_priority(200)));\n", 0},
        {"[[gnu::constructor(101)]] void f();\n", 0},
        {"void constructor(register int i);\n", 1},
        {"register long r asm(\"r15\");\n", 0},
        {"#pragma weak f\n", 0}};
    for (size_t i = 0; i < COUNT(ROWS); i++) {
        const char *text = str_format(arena, "# 1 \"a\"\n@%s# 1 \"h\"\nint i;\n", ROWS[i].code);
        if (cuts_for_header(arena, text_of(text)).list.len != ROWS[i].cuts)
            fail_msg("after %s", ROWS[i].code);
    }
}

/* The choice, in a text of 100 cuts that are 100 kB apart, of which 90 are in its headers. */

#define OTHER(count)                                                                               \
    { .shared = (count), .nanoseconds = 2 * SECOND }
#define OWN(count)                                                                                 \
    { .shared = (count), .is_own = true, .nanoseconds = 2 * SECOND }
#define PRINTED(own)                                                                               \
    { .shared = 50, .is_own = (own), .has_printed = true, .nanoseconds = SECOND }
#define FAILED(own)                                                                                \
    { .shared = 50, .is_own = (own), .has_failed = true, .nanoseconds = 2 * SECOND }

static const struct Row {
    const char *name;
    Sighting sightings[4];
    size_t ready, more_witnesses, beginning; /* `beginning` and `is_own` are the choice */
    bool lacks_room, is_forced, is_own;
} CHOICES[] = {
    {"a lone source runs afresh", .beginning = 0},
    {"a second source stops just short of what is shared", {OTHER(80)}, .beginning = 78},
    {"a source that is still compiling counts", {{.shared = 80}}, .beginning = 78},
    {"a run of the same source that was stopped does not",
     {{.shared = 99, .is_own = true}},
     .beginning = 0},
    {"an edit stops above where it fell", {OWN(95)}, .beginning = 93, .is_own = true},
    {"the beginning that more share wins", {OTHER(90), OTHER(60), OTHER(60)}, .beginning = 59},
    {"a little more than is ready is not worth parsing", {OWN(95)}, .ready = 78, .beginning = 78},
    {"much more is", {OTHER(80)}, .ready = 30, .beginning = 78},
    {"a quick tool is left alone", {{.shared = 80, .nanoseconds = SECOND / 10}}, .beginning = 0},
    {"a header waits for its second witness", {OTHER(80)}, .more_witnesses = 1},
    {"and is made then", {OTHER(80), OWN(80)}, .more_witnesses = 1, .beginning = 78},
    {"without memory nothing new is held", {OTHER(80)}, .lacks_room = true},
    {"but what is ready serves", {OTHER(80)}, .ready = 30, .lacks_room = true, .beginning = 30},
    {"a source that failed last time is not tried", {FAILED(true), OTHER(80)}, .ready = 30},
    {"nor after a run that did not try", {OWN(50), FAILED(true)}, .ready = 49},
    {"one other failure is no pattern", {FAILED(false)}, .ready = 49, .beginning = 49},
    {"two are", {FAILED(false), FAILED(false), OTHER(50)}, .ready = 49},
    {"unless this source went well",
     {FAILED(false), FAILED(false), {50, true, .was_resumed = true, .nanoseconds = SECOND}},
     .ready = 49,
     .beginning = 49},
    {"a source that printed is not tried", {PRINTED(true), OWN(50)}, .ready = 49},
    {"until it is silent again",
     {OWN(50), PRINTED(true), PRINTED(true)},
     .ready = 49,
     .beginning = 49},
    {"nor is any, where most print", {PRINTED(false), PRINTED(false), OTHER(50)}, .ready = 49},
    {"forcing stops at the end of the headers", .is_forced = true, .beginning = 90},
};

static void check_choice(void **state) {
    const struct Row *row = *state;
    Cuts cuts = {.body.len = 10000000, .in_headers = 90};
    for (size_t i = 1; i <= 100; i++)
        VEC_PUSH(arena, &cuts.list, (Cut){.size = i * 100000});
    ChoiceFacts facts = {&cuts, .ready = row->ready, .witnesses = 1 + row->more_witnesses,
                         .may_prepare = !row->lacks_room, .is_forced = row->is_forced};
    for (const Sighting *sighting = row->sightings; sighting->shared; sighting++)
        VEC_PUSH(arena, &facts.sightings, *sighting);
    Choice choice = choice_make(&facts);
    assert_int_equal(choice.beginning, row->beginning);
    assert_int_equal(choice.is_own, row->is_own);
    assert_int_equal(!choice.obstacle, row->beginning > 0);
}

/* Where a preprocessor stops. */

#define INCLUDES "// a.cu\n#include <first>\n#include <second>\n"
#define SOURCE INCLUDES "int i;\n"

static Stops stops_in(const char *source) {
    return stops_find(arena, bytes_of(source),
                      text_of("# 0 \"a.cu\"\n# 0 \"<command-line>\"\n"
                              "# 1 \"predef\" 1\n# 0 \"<command-line>\" 2\n"
                              "# 1 \"forced\" 1\n@# 1 \"inner\" 1\n# 9 \"forced\" 2\n"
                              "# 0 \"<command-line>\" 2\n# 1 \"a.cu\"\n"
                              "# 1 \"first\" 1\n@# 3 \"a.cu\" 2\n"
                              "# 1 \"second\" 1\n@@# 1 \"last\" 1\n# 9 \"second\" 2\n"
                              "# 1 \"inner\" 1\n# 10 \"second\" 2\n"
                              "# 4 \"a.cu\" 2\nint i;\n"));
}

TEST(a_preprocessor_can_stop_at_the_last_new_header_of_each_include) {
    Stops stops = stops_in(SOURCE);
    assert_int_equal(stops.len, 3);
    assert_string_equal(stops.items[0].header, "inner");
    assert_int_equal(stops.items[0].size, 0);
    assert_in_range(stops.items[0].permille, 240, 260);
    assert_string_equal(stops.items[2].header, "last");
    assert_int_equal(stops.items[2].size, strlen(INCLUDES));
}

TEST(a_preprocessor_stops_only_after_a_whole_line) {
    assert_int_equal(stops_in("//\n#include <first>\n#include <second>").len, 2);
    assert_int_equal(stops_in("//\n#include <first>\n#include <second> \\ \r\n\n").len, 2);
    assert_int_equal(stops_in("//\n#include <first>\n#include <second> ?\?/\n\n").len, 2);
}

TEST(a_source_ends_continued_where_gcc_would_warn) {
    assert_true(stops_ends_continued(bytes_of("a \\\n")));
    assert_true(stops_ends_continued(bytes_of("a \\\r\n b")));
    assert_false(stops_ends_continued(bytes_of("a \\\r\n b\r\n")));
    assert_false(stops_ends_continued(bytes_of("a\nb")));
}

/* The header at which a new holder would stop, after one run of SOURCE. */
static const char *stop_for(const char *source, Sighting last, ChoiceFacts facts) {
    Cuts cuts = {.list.len = 2};
    last.shared = str_eq(source, SOURCE) ? 2 : 1;
    last.notes = stops_encode(arena, stops_in(SOURCE));
    facts.cuts = &cuts;
    VEC_PUSH(arena, &facts.sightings, last);
    const char *header = stops_choose(arena, &facts, bytes_of(source)).header;
    return header ? header : "none";
}

TEST(only_an_edit_to_a_slow_source_gives_it_its_own_preprocessor) {
    const Sighting own = OWN(0), other = OTHER(0), quick = {.is_own = true, .nanoseconds = 1000};
    const ChoiceFacts nothing = {.may_prepare = true}, shared = {.may_prepare = true, .ready = 1};
    const ChoiceFacts whole = {.may_prepare = true, .ready = strlen(INCLUDES) + 1};
    const char *edited = INCLUDES "int j;\n";
    assert_string_equal(stop_for(edited, other, nothing), "inner");
    assert_string_equal(stop_for(edited, other, shared), "none");
    assert_string_equal(stop_for(SOURCE, own, shared), "none");
    assert_string_equal(stop_for(edited, own, shared), "last");
    assert_string_equal(stop_for(edited, own, whole), "none");
    assert_string_equal(stop_for(edited, quick, nothing), "inner");
    assert_string_equal(stop_for("// b" SOURCE, own, shared), "none");
    assert_string_equal(stop_for(edited, own, (ChoiceFacts){0}), "none");
}

/* Disguises. */

static Disguise disguise_of(const char *source, const char *folder, bool hides_source) {
    const char *words =
        str_format(arena, "/tool --name %s -o %s/out %s/in", source, folder, folder);
    ResumeOrder order = {.command.argv = str_split(arena, words, " "),
                         .resumable = {RESUME_HELD, str_format(arena, "%s/in", folder),
                                       .source_options = "--name", .variables = ""}};
    return disguise_make(arena, &order, bytes_of(str_format(arena, "# 0 \"%s\"\n", source)),
                         hides_source);
}

TEST(a_shared_holder_sees_nothing_of_a_source) {
    Disguise a = disguise_of("../a.cu", "/job/1", true),
             b = disguise_of("../src/b.cu", "/job/22", true);
    assert_true(a.fits && b.fits && digest_eq(a.digest, b.digest));
    assert_list(b.values, "src/b.cu|job/22/out|src/b.cu");
    assert_true(str_starts(a.argv.items[2], "../" HOLD_MAGIC "0"));
    assert_true(disguise_shows(a.first_line));
    assert_false(digest_eq(a.digest, disguise_of("/a.cu", "/job/1", true).digest));
}

TEST(a_source_that_cannot_be_hidden_can_have_its_own_holder) {
    const char *names[] = {"src/../a.cu", "src//a.cu", "\303\251.cu", "a\\\\b.cu"};
    for (size_t i = 0; i < COUNT(names); i++) {
        Disguise own = disguise_of(names[i], "/job/1", false);
        assert_false(disguise_of(names[i], "/job/1", true).fits);
        assert_true(own.fits &&
                    digest_eq(own.digest, disguise_of(names[i], "/job/2", false).digest));
        assert_false(digest_eq(own.digest, disguise_of("b.cu", "/job/1", false).digest));
    }
}

static const char *dismissals(uint64_t free, uint64_t limit) {
    Holder items[] = {{.label = "a", .memory = 1},
                      {.label = "b", .memory = 4},
                      {.memory = 9},
                      {.label = "c", .memory = 2}};
    bool dismissed[COUNT(items)];
    uint64_t room =
        resume_choose_dismissals((Holders){items, COUNT(items), 0}, free, limit, dismissed);
    return str_format(arena, "%d%d%d%d %d", dismissed[0], dismissed[1], dismissed[2], dismissed[3],
                      (int)room);
}

TEST(the_least_recently_used_holders_leave_first) {
    assert_string_equal(dismissals(8, 20), "0000 1");
    assert_string_equal(dismissals(6, 20), "1000 0");
    assert_string_equal(dismissals(5, 20), "0100 2");
    assert_string_equal(dismissals(100, 12), "1000 0");
    assert_string_equal(dismissals(0, 20), "1101 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(sources_that_reach_a_header_by_different_ways_begin_alike),
        ENTRY(a_line_number_or_a_system_flag_is_part_of_a_beginning),
        ENTRY(a_raw_string_keeps_what_looks_like_markers),
        ENTRY(a_text_without_a_first_marker_has_no_cuts),
        ENTRY(the_opening_of_host_code_does_not_name_the_source),
        ENTRY(a_header_ends_only_where_gcc_can_store_its_state),
        ENTRY(a_preprocessor_can_stop_at_the_last_new_header_of_each_include),
        ENTRY(a_source_ends_continued_where_gcc_would_warn),
        ENTRY(a_preprocessor_stops_only_after_a_whole_line),
        ENTRY(only_an_edit_to_a_slow_source_gives_it_its_own_preprocessor),
        ENTRY(a_shared_holder_sees_nothing_of_a_source),
        ENTRY(a_source_that_cannot_be_hidden_can_have_its_own_holder),
        ENTRY(the_least_recently_used_holders_leave_first)};
    struct CMUnitTest all[COUNT(tests) + COUNT(CHOICES)];
    memcpy(all, tests, sizeof tests);
    for (size_t i = 0; i < COUNT(CHOICES); i++)
        all[COUNT(tests) + i] = (struct CMUnitTest){CHOICES[i].name, check_choice, unit_setup,
                                                    unit_teardown, (void *)&CHOICES[i]};
    return cmocka_run_group_tests(all, NULL, NULL);
}
