/* Which tests the patterns of a command line mean. */
#ifndef CUBUILD_TEST_CHOICE_H
#define CUBUILD_TEST_CHOICE_H

#include "test/suite.h"

/* A result for each test of the description. */
TestResults choice_all(Arena *arena, const Graph *graph);
/* Keeps what some pattern matches, and the programs that are not listed and may hold a match. With
 * no pattern it keeps all. Fails for a pattern that keeps nothing. */
bool choice_narrow(Arena *arena, Strs patterns, TestResults *results, Error *err);
/* Whether the pattern matches a name in the description itself. */
bool choice_matches_declared(Arena *arena, const Graph *graph, const char *pattern);

#endif
