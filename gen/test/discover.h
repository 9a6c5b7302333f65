/* Asks the programs of tests that have `discover` which tests they hold. */
#ifndef CUBUILD_TEST_DISCOVER_H
#define CUBUILD_TEST_DISCOVER_H

#include "test/suite.h"

/* Puts a program's tests in the place of its result. If they cannot be listed, that result stays,
 * with its `verdict` and `reason`. Dies by a signal that interrupts it. */
bool discover_tests(Arena *arena, Suites suites, const TestOptions *options, Error *err);

#endif
