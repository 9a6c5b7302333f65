/* Whether a build folder's state may be used. */
#ifndef CUBUILD_CLI_FOLDER_H
#define CUBUILD_CLI_FOLDER_H

#include "cli/options.h"

/* Its settings and its graph name programs to run, so it needs the trust that the description has.
 * Fails for a folder that another user planted (os/trust.h). */
bool folder_check_trust(Arena *arena, const Options *options, Error *err);
/* Fails where the project's folder has no description. */
bool folder_check_description(Arena *arena, const Options *options, Error *err);

#endif
