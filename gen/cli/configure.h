/* From the command line to the graph. */
#ifndef CUBUILD_CLI_CONFIGURE_H
#define CUBUILD_CLI_CONFIGURE_H

#include "cli/options.h"
#include "graph/graph.h"

/* The saved graph while all that it was made from holds; else configures, and saves the graph and
 * the settings. A dry run with other options or variables than the folder's saves neither, and is a
 * trial (os/trial.h). The caller holds the build folder's lock. NULL on failure. */
Graph *configure_load(Arena *arena, const Options *options, Error *err);
/* Always configures, through a Lua module whose `run` calls rules.configure's `plan`. `output`
 * receives the text that it returns. Otherwise as configure_load. */
Graph *configure_through(Arena *arena, const Options *options, const char *module, Bytes *output,
                         Error *err);
/* Whether the last graph had this target, or the description has its name as a string. Runs
 * nothing. */
bool configure_seems_to_have(const Options *options, const char *target);
/* For a command that must compile in order to answer. If it asks for another configuration than the
 * build folder's, this turns `options` to `folder` inside that one, under the same lock. */
bool configure_aside(Arena *arena, Options *options, const char *folder, Error *err);
/* Takes what a Lua module's `run` returns, and remembers nothing. */
bool configure_text(Arena *arena, const Options *options, const char *module, Bytes *output,
                    Error *err);
/* Prints that text. Returns the exit status. */
int configure_print(Arena *arena, const Options *options, const char *module);

#endif
