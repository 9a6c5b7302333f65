/* A gcc or clang command as anyone's build gives it to the launcher. flags.h judges the flags of
 * the one compile that is left when its mode, its files and its colours have been taken out. */
#ifndef CUBUILD_DRIVERS_HOST_COMMAND_H
#define CUBUILD_DRIVERS_HOST_COMMAND_H

#include "drivers/host/flags.h"

typedef struct {
    Args args; /* its `flags` have the mode and the source, and nothing about colours */
    HostFlags flags;
    bool is_clang;
    bool wants_colours;
} HostCommand;

HostCommand host_command_read(Arena *arena, const Paths *paths, Strs argv);
/* Whether the program is clang, and one of the inputs is a CUDA source. */
bool host_command_has_cuda(Arena *arena, Strs argv);
/* See Driver's `divide`. */
Division host_command_divide(Arena *arena, Strs argv);

#endif
