/* The processes that `cubuild watch` starts. Each is cubuild again, under a keeper (os/keeper.h).
 * No target can have the names of these commands. */
#ifndef CUBUILD_CLI_WATCH_CHILD_H
#define CUBUILD_CLI_WATCH_CHILD_H

#include "base/str.h"

/* These take the number of the watcher's pipe, and then the arguments of `watch`. With the second,
 * the word "watch" may mean a target. */
#define ROUND_COMMAND "watch:round"
#define ROUND_OR_TARGET_COMMAND "watch:round-or-target"
/* Takes a program and its arguments. */
#define PROGRAM_COMMAND "watch:program"

bool watch_child_claims(Strs args);
/* Returns the exit status. */
int watch_child_main(Arena *arena, Strs args);

#endif
