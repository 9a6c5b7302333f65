/* What GoogleTest and Catch2 programs are told, and what their answers mean. Nothing here starts a
 * process. */
#ifndef CUBUILD_TEST_FRAMEWORK_H
#define CUBUILD_TEST_FRAMEWORK_H

#include "graph/graph.h"
#include "os/loop.h"
#include "test/verdict.h"

/* The ways to ask a program for its tests. */
typedef enum { LISTING_GTEST, LISTING_CATCH2, LISTING_OLD_CATCH2 } Listing;

Strs framework_listing_command(Arena *arena, Listing listing, Strs argv);
/* Whether the program is one of Catch2 2, and has just refused LISTING_CATCH2. */
bool framework_wants_old_listing(const Outcome *end);
/* Finds the list among whatever else the program printed, and appends each name once.
 * False if there is no complete list. */
bool framework_read_listing(Arena *arena, Listing listing, Bytes out, Strs *names);

/* The command that runs only the test `name`. */
Strs framework_test_command(Arena *arena, Framework framework, Strs argv, const char *name);
/* The variables that it needs, as NAME=value. */
Strs framework_test_variables(Framework framework);
/* What that command's output says beyond its exit status. TEST_PASSED means that the exit status
 * decides. Any other verdict comes with a `reason`. */
Verdict framework_judge(Arena *arena, Framework framework, const char *name, const Outcome *end,
                        const char **reason);

#endif
