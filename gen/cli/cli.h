/* The commands. Each returns the exit status. */
#ifndef CUBUILD_CLI_CLI_H
#define CUBUILD_CLI_CLI_H

#include "cli/options.h"

typedef int CommandMain(Arena *arena, const Options *options);

CommandMain cli_arch, cli_doctor, cli_init;
CommandMain cli_gen;

/* Creates the build folder and takes its lock (os/lock.h), after waiting for another cubuild if
 * need be. Fails, creating nothing, where there is no description. */
int cli_lock_build_folder(Arena *arena, const Options *options, Error *err);

#endif
