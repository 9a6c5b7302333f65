/* What a build folder remembers of the command line: --arch, --profile, --toolkit, --cxx,
 * --python and -D. Variables of the environment are not remembered; they count each time as they
 * are then. */
#ifndef CUBUILD_CLI_SETTINGS_H
#define CUBUILD_CLI_SETTINGS_H

#include "cli/options.h"
#include "script/script.h"

const char *settings_path(Arena *arena, const Options *options);
/* The typed options on top of the remembered ones. */
bool settings_merge(Arena *arena, const Options *options, Request *request, Error *err);
/* The content of the file that remembers `request`. */
Bytes settings_encode(Arena *arena, const Request *request);

/* Whether the request is what the folder remembers. A new folder remembers an empty one. */
bool settings_are_remembered(Arena *arena, const Options *options, const Request *request);

#endif
