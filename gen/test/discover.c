#include "test/discover.h"

#include "os/process.h"
#include "test/framework.h"
#include "test/queue.h"

/* An answer of this length may have lost its middle, and is refused. */
enum { MAX_LIST_MIB = 128, MAX_LIST_BYTES = MAX_LIST_MIB << 20 };

typedef struct {
    Arena *arena;
    Queue *queue;
    TestResult *result;
    GpuRequirements requirements;
    Strs argv;
    Listing listing;
    Strs names;
} Question;

static void ask(Question *question);

static const char *read_answer(Question *question, const Outcome *end) {
    Arena *arena = question->arena;
    /* Catch2 2 exits with the number of its tests. */
    bool ended_well = !end->timed_out && !end->signal && !end->start_error &&
                      (!end->status || question->listing == LISTING_OLD_CATCH2);
    if (end->out.len >= MAX_LIST_BYTES)
        return str_format(arena, "it printed more than %d MiB", MAX_LIST_MIB);
    if (ended_well && framework_read_listing(arena, question->listing, end->out, &question->names))
        return NULL;
    const char *fault = queue_fault(arena, question->result->test, end);
    return fault ? fault
                 : str_format(arena, "it does not answer as a %s program does",
                              question->listing == LISTING_GTEST ? "GoogleTest" : "Catch2");
}

static void on_answer(void *context, const Outcome *end) {
    Question *question = context;
    if (question->listing == LISTING_CATCH2 && framework_wants_old_listing(end)) {
        question->listing = LISTING_OLD_CATCH2;
        ask(question);
        return;
    }
    const char *problem = read_answer(question, end);
    if (!problem)
        return;
    Buf output = buf_new(question->arena);
    if (end->out.len < MAX_LIST_BYTES)
        buf_add(&output, end->out.data, end->out.len);
    buf_add(&output, end->err.data, end->err.len);
    TestResult *whole = question->result;
    const char *skip = queue_skip(question->arena, whole->test, end);
    whole->output = buf_bytes(&output);
    whole->verdict = skip ? TEST_SKIPPED : TEST_FAILED;
    whole->reason = str_format(question->arena, "cannot list its tests: %s", skip ? skip : problem);
}

/* Which tests there are may depend on the GPUs, so the program sees those that a test would. Most
 * programs can also answer on a machine that has none. */
static void ask(Question *question) {
    Strs argv = framework_listing_command(question->arena, question->listing, question->argv);
    queue_add(question->queue,
              (TestProcess){question->requirements, argv,
                            .without_gpus = queue_lack(question->queue, question->requirements),
                            .two_streams = true, .keep_bytes = MAX_LIST_BYTES / 2,
                            .done = on_answer, .context = question});
}

static bool is_filtered(const Test *test, const TestOptions *options) {
    return options->arguments.len || (test->framework == FRAMEWORK_GTEST &&
                                      (env_get("GTEST_FILTER") || env_get("GTEST_TOTAL_SHARDS")));
}

/* A program that lists nothing was most likely linked without its tests, unless the user has
 * filtered them out. */
static void add_results(Arena *arena, const Question *question, const TestOptions *options,
                        TestResults *results) {
    TestResult *whole = question->result;
    if (question->queue && !whole->reason && !question->names.len &&
        !is_filtered(whole->test, options)) {
        whole->verdict = TEST_FAILED;
        whole->reason = "its program lists no test";
    }
    if (!question->queue || whole->reason) {
        VEC_PUSH(arena, results, *whole);
        return;
    }
    VEC_EACH (name, question->names)
        VEC_PUSH(arena, results,
                 (TestResult){whole->test, str_format(arena, "%s/%s", whole->name, *name),
                              .own_name = *name});
}

bool discover_tests(Arena *arena, Suites suites, const TestOptions *options, Error *err) {
    Queue *queue = NULL;
    Question **questions = ARENA_ARRAY(arena, Question *, suites.len);
    for (size_t i = 0; i < suites.len; i++) {
        const Suite *suite = &suites.items[i];
        Question *question = questions[i] = ARENA_ARRAY(arena, Question, suite->results.len);
        for (size_t k = 0; k < suite->results.len; k++, question++) {
            const Test *test = suite->results.items[k].test;
            question->result = &suite->results.items[k];
            if (!test->framework || *test->skip_reason)
                continue;
            if (!queue &&
                !(queue = queue_new(arena, options->jobs, options->verbose ? stderr : NULL, err)))
                return false;
            *question = (Question){arena,
                                   queue,
                                   question->result,
                                   {test, suite->is_cell},
                                   suite_command(arena, question->result, options),
                                   .listing = test->framework == FRAMEWORK_GTEST ? LISTING_GTEST
                                                                                 : LISTING_CATCH2};
            ask(question);
        }
    }
    if (!queue)
        return true;
    queue_run(queue);
    for (size_t i = 0; i < suites.len; i++) {
        TestResults results = {0};
        for (size_t k = 0; k < suites.items[i].results.len; k++)
            add_results(arena, &questions[i][k], options, &results);
        suites.items[i].results = results;
    }
    return true;
}
