/* Our own process: its environment, and the ways in which it ends. */
#ifndef CUBUILD_OS_PROCESS_H
#define CUBUILD_OS_PROCESS_H

#include "base/digest.h"
#include "os/loop.h"

/* Replaces our process with the command. If that fails, prints why and returns an exit status. */
int process_become(Arena *arena, Strs argv);
/* Ends our process by that signal, so that a shell loop around it stops too. */
void process_die_by(int number);
/* Kills our children, and then the orphans that we adopt from them, until none runs. */
void process_end_descendants(void); /* Waits until a process that need not be our child has ended,
                                       but no longer than `timeout`. */
void process_await_end(int pid, int64_t timeout);
/* Of the limits, the priority, the cgroup and the view of files that our children inherit. */
Digest process_confinement(Arena *arena);

const char *process_home(Arena *arena);

/* A variable's value, or NULL when it is unset or empty. */
const char *env_get(const char *name);
/* Whether the variable is set to something other than 0, false, off or no. */
bool env_flag(const char *name);

/* NULL-terminated arrays, for exec. `overrides` are NAME=value. No child gets the remote
 * cache's credentials. */
char **process_argv(Arena *arena, Strs argv);
char **process_environment(Arena *arena, Strs overrides);

#endif
