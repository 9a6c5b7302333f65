/* Gives a forked compile its own names. The tool has stored those that it was started with, in its
 * arguments and in its own tables, so each copy of a placeholder (library.h) is overwritten. */
#ifndef CUBUILD_PRELOAD_PLACEHOLDERS_H
#define CUBUILD_PRELOAD_PLACEHOLDERS_H

#include "preload/regions.h"

bool placeholders_find(const Regions *regions);
/* Overwrites those that were found with the values in this file. */
bool placeholders_fill(int values_fd);

#endif
