/* What `cubuild test` and `cubuild matrix --test` share. */
#ifndef CUBUILD_CLI_TEST_H
#define CUBUILD_CLI_TEST_H

#include "cli/options.h"
#include "test/suite.h"

/* Removes the JUnit file of an earlier run, so that it is never taken for this one's. Returns the
 * absolute path for the new one, or NULL when none is asked for. */
const char *cli_claim_junit(Arena *arena, const Options *options);
/* The words that choose what to test, and those after "--" that are for the tests' programs. */
typedef struct {
    Strs choices, arguments;
} TestWords;

TestWords cli_split_words(const Options *options);
/* Finds the tests in the suites' programs, and keeps those that the words choose. Runs them, or
 * lists them under -n or --list, and writes `junit`. Returns the exit status. */
int cli_run_suites(Arena *arena, const Options *options, Suites suites, TestWords words,
                   const char *junit);

#endif
