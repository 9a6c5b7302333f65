#include "test/suite.h"

#include "base/units.h"
#include "os/clock.h"
#include "test/framework.h"
#include "test/queue.h"

#include <regex.h>

/* How much is kept from each end of a very long output. */
enum { KEPT_BYTES = 4 << 20 };

typedef struct Tester Tester;

typedef struct {
    Tester *tester;
    Suite *suite;
    TestResult *result;
    bool has_run;
} Trial;

struct Tester {
    Arena *arena;
    const TestOptions *options;
    Queue *queue;
    VEC(Trial) trials;
    size_t ended, counts[VERDICT_COUNT];
};

Strs suite_command(Arena *arena, const TestResult *result, const TestOptions *options) {
    Strs argv = {0};
    strs_append(arena, &argv, result->test->argv);
    strs_append(arena, &argv, options->arguments);
    return result->own_name
               ? framework_test_command(arena, result->test->framework, argv, result->own_name)
               : argv;
}

static const char *title_of(const Trial *trial) {
    const char *name = trial->result->name;
    return trial->suite->is_cell
               ? str_format(trial->tester->arena, "%s: %s", trial->suite->name, name)
               : name;
}

static void conclude(Trial *trial, Verdict verdict, const char *reason) {
    static const char *const WORDS[VERDICT_COUNT] = {"PASS", "SKIP", "FAIL"};
    Tester *tester = trial->tester;
    TestResult *result = trial->result;
    result->verdict = verdict;
    result->reason = reason;
    trial->suite->counts[verdict]++;
    tester->counts[verdict]++;
    printf("[%zu/%zu] %s %s", ++tester->ended, tester->trials.len, WORDS[verdict], title_of(trial));
    if (trial->has_run)
        printf(" (%s)", units_duration(tester->arena, result->nanoseconds / MILLISECOND));
    printf("%s%s\n", reason ? ": " : "", reason ? reason : "");
    Bytes output = result->output;
    /* A framework's output adds nothing to the reason for a skip. */
    bool is_dull = verdict == TEST_PASSED || (verdict == TEST_SKIPPED && result->test->framework);
    if (output.len && (!is_dull || tester->options->verbose)) {
        fwrite(output.data, 1, output.len, stdout);
        fputs(output.data[output.len - 1] == '\n' ? "" : "\n", stdout);
    }
    fflush(stdout);
}

/* A zero byte ends a line, as it does for grep. */
static bool matches(const char *pattern, Bytes output) {
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return false;
    bool found = false;
    for (size_t at = 0; !found && at <= output.len; at += strlen(output.data + at) + 1)
        found = regexec(&regex, output.data + at, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

static Verdict judge(Arena *arena, const TestResult *result, const Outcome *end,
                     const char **reason) {
    const Test *test = result->test;
    if ((*reason = queue_skip(arena, test, end)))
        return TEST_SKIPPED;
    Verdict told = result->own_name
                       ? framework_judge(arena, test->framework, result->own_name, end, reason)
                       : TEST_PASSED;
    if (told != TEST_PASSED)
        return told;
    const char *fault = queue_fault(arena, test, end);
    if (!fault && *test->expect && !matches(test->expect, end->out))
        fault = str_format(arena, "its output does not match '%s'", test->expect);
    *reason = fault;
    return fault ? TEST_FAILED : TEST_PASSED;
}

static void on_end(void *context, const Outcome *end) {
    Trial *trial = context;
    Arena *arena = trial->tester->arena;
    trial->has_run = true;
    trial->result->nanoseconds = end->usage.wall;
    trial->result->output =
        end->start_error ? bytes_of(str_format(arena, "cubuild: error: %s\n", end->start_error))
                         : bytes_copy(arena, end->out);
    const char *reason;
    Verdict verdict = judge(arena, trial->result, end, &reason);
    conclude(trial, verdict, reason);
}

/* If the machine has the GPUs, but the cell has no code for them, the test is skipped even under
 * --require-gpu. A program that lacks its GPUs is not blamed for giving no list. */
static void enqueue_or_conclude(Trial *trial) {
    Tester *tester = trial->tester;
    const TestResult *result = trial->result;
    GpuRequirements requirements = {result->test, trial->suite->is_cell};
    const char *lack = queue_lack(tester->queue, (GpuRequirements){result->test, false});
    if (lack && tester->options->require_gpu)
        conclude(trial, TEST_FAILED, lack);
    else if (*result->test->skip_reason)
        conclude(trial, TEST_SKIPPED, result->test->skip_reason);
    else if (lack || (lack = queue_lack(tester->queue, requirements)))
        conclude(trial, TEST_SKIPPED, lack);
    else if (result->reason)
        conclude(trial, result->verdict, result->reason);
    else
        queue_add(tester->queue,
                  (TestProcess){requirements, suite_command(tester->arena, result, tester->options),
                                framework_test_variables(result->test->framework),
                                .keep_bytes = KEPT_BYTES, .done = on_end, .context = trial});
}

const char *suite_summary(Arena *arena, const size_t counts[VERDICT_COUNT]) {
    Buf text = buf_new(arena);
    buf_printf(&text, "%zu passed", counts[TEST_PASSED]);
    if (counts[TEST_SKIPPED])
        buf_printf(&text, ", %zu skipped", counts[TEST_SKIPPED]);
    if (counts[TEST_FAILED])
        buf_printf(&text, ", %zu failed", counts[TEST_FAILED]);
    return text.data;
}

int suites_run(Arena *arena, Suites suites, const TestOptions *options) {
    int64_t started = clock_now();
    Tester tester = {arena, .options = options};
    VEC_EACH (suite, suites)
        VEC_EACH (result, suite->results)
            VEC_PUSH(arena, &tester.trials, (Trial){&tester, suite, .result = result});
    Error err;
    tester.queue = queue_new(arena, options->jobs, options->verbose ? stdout : NULL, &err);
    if (!tester.queue)
        return error_report(&err);
    VEC_EACH (trial, tester.trials)
        enqueue_or_conclude(trial);
    queue_run(tester.queue);
    VEC_EACH (trial, tester.trials)
        if (trial->result->verdict == TEST_FAILED)
            printf("failed: %s: %s\n", title_of(trial), trial->result->reason);
    printf("cubuild: %zu test%s in %s: %s\n", tester.ended, tester.ended == 1 ? "" : "s",
           units_duration(arena, (clock_now() - started) / MILLISECOND),
           suite_summary(arena, tester.counts));
    return tester.counts[TEST_FAILED] ? STATUS_FAILED : STATUS_OK;
}
