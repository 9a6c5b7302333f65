/* Runs the tests of one or more configurations side by side, and reports on them. */
#ifndef CUBUILD_TEST_SUITE_H
#define CUBUILD_TEST_SUITE_H

#include "graph/graph.h"
#include "test/verdict.h"

typedef struct {
    const Test *test;
    const char *name;     /* the test's, or "TEST/OWN_NAME" */
    const char *own_name; /* for a test that was found in a program; otherwise NULL */
    Verdict verdict;
    /* Why it was skipped or failed. Before the run, why its program gave no list of tests. */
    const char *reason;
    Bytes output;
    int64_t nanoseconds;
} TestResult;

typedef VEC(TestResult) TestResults;

typedef struct {
    const char *name;
    bool is_cell;        /* of a matrix: its name is shown, and it may be meant for other GPUs */
    const char *problem; /* why its tests cannot run at all, or NULL */
    TestResults results; /* from choice.h and discover.h */
    size_t counts[VERDICT_COUNT];
} Suite;

typedef VEC(Suite) Suites;

typedef struct {
    int jobs; /* 0 for the default */
    bool verbose, require_gpu;
    Strs arguments; /* for every test's program */
} TestOptions;

Strs suite_command(Arena *arena, const TestResult *result, const TestOptions *options);
/* Fills in the results and prints them. Returns the exit status, or dies by the signal that
 * interrupted it. */
int suites_run(Arena *arena, Suites suites, const TestOptions *options);
/* "2 passed, 1 skipped" */
const char *suite_summary(Arena *arena, const size_t counts[VERDICT_COUNT]);
bool suites_write_junit(Arena *arena, Suites suites, const char *path, Error *err);

#endif
