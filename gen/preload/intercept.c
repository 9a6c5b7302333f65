/* Is loaded into every program of a wrapped build, and replaces no function. In a compiler it runs
 * before main, and turns the process into the launcher for the same command. So the build finds,
 * sees and remembers only the compilers' own paths, and it does not matter what started them. */
#include "preload/names.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

static const char *base_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A script or another program under a compiler's name is a wrapper. It runs as usual, and the
 * compiler that it starts is caught with all of its flags. */
static bool is_compile(const char *path, char **argv) {
    const char *name = base_of(path), *first_argument = argv[1];
    /* clang goes by the name in argv[0], which the launcher could not hand on. */
    if (name == path || strcmp(name, base_of(argv[0])) != 0 ||
        !(names_compiler(name) ||
          (names_other_cache(name) && first_argument && names_compiler(base_of(first_argument)))))
        return false;
    char real[PATH_MAX] = "";
    return readlink("/proc/self/exe", real, sizeof real - 1) > 0 &&
           (names_compiler(base_of(real)) || names_other_cache(base_of(real)));
}

/* glibc gives a constructor the arguments of main. If cubuild has gone, the compiler just runs. */
__attribute__((constructor)) static void hand_over(int argc, char **argv) {
    char *launcher = getenv(INTERCEPT_VARIABLE);
    char *path = (char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    if (!launcher || !path || argc < 1 || !is_compile(path, argv))
        return;
    char **command = calloc((size_t)argc + 3, sizeof *command);
    if (!command)
        return;
    command[0] = launcher;
    command[1] = "launch";
    command[2] = path;
    memcpy(command + 3, argv + 1, (size_t)(argc - 1) * sizeof *command);
    execv(launcher, command);
    free(command);
}
