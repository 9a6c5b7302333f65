/* The names of the programs that the launcher takes the place of. Each function is given a name
 * without its folder. */
#ifndef CUBUILD_PRELOAD_NAMES_H
#define CUBUILD_PRELOAD_NAMES_H

#include <stdbool.h>
#include <string.h>

/* The path of cubuild, while compilers are to hand their commands to it (intercept.c). */
#define INTERCEPT_VARIABLE "CUBUILD_INTERCEPT"

static inline bool names_nvcc(const char *name) {
    return strncmp(name, "nvcc", 4) == 0 &&
           (!name[4] || (name[4] == '-' && name[5] >= '0' && name[5] <= '9'));
}

/* Also with a version after it and a target before it, as in aarch64-linux-gnu-g++-12. */
static inline bool names_host_compiler(const char *name) {
    static const char NAMES[][8] = {"gcc", "g++", "cc", "c++", "clang", "clang++"};
    const char *end = strrchr(name, '-');
    if (!end || !end[1] || end[1 + strspn(end + 1, "0123456789.")])
        end = name + strlen(name);
    const char *start = name;
    int dashes = 0;
    for (const char *at = name; at < end; at++)
        if (*at == '-')
            start = at + 1, dashes++;
    size_t len = (size_t)(end - start);
    /* One word before it is no target, but a wrapper's name, as in afl-gcc. */
    for (size_t i = 0; dashes != 1 && i < sizeof NAMES / sizeof *NAMES; i++)
        if (strlen(NAMES[i]) == len && memcmp(start, NAMES[i], len) == 0)
            return true;
    return false;
}

static inline bool names_compiler(const char *name) {
    return names_nvcc(name) || names_host_compiler(name);
}

static inline bool names_other_cache(const char *name) {
    return strcmp(name, "ccache") == 0 || strcmp(name, "sccache") == 0;
}

#endif
