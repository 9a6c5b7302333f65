/* Runs the tests of one or more configurations side by side, and reports on them. */
#ifndef CUBUILD_TEST_SUITE_H
#define CUBUILD_TEST_SUITE_H

#include "graph/graph.h"

typedef enum { TEST_PASSED, TEST_SKIPPED, TEST_FAILED, VERDICT_COUNT } Verdict;

typedef struct {
    const Test *test;
    Verdict verdict;
    const char *reason; /* why it was skipped or failed */
    Bytes output;
    int64_t nanoseconds;
} TestResult;

typedef struct {
    const char *name;
    bool is_cell;        /* of a matrix: its name is shown, and it may be meant for other GPUs */
    const char *problem; /* why its tests cannot run at all, or NULL */
    VEC(TestResult) results; /* the caller gives each its `test` */
    size_t counts[VERDICT_COUNT];
} Suite;

typedef VEC(Suite) Suites;

typedef struct {
    int jobs; /* 0 for the default */
    bool verbose, require_gpu;
} TestOptions;

/* Fills in the results and prints them. Returns the exit status, or dies by the signal that
 * interrupted it. */
int suites_run(Arena *arena, Suites suites, const TestOptions *options);
/* "2 passed, 1 skipped" */
const char *suite_summary(Arena *arena, const size_t counts[VERDICT_COUNT]);
bool suites_write_junit(Arena *arena, Suites suites, const char *path, Error *err);

#endif
