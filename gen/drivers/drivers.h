/* The table of drivers (plan/driver.h). */
#ifndef CUBUILD_DRIVERS_DRIVERS_H
#define CUBUILD_DRIVERS_DRIVERS_H

#include "graph/graph.h"
#include "plan/driver.h"

/* The driver that takes this program's commands in the launcher, or NULL. */
const Driver *drivers_claiming(const char *program);
/* That driver, unless another has this command's language. `argv` starts with the program's path.
 */
const Driver *drivers_for_command(Arena *arena, const Driver *claimer, Strs argv);
/* The driver for a rule's commands. NULL for a rule that compiles nothing. */
const Driver *drivers_for_rule(const Rule *rule);
/* Adds all that steers a rule's commands from outside: variables, and what a wrapper makes of them.
 * Starts a process only for a wrapper. */
void drivers_add_steering(Site *site, const Rule *rule, Digest *digest);

#endif
