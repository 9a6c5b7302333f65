/* Runs a user's command as if it had been typed in our place, and outlives it. */
#ifndef CUBUILD_OS_ATTENDED_H
#define CUBUILD_OS_ATTENDED_H

#include "os/child.h"

/* The command gets our streams, our whole environment, the signals that we ignore, and those that
 * are sent to us. Sets the child's `status` and `signal` when it has ended. False if it could not
 * start, with a shell's status for that in `err`. */
bool attended_run(Arena *arena, Strs argv, Child *child, Error *err);

#endif
