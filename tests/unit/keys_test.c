/* What changes each key of the cache, and what must not. */
#include "plan/keys.h"
#include "unit.h"

/* Everything that a key is made of. A row names only what differs from the usual compile. A list is
 * a string of words, and a digest is that of its string. */
typedef struct {
    const char *command, *language, *source, *output, *name, *code, *macros;
    const char *content, *headers, *bytes;
    const char *plan_options, *tools, *direct_reads, *sizes, *folder, *exact, *loose;
    const char *version, *options, *environment, *files, *dates, *fingerprint;
    const char *bare, *shared_options, *contexts, *essence, *locale;
    bool has_essence, needs_essence;
    bool holds_folder, links, has_no_text, needs_lines, is_renumbered;
} Compile;

enum {
    HISTORY = 1 << 0,
    SEED = 1 << 1,
    COMMAND = 1 << 2,
    MANIFEST = 1 << 3,
    WHOLE = 1 << 4,
    RESULT_EXACT = 1 << 5,
    RESULT_LOOSE = 1 << 6,
    CONTEXT = 1 << 7,
    STAGE_EXACT = 1 << 8,
    STAGE_LOOSE = 1 << 9,
    PROBE = 1 << 10,
    BARE = 1 << 11,
    VERDICT = 1 << 12,
    ESSENCE = 1 << 13,
    RUNG_1 = COMMAND | MANIFEST | WHOLE,
    RESULT = RESULT_EXACT | RESULT_LOOSE,
    STAGE = STAGE_EXACT | STAGE_LOOSE,
    RUNGS_3_AND_4 = CONTEXT | STAGE | PROBE
};

static const char *const KEY_NAMES[] = {"history",     "seed",         "command",      "manifest",
                                        "whole",       "exact result", "loose result", "context",
                                        "exact stage", "loose stage",  "probe",        "bare text",
                                        "verdict",     "essence"};

typedef struct {
    Digest items[COUNT(KEY_NAMES)];
} AllKeys;

static Digest digest(const char *text) {
    return digest_of(bytes_of(text ? text : "usual"));
}

static Strs words(const char *text) {
    return str_split(arena, text ? text : "a b", " ");
}

static Plan plan_of(const Compile *compile) {
    return (Plan){.options = digest(compile->plan_options),
                  .holds_folder = compile->holds_folder,
                  .shared_options = digest(compile->shared_options)};
}

static ResultInputs result_inputs(const Compile *compile) {
    ResultInputs inputs = {.tools = digest(compile->tools),
                           .direct_reads = digest(compile->direct_reads),
                           .sizes = digest(compile->sizes),
                           .language = digest(compile->language),
                           .folder = digest(compile->folder)};
    Strs exact = words(compile->exact), loose = words(compile->loose);
    for (size_t i = 0; i < exact.len; i++) {
        Text *text = ARENA_NEW(arena, Text);
        *text = (Text){.exact = digest(exact.items[i]), .loose = digest(loose.items[i])};
        VEC_PUSH(arena, &inputs.texts, text);
    }
    return inputs;
}

static Keys result_keys(const Compile *compile) {
    Plan plan = plan_of(compile);
    ResultInputs inputs = result_inputs(compile);
    return keys_of_result(&plan, &inputs, !compile->needs_lines);
}

static Digest essence_key(const Compile *compile, const Stage *stage) {
    return keys_of_essence(stage, digest(compile->tools), digest(compile->essence),
                           digest(compile->language));
}

/* The stage reads the first of the compile's texts. */
static Keys stage_keys(const Compile *compile, const Stage *stage, Digest context) {
    Text text = {.exact = digest(words(compile->exact).items[0]),
                 .loose = digest(words(compile->loose).items[0])};
    StageInputs inputs = {.text = compile->has_no_text ? NULL : &text,
                          .locale = digest(compile->locale),
                          .direct_reads = digest(compile->direct_reads)};
    if (compile->has_essence || compile->needs_essence)
        inputs.essence = essence_key(compile, stage);
    Strs files = words(compile->files), dates = words(compile->dates);
    VEC_EACH (file, files)
        VEC_PUSH(arena, &inputs.files, digest(*file));
    VEC_EACH (date, dates)
        VEC_PUSH(arena, &inputs.dates, digest(*date).low);
    return keys_of_stage(stage, context, &inputs, !compile->needs_lines);
}

static AllKeys keys_of(const Compile *compile) {
    Identity identity = {.command = digest(compile->command),
                         .source = compile->source ? compile->source : "k.cu",
                         .code = compile->code ? digest(compile->code) : (Digest){0},
                         .macros = words(compile->macros)};
    ObjectKeys object =
        keys_of_object(&identity, compile->name, compile->output ? compile->output : "k.o");
    Digest command = keys_of_command(&identity, digest(compile->language));
    Strs headers = words(compile->headers);
    Inputs inputs = {0};
    VEC_EACH (header, headers)
        VEC_PUSH(arena, &inputs, (Input){.digest = digest(*header)});
    Bytes output = bytes_of(compile->bytes ? compile->bytes : "ELF");
    Stage stage = {.key_version = compile->version ? compile->version : "1",
                   .options = words(compile->options),
                   .environment = compile->environment,
                   .holds_folder = compile->holds_folder,
                   .needs_essence = compile->needs_essence,
                   .links = compile->links};
    Plan plan = plan_of(compile);
    ResultInputs whole = result_inputs(compile);
    Digest context = keys_of_context(&stage, digest(compile->tools), digest(compile->folder));
    Keys result = result_keys(compile), staged = stage_keys(compile, &stage, context);
    return (AllKeys){{object.history,
                      {object.seed, 0},
                      command,
                      keys_of_manifest(command, digest(compile->content)),
                      keys_of_whole_result(command, inputs, output),
                      result.exact,
                      result.loose,
                      context,
                      staged.exact,
                      staged.loose,
                      keys_of_probe(context, digest(compile->fingerprint), compile->is_renumbered),
                      keys_of_bare_text(&plan, &whole, digest(compile->bare)),
                      keys_of_verdict(&plan, &whole, digest(compile->contexts)),
                      essence_key(compile, &stage)}};
}

typedef struct {
    const char *name;
    unsigned changes; /* and every other key must stay */
    Compile before, after;
} ChangeRow;

static const ChangeRow CHANGES[] = {
    {"the same compile has the same keys", .changes = 0},
    {"another command keeps the object's history and seed", RUNG_1, .after.command = "-G"},
    {"the language of messages counts for whole results", RUNG_1 | RESULT | BARE | ESSENCE,
     .after.language = "de"},
    {"the source's content picks the manifest", MANIFEST, .after.content = "edited"},
    {"a whole result depends on its first input", WHOLE, .after.headers = "x b"},
    {"a whole result depends on its last input", WHOLE, .after.headers = "a x"},
    {"a whole result depends on its own bytes", WHOLE, .after.bytes = "other"},

    {"another source is another object", HISTORY | SEED, .after.source = "other.cu"},
    {"another output is another object", HISTORY | SEED, .after.output = "other.o"},
    {"another name is another object", HISTORY | SEED, {.name = "a"}, {.name = "b"}},
    {"a named object may move", 0, {.name = "a"}, {.name = "a", .output = "other.o"}},
    {"a named object keeps its seed for another source",
     HISTORY,
     {.name = "a"},
     {.name = "a", .source = "other.cu"}},
    {"code changes an unnamed object's seed, not its history", SEED, {.code = "a"}, {.code = "b"}},
    {"macros change an unnamed object's seed", SEED, {.code = "a"}, {.code = "a", .macros = "a x"}},
    {"macros do not count for an object that is not linked by its id", 0, .after.macros = "a x"},
    {"a named object keeps its seed through edits",
     0,
     {.name = "a", .code = "a"},
     {.name = "a", .code = "b", .macros = "x"}},

    {"the plan's options change the result, not a stage", RESULT | BARE,
     .after.plan_options = "-O3"},
    {"a new tool changes the result and the stage",
     RESULT | RUNGS_3_AND_4 | BARE | VERDICT | ESSENCE, .after.tools = "new"},
    {"a directly read file changes the result", RESULT | BARE, .after.direct_reads = "new"},
    {"a directly read file changes a link's stage too",
     RESULT | STAGE | BARE,
     {.links = true},
     {.links = true, .direct_reads = "new"}},
    {"the sizes that line information holds change the result", RESULT | BARE,
     .after.sizes = "new"},
    {"another folder shares every key", 0, .after.folder = "/other"},
    {"another folder counts where the output holds it",
     RESULT | RUNGS_3_AND_4 | BARE,
     {.holds_folder = true},
     {.holds_folder = true, .folder = "/other"}},
    {"moved lines change only the exact keys", RESULT_EXACT | STAGE_EXACT, .after.exact = "x b"},
    {"edited code changes the loose keys too", RESULT | STAGE,
     .after = {.exact = "x b", .loose = "x b"}},
    {"an edit for one architecture leaves another's stage", RESULT,
     .after = {.exact = "a x", .loose = "a x"}},
    {"the order of the texts counts", RESULT | STAGE, .after = {.exact = "b a", .loose = "b a"}},
    {"the exact keys are the same whether or not lines matter", RESULT_LOOSE | STAGE_LOOSE,
     .after.needs_lines = true},

    {"a stage's version disowns its entries",
     RUNGS_3_AND_4 | ESSENCE,
     {.version = "1"},
     {.version = "2"}},
    {"a stage depends on its options", RUNGS_3_AND_4, .after.options = "a x"},
    {"the order of a stage's options counts", RUNGS_3_AND_4, .after.options = "b a"},
    {"the borders between a stage's options count", RUNGS_3_AND_4, .after.options = "ab"},
    {"a stage depends on its variables", RUNGS_3_AND_4 | ESSENCE, .after.environment = "nvvm70"},
    {"a stage depends on its other inputs", STAGE, .after.files = "a x"},
    {"a stage depends on the dates that it records", STAGE, .after.dates = "a x"},
    {"a stage without text has only an exact key",
     STAGE_EXACT,
     {.has_no_text = true},
     {.has_no_text = true, .files = "a x"}},
    {"a probe's key depends on its fingerprint", PROBE, .after.fingerprint = "new"},
    {"a probe of renumbered text has a key of its own", PROBE, .after.is_renumbered = true},

    {"the bare text has a key of its own", BARE, .after.bare = "edited"},
    {"a verdict depends on the prototypes", VERDICT, .after.contexts = "new"},
    {"a verdict depends on the options that sources share", VERDICT, .after.shared_options = "-w"},

    {"an essence takes the place of the loose key", STAGE_LOOSE, .after.has_essence = true},
    {"another essence changes only the loose key",
     STAGE_LOOSE | ESSENCE,
     {.has_essence = true},
     {.has_essence = true, .essence = "new"}},
    {"other inputs with the same essence change only the exact key",
     STAGE_EXACT,
     {.has_essence = true},
     {.has_essence = true, .files = "a x"}},
    {"a stage that needs its essence has both keys from it",
     STAGE | ESSENCE,
     {.needs_essence = true},
     {.needs_essence = true, .essence = "new"}},
    {"the locale counts for the messages of a stage that needs its essence",
     STAGE_EXACT,
     {.needs_essence = true},
     {.needs_essence = true, .locale = "C"}},
    {"a stage that needs its essence ignores its options and inputs",
     CONTEXT | PROBE,
     {.needs_essence = true},
     {.needs_essence = true, .options = "x", .files = "x", .dates = "x"}},
};

static void test_change(void **state) {
    const ChangeRow *row = *state;
    AllKeys before = keys_of(&row->before), after = keys_of(&row->after);
    Strs changed = {0}, expected = {0};
    for (size_t i = 0; i < COUNT(KEY_NAMES); i++) {
        if (!digest_eq(before.items[i], after.items[i]))
            VEC_PUSH(arena, &changed, KEY_NAMES[i]);
        if (row->changes & 1U << i)
            VEC_PUSH(arena, &expected, KEY_NAMES[i]);
    }
    assert_list(changed, strs_join(arena, expected, "|"));
}

/* In the usual compile the loose and the exact digest of each text are equal. */
TEST(no_two_kinds_of_entry_share_a_key) {
    AllKeys keys = keys_of(&(Compile){0});
    for (size_t i = 0; i < COUNT(KEY_NAMES); i++) {
        assert_true(digest_is_set(keys.items[i]));
        for (size_t j = 0; j < i; j++)
            assert_false(digest_eq(keys.items[i], keys.items[j]));
    }
}

TEST(a_stage_cannot_take_the_key_of_a_command) {
    Stage stage = {.key_version = RESULT_VERSION};
    Digest tools = digest("tools"), no_options = {0};
    Digest key = keys_of_command(&(Identity){.command = tools}, no_options);
    digest_add_str(&key, "");
    assert_false(digest_eq(key, keys_of_context(&stage, tools, (Digest){0})));
}

TEST(there_is_no_loose_key_where_lines_matter) {
    Compile compile = {.needs_lines = true};
    assert_false(digest_is_set(result_keys(&compile).loose));
    assert_false(digest_is_set(stage_keys(&compile, &(Stage){0}, digest(NULL)).loose));
}

TEST(a_stage_has_no_key_without_the_essence_that_it_needs) {
    Keys keys =
        keys_of_stage(&(Stage){.needs_essence = true}, digest(NULL), &(StageInputs){0}, true);
    assert_false(digest_is_set(keys.loose) || digest_is_set(keys.exact));
}

TEST(a_seed_is_positive_and_has_eight_hex_digits) {
    for (int i = 0; i < 200; i++) {
        ObjectKeys keys =
            keys_of_object(&(Identity){.source = "k.cu"}, str_format(arena, "%d", i), "k.o");
        assert_in_range(keys.seed, 0x10000000, INT32_MAX);
    }
}

/* An object may hold its seed, so a change here changes the bytes of users' objects. */
TEST(a_seed_is_the_same_in_every_release) {
    assert_int_equal(keys_of_object(&(Identity){.source = "k.cu"}, "app/k.cu", "k.o").seed,
                     0x71f5084a);
}

/* Which of a thing's keys is used. "L" is the loose one and "E" the exact one. A lower-case letter
 * is the same with the seed. */

enum { THE_SEED = 0x12345678 };
static const Digest LOOSE = {1, 0}, EXACT = {2, 0};

static char letter_of(Digest key) {
    Digest known[] = {LOOSE, EXACT, LOOSE, EXACT};
    digest_add_number(&known[2], THE_SEED);
    digest_add_number(&known[3], THE_SEED);
    for (size_t i = 0; i < COUNT(known); i++)
        if (digest_eq(key, known[i]))
            return "LEle"[i];
    return '?';
}

typedef struct {
    const char *name;
    uint32_t seed;
    bool has_loose, printed_lines;
    char chosen;
} ChoiceRow;

static const ChoiceRow CHOICES[] = {
    {"a silent compile is stored under the loose key", 0, true, false, 'L'},
    {"a compile that warned is stored under the exact key", 0, true, true, 'E'},
    {"without a loose key the exact one is used", 0, false, false, 'E'},
    {"an entry that holds the seed has it in its loose key", THE_SEED, true, false, 'l'},
    {"an entry that holds the seed has it in its exact key", THE_SEED, true, true, 'e'},
};

static void test_choice(void **state) {
    const ChoiceRow *row = *state;
    Keys keys = {row->has_loose ? LOOSE : (Digest){0}, EXACT};
    assert_int_equal(letter_of(keys_choose(keys, row->printed_lines, row->seed)), row->chosen);
}

typedef struct {
    const char *name;
    uint32_t seed;
    bool has_loose;
    const char *tried;
} SearchRow;

static const SearchRow SEARCHES[] = {
    {"only the exact key is tried where lines matter", 0, false, "E"},
    {"the loose key is tried before the exact one", 0, true, "LE"},
    {"a key is tried without the seed, then with it", THE_SEED, false, "Ee"},
    {"at most four keys are tried", THE_SEED, true, "LlEe"},
};

static void test_search(void **state) {
    const SearchRow *row = *state;
    Keys keys = {row->has_loose ? LOOSE : (Digest){0}, EXACT};
    Candidates candidates = keys_to_try(keys, row->seed);
    assert_int_equal(candidates.len, strlen(row->tried));
    for (size_t i = 0; i < candidates.len; i++) {
        assert_int_equal(letter_of(candidates.items[i].key), row->tried[i]);
        assert_int_equal(candidates.items[i].holds_seed, row->tried[i] >= 'a');
    }
}

#define ADD(name, function, row)                                                                   \
    VEC_PUSH(arena, &tests, (struct CMUnitTest){name, function, NULL, NULL, (void *)(row)})
#define ADD_TEST(function) ADD(#function, function, NULL)

int main(void) {
    arena = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ROWS(tests, CHANGES, test_change);
    ADD_ROWS(tests, CHOICES, test_choice);
    ADD_ROWS(tests, SEARCHES, test_search);
    ADD_TEST(no_two_kinds_of_entry_share_a_key);
    ADD_TEST(a_stage_cannot_take_the_key_of_a_command);
    ADD_TEST(there_is_no_loose_key_where_lines_matter);
    ADD_TEST(a_stage_has_no_key_without_the_essence_that_it_needs);
    ADD_TEST(a_seed_is_positive_and_has_eight_hex_digits);
    ADD_TEST(a_seed_is_the_same_in_every_release);
    int failed = _cmocka_run_group_tests("keys", tests.items, tests.len, NULL, NULL);
    arena_free(arena);
    return failed;
}
