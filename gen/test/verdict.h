/* How a test ended. */
#ifndef CUBUILD_TEST_VERDICT_H
#define CUBUILD_TEST_VERDICT_H

typedef enum { TEST_PASSED, TEST_SKIPPED, TEST_FAILED, VERDICT_COUNT } Verdict;

#endif
