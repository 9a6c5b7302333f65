/* Our own process, and children that need no event loop. */
#ifndef CUBUILD_OS_PROCESS_H
#define CUBUILD_OS_PROCESS_H

#include "os/loop.h"

/* Runs a command to its end, and captures its output. */
Outcome process_run(Arena *arena, const Command *command);
/* Becomes the command. Returns the exit status that fits when it cannot, having said why. */
int process_become(Arena *arena, Strs argv);
/* Ends our process by that signal, so that a shell loop around it stops too. */
void process_die_by(int number);
/* Kills the children, and then the orphans that fall to us, until none runs. */
void process_end_descendants(void);
const char *process_home(Arena *arena);

/* A variable's value, or NULL when it is unset or empty. */
const char *env_get(const char *name);
/* Set to something other than 0, false, off or no. */
bool env_flag(const char *name);

/* NULL-terminated arrays, for exec. `overrides` are NAME=value. No child gets the remote
 * cache's credentials. */
char **process_argv(Arena *arena, Strs argv);
char **process_environment(Arena *arena, Strs overrides);

#endif
