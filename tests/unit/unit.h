/* cmocka, and for each test an arena and an empty current folder. */
#ifndef CUBUILD_TESTS_UNIT_H
#define CUBUILD_TESTS_UNIT_H

#include "base/str.h"

#include <setjmp.h>

#include <cmocka.h>

extern Arena *arena;

int unit_setup(void **state);
int unit_teardown(void **state);
/* Writes a file, and waits until a later change could be told from this one. */
void unit_write(const char *path, const char *text);

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define ENTRY(name) cmocka_unit_test_setup_teardown(name, unit_setup, unit_teardown)
/* Adds one test for each row of `table` to the VEC `tests`. The row is the test's state. */
#define ADD_ROWS(tests, table, function)                                                           \
    for (size_t i = 0; i < COUNT(table); i++)                                                      \
    VEC_PUSH(arena, &(tests),                                                                      \
             (struct CMUnitTest){(table)[i].name, function, NULL, NULL, (void *)&(table)[i]})
/* The same, with the set-up of an ENTRY for each row. `tests` grows in the arena `list`. */
#define ADD_ISOLATED_ROWS(list, tests, table, function)                                            \
    for (size_t i = 0; i < COUNT(table); i++)                                                      \
    VEC_PUSH(list, &(tests),                                                                       \
             (struct CMUnitTest){(table)[i].name, function, unit_setup, unit_teardown,             \
                                 (void *)&(table)[i]})
#define assert_list(list, joined) assert_string_equal(strs_join(arena, list, "|"), joined)

#endif
