/* The decisions of docs/cache.md. Each row gives the facts, and what the ladder must make of them.
 */
#include "plan/ladder.h"
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

static void assert_reason(const char *actual, const char *expected) {
    assert_string_equal(actual ? actual : "(none)", expected ? expected : "(none)");
}

static void assert_move(Move actual, Move expected) {
    assert_int_equal(actual.kind, expected.kind);
    assert_int_equal(actual.rung, expected.rung);
    assert_reason(actual.reason, expected.reason);
}

#define DO(move) .expected = {.kind = (move)}
#define REUSE(held) .expected = {MOVE_REUSE, .rung = (held)}
#define RUN_BECAUSE(why) .expected = {MOVE_RUN, .reason = (why)}

/* A whole command. */

static const Plan STAGED = {.kind = PLAN_IN_STAGES}, WHOLE = {.kind = PLAN_WHOLE},
                  AS_GIVEN = {.kind = PLAN_AS_GIVEN, .declined = "--coverage"};
static const Trace TRACED = {0}, UNTRACEABLE = {.untraceable = "__has_include"},
                   UNSEEN_READ = {.untraceable = ".incbin", .unseen_read = ".incbin"},
                   CLOCK = {.uses_clock = true};

typedef struct {
    const char *name;
    Invocation invocation;
    bool no_cache, has_failed;
    Attempt by_content, by_text;
    const Plan *plan;
    const Trace *trace;
    Move expected;
} CommandRow;

#define PREPROCESSED(traced) .by_content = MISSED, .plan = &STAGED, .trace = &(traced)

static const CommandRow COMMANDS[] = {
    {"a command is first looked up by content", DO(MOVE_FIND_BY_CONTENT)},
    {"a hit by content is rung 1", .by_content = FOUND, REUSE(RUNG_CONTENT)},
    {"a miss by content leads to a plan", .by_content = MISSED, DO(MOVE_PLAN)},
    {"without a cache nothing is looked up by content", .no_cache = true, DO(MOVE_PLAN)},
    {"a declined command has no rung 1", .invocation.declined = "--coverage", DO(MOVE_PLAN)},
    {"-arch=native has no rung 1", .invocation.needs_plan = true, DO(MOVE_PLAN)},
    {"a command that cannot be staged runs whole", .by_content = MISSED, .plan = &WHOLE,
     DO(MOVE_RUN)},
    {"a declined command runs as given", .invocation.declined = "--coverage", .plan = &AS_GIVEN,
     DO(MOVE_RUN)},
    {"a staged command is preprocessed first", .by_content = MISSED, .plan = &STAGED,
     DO(MOVE_PREPROCESS)},
    {"preprocessed text is looked up", PREPROCESSED(TRACED), DO(MOVE_FIND_BY_TEXT)},
    {"-arch=native still has rung 2", .invocation.needs_plan = true, .plan = &STAGED,
     .trace = &TRACED, DO(MOVE_FIND_BY_TEXT)},
    {"rung 2 decides where a look-up cannot be known", PREPROCESSED(UNTRACEABLE),
     DO(MOVE_FIND_BY_TEXT)},
    {"rung 2 decides for code that names the clock", PREPROCESSED(CLOCK), DO(MOVE_FIND_BY_TEXT)},
    {"a hit by text is rung 2", PREPROCESSED(TRACED), .by_text = FOUND, REUSE(RUNG_TEXT)},
    {"the same hit for a link is rung 5", .invocation.links = true, PREPROCESSED(TRACED),
     .by_text = FOUND, REUSE(RUNG_DEVICE_CODE)},
    {"a miss by text runs the stages", PREPROCESSED(TRACED), .by_text = MISSED, DO(MOVE_RUN)},
    {"without a cache no text is looked up", .no_cache = true, .plan = &STAGED, .trace = &TRACED,
     DO(MOVE_RUN)},
    {"the text of a failed preprocessor is not looked up", PREPROCESSED(TRACED), .has_failed = true,
     DO(MOVE_RUN)},
    {"text that hides a read is not looked up", PREPROCESSED(UNSEEN_READ), DO(MOVE_RUN)},
};

static void test_command(void **state) {
    const CommandRow *row = *state;
    CommandFacts facts = {.invocation = &row->invocation,
                          .has_cache = !row->no_cache,
                          .by_content = row->by_content,
                          .plan = row->plan,
                          .trace = row->trace,
                          .has_failed = row->has_failed,
                          .by_text = row->by_text};
    assert_move(ladder_for_command(&facts), row->expected);
}

/* After a miss by text: the text without the prototypes that it never names. */

typedef struct {
    const char *name;
    Attempt by_bare_text, last_result;
    TrialVerdict verdict;
    bool has_new_prototypes, needs_lines, has_no_preamble;
    Move expected;
} BareRow;

#define BOTH_FOUND .by_bare_text = FOUND, .last_result = FOUND
#define NEW_PROTOTYPES BOTH_FOUND, .has_new_prototypes = true

static const BareRow BARE_TEXTS[] = {
    {"a miss by text leads to the bare text", DO(MOVE_FIND_BY_BARE_TEXT)},
    {"there is no bare text where lines matter", .needs_lines = true, DO(MOVE_RUN)},
    {"there is no bare text without a preamble", .has_no_preamble = true, DO(MOVE_RUN)},
    {"a miss by bare text runs the stages", .by_bare_text = MISSED, DO(MOVE_RUN)},
    {"the result is fetched before any trial", .by_bare_text = FOUND, .has_new_prototypes = true,
     DO(MOVE_FIND_LAST_RESULT)},
    {"a result that is gone needs no trial", .by_bare_text = FOUND, .last_result = MISSED,
     .has_new_prototypes = true, DO(MOVE_RUN)},
    {"without new prototypes it is rung 2", BOTH_FOUND, REUSE(RUNG_TEXT)},
    {"new prototypes need a verdict", NEW_PROTOTYPES, DO(MOVE_FIND_VERDICT)},
    {"quiet prototypes are rung 2", NEW_PROTOTYPES, .verdict = TRIAL_QUIET, REUSE(RUNG_TEXT)},
    {"loud prototypes run the stages", NEW_PROTOTYPES, .verdict = TRIAL_LOUD,
     RUN_BECAUSE("a new prototype may cause a message")},
};

static void test_bare_text(void **state) {
    const BareRow *row = *state;
    Plan plan = {.kind = PLAN_IN_STAGES, .preamble = row->has_no_preamble ? NULL : "first.h"};
    CommandFacts facts = {.invocation = &(Invocation){0},
                          .has_cache = true,
                          .by_content = MISSED,
                          .plan = &plan,
                          .trace = &TRACED,
                          .by_text = MISSED,
                          .ignores_lines = !row->needs_lines,
                          .by_bare_text = row->by_bare_text,
                          .has_new_prototypes = row->has_new_prototypes,
                          .verdict = row->verdict,
                          .last_result = row->last_result};
    assert_move(ladder_for_command(&facts), row->expected);
}

/* Line numbers. */

static const Text PLAIN = {0}, READS_LINES = {.reads_lines = true},
                  NAMES_LAMBDAS = {.names_lambdas = true};
static const Plan GCC = {.ignores_lines = true}, LINEINFO = {0},
                  CLANG = {.ignores_lines = true, .lambdas_hold_lines = true};

typedef struct {
    const char *name;
    const Plan *plan;
    const Text *first, *second;
    bool ignores_lines;
} ResultLinesRow;

static const ResultLinesRow RESULT_LINES[] = {
    {"a result leaves line numbers aside", &GCC, &PLAIN, &PLAIN, true},
    {"a result needs its lines under line information", &LINEINFO, &PLAIN, &PLAIN, false},
    {"a result needs its lines if its first text reads them", &GCC, &READS_LINES, &PLAIN, false},
    {"a result needs its lines if its last text reads them", &GCC, &PLAIN, &READS_LINES, false},
    {"under clang the name of a lambda holds a line", &CLANG, &PLAIN, &NAMES_LAMBDAS, false},
    {"under gcc the name of a lambda holds no line", &GCC, &PLAIN, &NAMES_LAMBDAS, true},
    {"under clang other code leaves line numbers aside", &CLANG, &PLAIN, &PLAIN, true},
};

static void test_result_lines(void **state) {
    const ResultLinesRow *row = *state;
    const Text *texts[] = {row->first, row->second};
    ResultInputs inputs = {.texts = {.items = texts, .len = COUNT(texts)}};
    assert_int_equal(ladder_result_ignores_lines(row->plan, &inputs), row->ignores_lines);
}

static const Shortcut SHORTCUT = {0};
#define PROBED .key_version = "1", .shortcut = &SHORTCUT
static const Stage CICC = {PROBED, .ignores_lines = true, .stub_ignores_lines = true},
                   CICC_HOST_LINES = {PROBED, .ignores_lines = true},
                   CICC_DEVICE_LINES = {PROBED, .stub_ignores_lines = true},
                   PTXAS = {.key_version = "1", .messages_lack_lines = true},
                   NVLINK = {.key_version = "1", .links = true}, UNKEYED = {0};

typedef struct {
    const char *name;
    const Stage *stage;
    const Text *text;
    bool may_renumber, ignores_lines;
} StageLinesRow;

static const StageLinesRow STAGE_LINES[] = {
    {"a stage leaves line numbers aside", &CICC, &PLAIN, true, true},
    {"a stage without text has no lines to leave aside", &CICC, NULL, false, false},
    {"a stage needs the lines that its text reads", &CICC, &READS_LINES, false, false},
    {"a stage needs lines that reach the device code", &CICC_DEVICE_LINES, &PLAIN, false, false},
    {"lines that reach only the stub still allow renumbering", &CICC_HOST_LINES, &PLAIN, true,
     false},
};

static void test_stage_lines(void **state) {
    const StageLinesRow *row = *state;
    assert_int_equal(ladder_may_renumber(row->stage, row->text), row->may_renumber);
    assert_int_equal(ladder_stage_ignores_lines(row->stage, row->text), row->ignores_lines);
}

#define BYTES(text)                                                                                \
    { (text), sizeof(text) - 1 }

typedef struct {
    const char *name;
    const Stage *stage;
    bool printed_lines;
    Message printed;
} PrintedRow;

static const PrintedRow PRINTED[] = {
    {"a silent stage printed no lines", &CICC, false, {0}},
    {"a warning may hold a line", &CICC, true, {.err = BYTES("k.cu(3): warning")}},
    {"standard output may hold a line", &CICC, true, {.out = BYTES("k.cu(3): remark")}},
    {"a count of registers holds no line", &PTXAS, false, {.err = BYTES("Used 8 registers")}},
};

static void test_printed(void **state) {
    const PrintedRow *row = *state;
    assert_int_equal(ladder_printed_lines(row->stage, row->printed), row->printed_lines);
}

/* Whether a stage's run leads to a plain plan. */

static const Stage HOST = {.doubtful = "fatbin"}, ADDED = {.doubtful = ""};

typedef struct {
    const char *name;
    const Stage *stage;
    Message printed;
    int status;
    bool is_doubted;
} RunRow;

static const RunRow RUNS[] = {
    {"a usual stage's message is not doubted", &CICC, .printed.err = BYTES("fatbin")},
    {"a usual stage's failure is not doubted", &UNKEYED, .status = 1},
    {"a silent run is not doubted", &HOST, .status = 0},
    {"a warning without the doubtful word", &HOST, .printed.err = BYTES("warning")},
    {"a warning with the doubtful word", &HOST, {.err = BYTES("in fatbin:")}, .is_doubted = true},
    {"output with the doubtful word", &HOST, {.out = BYTES("in fatbin:")}, .is_doubted = true},
    {"a failure without the doubtful word", &HOST, {.err = BYTES("error")}, .status = 1},
    {"an added stage may be silent", &ADDED, .status = 0},
    {"an added stage may not fail", &ADDED, .status = 1, .is_doubted = true},
    {"an added stage may not warn", &ADDED, {.err = BYTES("warning")}, .is_doubted = true},
    {"an added stage may not print", &ADDED, {.out = BYTES("remark")}, .is_doubted = true},
    {"an added stage may be cancelled", &ADDED, .status = STATUS_CANCELLED},
};

static void test_run(void **state) {
    const RunRow *row = *state;
    assert_int_equal(ladder_doubts_run(row->stage, row->status, row->printed), row->is_doubted);
}

/* Whether a probe pays. The gauge took 1000. */

typedef struct {
    const char *name;
    int64_t stage_time, probe_time;
    ProbePolicy policy;
    bool pays;
} PayRow;

static const PayRow PAYS[] = {
    {"a first probe does not pay for twice the gauge", 2000, 0, PROBE_WHEN_IT_PAYS, false},
    {"a first probe pays for more than twice the gauge", 2001, 0, PROBE_WHEN_IT_PAYS, true},
    {"a timed probe does not pay for half as much again", 150, 100, PROBE_WHEN_IT_PAYS, false},
    {"a timed probe pays for more than half as much again", 151, 100, PROBE_WHEN_IT_PAYS, true},
    {"a slow probe does not pay, whatever the gauge took", 5000, 4000, PROBE_WHEN_IT_PAYS, false},
    {"CUBUILD_PROBE=always ignores the times", 1, 100, PROBE_ALWAYS, true},
    {"CUBUILD_PROBE=never ignores the times", 9000, 100, PROBE_NEVER, false},
};

static void test_pay(void **state) {
    const PayRow *row = *state;
    LastRun run = {.nanoseconds = row->stage_time, .probe_nanoseconds = row->probe_time};
    assert_int_equal(ladder_probe_pays(row->policy, &run, 1000), row->pays);
}

/* One stage. */

typedef struct {
    const char *name;
    StageFacts facts;
    Move expected;
} StageRow;

static const LastRun SLOW = {.nanoseconds = 9000}, QUICK = {.nanoseconds = 1000};

#define CACHED(which) .stage = &(which), .has_cache = true
#define EDITED(which, run)                                                                         \
    CACHED(which), .text = &PLAIN, .by_inputs = MISSED, .last_run = (run), .gauge_time = 1000
#define FETCHED EDITED(CICC, &SLOW), .has_fetched_last_run = true
#define MATCHED(which, count) EDITED(which, &SLOW), .probes = (count), .by_probe = FOUND
#define CHANGED "the device code changed"
#define UNSEEN_MESSAGES "the last compile printed messages that a probe does not"

static const StageRow STAGES[] = {
    {"a stage is first looked up by its inputs", {CACHED(CICC)}, DO(MOVE_FIND_BY_INPUTS)},
    {"without a cache a stage runs", {.stage = &CICC}, DO(MOVE_RUN)},
    {"a stage that is not worth storing runs", {CACHED(UNKEYED)}, DO(MOVE_RUN)},
    {"a stage that reads a stand-in has no key yet",
     {CACHED(CICC), .reads_stand_in = true},
     DO(MOVE_RUN)},
    {"a device link is looked up", {CACHED(NVLINK)}, DO(MOVE_FIND_BY_INPUTS)},
    {"a device link with an unseen library runs",
     {CACHED(NVLINK), .has_unseen_read = true},
     DO(MOVE_RUN)},
    {"device stages are still reused beside an unseen .incbin",
     {CACHED(CICC), .has_unseen_read = true},
     DO(MOVE_FIND_BY_INPUTS)},
    {"a hit by inputs is rung 4", {CACHED(CICC), .by_inputs = FOUND}, REUSE(RUNG_STAGE)},
    {"the same hit for nvlink is rung 5",
     {CACHED(NVLINK), .by_inputs = FOUND},
     REUSE(RUNG_DEVICE_CODE)},

    {"a stage without a shortcut is not probed", {EDITED(PTXAS, &SLOW)}, DO(MOVE_RUN)},
    {"CUBUILD_PROBE=never runs the stage",
     {EDITED(CICC, &SLOW), .policy = PROBE_NEVER},
     DO(MOVE_RUN)},
    {"a cold build does not probe", {EDITED(CICC, NULL), .policy = PROBE_ALWAYS}, DO(MOVE_RUN)},
    {"a quick stage is not probed",
     {EDITED(CICC, &QUICK)},
     RUN_BECAUSE("a probe would cost more than it could save")},
    {"a slow stage fetches its last run", {EDITED(CICC, &SLOW)}, DO(MOVE_FETCH_LAST_RUN)},
    {"CUBUILD_PROBE=always fetches the last run of a quick stage",
     {EDITED(CICC, &QUICK), .policy = PROBE_ALWAYS},
     DO(MOVE_FETCH_LAST_RUN)},
    {"the outline is compared before a probe", {FETCHED}, DO(MOVE_COMPARE_OUTLINE)},
    {"CUBUILD_PROBE=always skips the outline", {FETCHED, .policy = PROBE_ALWAYS}, DO(MOVE_PROBE)},
    {"nothing is probed after an edit to a kernel",
     {FETCHED, .edit_in_outline = FOUND},
     RUN_BECAUSE("a kernel or a device function was edited")},
    {"an edit outside the outline is probed", {FETCHED, .edit_in_outline = MISSED}, DO(MOVE_PROBE)},
    {"other architectures wait for the first probe",
     {FETCHED, .edit_in_outline = MISSED, .first_probe = FIRST_RUNNING},
     DO(MOVE_WAIT_FOR_FIRST_PROBE)},
    {"other architectures probe when the first was equal",
     {FETCHED, .edit_in_outline = MISSED, .first_probe = FIRST_EQUAL},
     DO(MOVE_PROBE)},
    {"other architectures compile at once when the first was new",
     {EDITED(CICC, &SLOW), .first_probe = FIRST_DIFFERENT},
     RUN_BECAUSE(CHANGED)},

    {"a failed probe runs the stage",
     {EDITED(CICC, &SLOW), .probes = 1, .probe_failed = true},
     RUN_BECAUSE("the probe failed")},
    {"a failed second probe undoes the first one's hit",
     {MATCHED(CICC, 2), .probe_failed = true},
     RUN_BECAUSE("the probe failed")},
    {"a probe's fingerprint is looked up",
     {EDITED(CICC, &SLOW), .probes = 1},
     DO(MOVE_FIND_BY_PROBE)},
    {"a new fingerprint runs the stage",
     {EDITED(CICC, &SLOW), .probes = 1, .by_probe = MISSED},
     RUN_BECAUSE(CHANGED)},
    {"a known fingerprint is rung 3", {MATCHED(CICC, 1)}, REUSE(RUNG_IR)},
    {"a warning about renumbered text needs a probe of the real text",
     {MATCHED(CICC, 1), .printed.err = BYTES("k.cu(1): warning")},
     DO(MOVE_PROBE_REAL_TEXT)},
    {"a stored warning needs a probe of the real text",
     {MATCHED(CICC, 1), .stored.err = BYTES("k.cu(3): warning")},
     DO(MOVE_PROBE_REAL_TEXT)},
    {"a stub whose lines are output needs a probe of the real text",
     {MATCHED(CICC_HOST_LINES, 1)},
     DO(MOVE_PROBE_REAL_TEXT)},
    {"there is no third probe", {MATCHED(CICC_HOST_LINES, 2)}, REUSE(RUNG_IR)},
    {"a probe that read the real text is not repeated",
     {MATCHED(CICC_DEVICE_LINES, 1), .printed.err = BYTES("k.cu(3): warning")},
     REUSE(RUNG_IR)},
    {"stored standard output turns rung 3 off",
     {MATCHED(CICC, 1), .stored.out = BYTES("remark")},
     RUN_BECAUSE(UNSEEN_MESSAGES)},
    {"a probe's standard output turns rung 3 off",
     {MATCHED(CICC, 1), .printed.out = BYTES("remark")},
     RUN_BECAUSE(UNSEEN_MESSAGES)},
};

static void test_stage(void **state) {
    const StageRow *row = *state;
    assert_move(ladder_for_stage(&row->facts), row->expected);
}

/* What the last compile printed, against what a probe of the real text prints now. */

typedef struct {
    const char *name, *stored, *printed;
    bool is_reused;
} WarningRow;

static const WarningRow WARNINGS[] = {
    {"the same warning keeps rung 3", "k.cu(3): unused", "k.cu(3): unused", true},
    {"a warning may move down", "k.cu(9): unused", "k.cu(1024): unused", true},
    {"a warning may move up", "k.cu(1024): unused", "k.cu(9): unused", true},
    {"a warning may start and end with numbers", "1 warning in 20", "30 warning in 4", true},
    {"a first warning is the probe's own", "", "k.cu(3): unused", true},
    {"a warning that no probe prints may be the optimiser's", "loop not unrolled", "", false},
    {"a further stored warning may be the optimiser's", "unused\nloop", "unused\n", false},
    {"a further warning from the probe turns rung 3 off", "unused\n", "unused\nmore", false},
    {"warnings that differ in their first letter differ", "a.cu: unused", "b.cu: unused", false},
    {"warnings that differ in their last letter differ", "unused a", "unused b", false},
    {"warnings that differ just after a number differ", "k.cu(3a)", "k.cu(3b)", false},
};

/* The text ends where readable memory does, so that reading past it fails the test. */
static Bytes at_end_of_page(char *pages, size_t page, const char *text) {
    Bytes bytes = bytes_of(text);
    assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
    bytes.data = memcpy(pages + page - bytes.len, bytes.data, bytes.len);
    return bytes;
}

static void test_warning(void **state) {
    const WarningRow *row = *state;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(pages, MAP_FAILED);
    StageFacts facts = {MATCHED(CICC, 2), .stored.err = at_end_of_page(pages, page, row->stored),
                        .printed.err = at_end_of_page(pages + 2 * page, page, row->printed)};
    Move reuse = {MOVE_REUSE, .rung = RUNG_IR}, run = {MOVE_RUN, .reason = UNSEEN_MESSAGES};
    assert_move(ladder_for_stage(&facts), row->is_reused ? reuse : run);
    munmap(pages, 4 * page);
}

/* What is not cached. */

#define NAMES_CLOCK "it uses __TIME__, __DATE__ or __TIMESTAMP__"
#define NO_RUNG_1 "its command line does not say all that decides its output"

typedef struct {
    const char *name;
    const Plan *plan;
    const Trace *trace;
    const char *why_not;
} StoreRow;

static const StoreRow STORES[] = {
    {"a staged result is stored", &STAGED, &TRACED, NULL},
    {"a staged result is stored though a look-up is unknown", &STAGED, &UNTRACEABLE, NULL},
    {"a staged result is stored though it names the clock", &STAGED, &CLOCK, NULL},
    {"a staged result with an unseen read is not stored", &STAGED, &UNSEEN_READ, ".incbin"},
    {"a whole result is stored", &WHOLE, &TRACED, NULL},
    {"a whole result with an unknown look-up is not stored", &WHOLE, &UNTRACEABLE, "__has_include"},
    {"a whole result that names the clock is not stored", &WHOLE, &CLOCK, NAMES_CLOCK},
    {"what ran as given is not stored", &AS_GIVEN, &TRACED, "--coverage"},
};

static void test_store(void **state) {
    const StoreRow *row = *state;
    assert_reason(ladder_why_not_stored(row->plan, row->trace), row->why_not);
}

static const Plan REREADING = {.kind = PLAN_IN_STAGES, .rereads_sources = true};

typedef struct {
    const char *name;
    const Plan *plan;
    Findings findings;
    const char *why;
} FindingRow;

static const FindingRow FINDINGS[] = {
    {"a plan with no findings stands", &REREADING, .why = NULL},
    {"a stage's preprocessor gives the compile's own error",
     &STAGED,
     {.cannot_preprocess = true},
     NULL},
    {"a preprocessor beside the compile does not",
     &REREADING,
     {.cannot_preprocess = true},
     "it cannot be preprocessed"},
    {"nor one that reads through a fixed name",
     &STAGED,
     {.cannot_preprocess = true, .uses_fixed_folders = true},
     "it cannot be preprocessed"},
    {"a whole compile's second file must reach the user",
     &WHOLE,
     {.has_second_file = true},
     "the compiler writes a second file beside its output"},
    {"a compiler may write no output",
     &REREADING,
     {.lacks_output = true},
     "the compiler writes no output"},
    {"an output must not hold our folder",
     &REREADING,
     {.output_names_folder = true},
     "the compiler records its output's name"},
    {"stages may go on after an unseen read", &STAGED, {.unseen_read = ".incbin"}, NULL},
    {"a compile of the sources may not", &REREADING, {.unseen_read = ".incbin"}, ".incbin"},
};

static void test_finding(void **state) {
    const FindingRow *row = *state;
    assert_reason(ladder_why_run_as_given(row->plan, row->findings), row->why);
}

typedef struct {
    const char *name;
    const Trace *trace;
    const char *why_not;
    Invocation invocation;
    bool header_changed;
} RecordRow;

static const RecordRow RECORDS[] = {
    {"a traced compile is recorded at rung 1", &TRACED, .why_not = NULL},
    {"a declined command is not recorded", &TRACED, NO_RUNG_1, .invocation.declined = "-B"},
    {"-arch=native is not recorded", &TRACED, NO_RUNG_1, .invocation.needs_plan = true},
    {"a header that changed while it was read is not recorded", &TRACED,
     "a file changed while it was being read", .header_changed = true},
    {"an unknown look-up is not recorded", &UNTRACEABLE, .why_not = "__has_include"},
    {"code that names the clock is not recorded", &CLOCK, .why_not = NAMES_CLOCK},
};

static void test_record(void **state) {
    const RecordRow *row = *state;
    Trace trace = *row->trace;
    Stamp stamp = row->header_changed ? STAMP_UNKNOWN : 42;
    VEC_PUSH(arena, &trace.inputs, (Input){"k.h", INPUT_CONTENT, .stamp = stamp});
    assert_reason(ladder_why_not_recorded(&row->invocation, &trace), row->why_not);
}

/* CUBUILD_VERIFY. */

typedef struct {
    const char *name;
    Check expected;
    /* A letter for each fresh compile's output, where 'a' is what was reused and '-' a failure. */
    const char *fresh;
    CheckFacts facts;
} CheckRow;

#define ASKED .is_asked_for = true, .rung = RUNG_CONTENT
#define ASKED_WHOLE ASKED, .ran_whole = true

static const CheckRow CHECKS[] = {
    {"nothing is checked unasked", CHECK_NOT_DUE, "", {.rung = RUNG_CONTENT}},
    {"nothing is checked without reuse", CHECK_NOT_DUE, "", {.is_asked_for = true}},
    {"code that names the clock is not checked", CHECK_NOT_DUE, "", {ASKED, .uses_clock = true}},
    {"a whole hit is compiled afresh", CHECK_COMPILE, "", {ASKED}},
    {"partial reuse is compiled afresh",
     CHECK_COMPILE,
     "",
     {.is_asked_for = true, .rung = RUNG_STAGE}},
    {"equal bytes pass", CHECK_EQUAL, "a", {ASKED}},
    {"equal bytes pass despite an edit", CHECK_EQUAL, "a", {ASKED, .inputs_were_edited = true}},
    {"other bytes are a difference", CHECK_DIFFERENT, "b", {ASKED}},
    {"other bytes after an edit prove nothing",
     CHECK_INCONCLUSIVE,
     "b",
     {ASKED, .inputs_were_edited = true}},
    {"a failed compile is not blamed on the cache", CHECK_FAILED, "-", {ASKED}},
    {"a failed compile after an edit proves nothing",
     CHECK_INCONCLUSIVE,
     "-",
     {ASKED, .inputs_were_edited = true}},
    {"a whole compile that differs is repeated", CHECK_COMPILE, "b", {ASKED_WHOLE}},
    {"a whole compile that fails is not repeated", CHECK_FAILED, "-", {ASKED_WHOLE}},
    {"two whole compiles that agree are a difference", CHECK_DIFFERENT, "bb", {ASKED_WHOLE}},
    {"two whole compiles that disagree prove nothing", CHECK_INCONCLUSIVE, "bc", {ASKED_WHOLE}},
    {"a second whole compile may pass", CHECK_EQUAL, "ba", {ASKED_WHOLE}},
    {"a second whole compile may fail", CHECK_FAILED, "b-", {ASKED_WHOLE}},
};

static void test_check(void **state) {
    const CheckRow *row = *state;
    CheckFacts facts = row->facts;
    facts.reused = (Digest){'a', 0};
    for (const char *output = row->fresh; *output; output++)
        facts.fresh[facts.compiles++] = (Digest){*output == '-' ? 0 : (uint64_t)*output, 0};
    assert_int_equal(ladder_for_check(&facts), row->expected);
}

int main(void) {
    arena = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ROWS(tests, COMMANDS, test_command);
    ADD_ROWS(tests, BARE_TEXTS, test_bare_text);
    ADD_ROWS(tests, RUNS, test_run);
    ADD_ROWS(tests, RESULT_LINES, test_result_lines);
    ADD_ROWS(tests, STAGE_LINES, test_stage_lines);
    ADD_ROWS(tests, PRINTED, test_printed);
    ADD_ROWS(tests, PAYS, test_pay);
    ADD_ROWS(tests, STAGES, test_stage);
    ADD_ROWS(tests, WARNINGS, test_warning);
    ADD_ROWS(tests, STORES, test_store);
    ADD_ROWS(tests, FINDINGS, test_finding);
    ADD_ROWS(tests, RECORDS, test_record);
    ADD_ROWS(tests, CHECKS, test_check);
    int failed = _cmocka_run_group_tests("ladder", tests.items, tests.len, NULL, NULL);
    arena_free(arena);
    return failed;
}
