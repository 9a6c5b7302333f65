/* The target of Ninja and Make files that runs the tests. */
#ifndef CUBUILD_EMIT_TESTS_H
#define CUBUILD_EMIT_TESTS_H

#include "emit/syntax.h"

/* "test", unless the project has a target of that name. NULL when it has no test. */
const char *tests_target_name(const Emit *emit);
/* The shell line that runs them, once graph_test_files are built. */
const char *tests_command(const Emit *emit, const Syntax *syntax);

#endif
