/* C++ names, through the C++ library if this machine has one. */
#ifndef CUBUILD_OS_DEMANGLE_H
#define CUBUILD_OS_DEMANGLE_H

#include "base/str.h"

/* `name` itself when it is not mangled, or cannot be demangled. */
const char *demangle(Arena *arena, const char *name);

#endif
