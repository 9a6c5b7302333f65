#include "cli/compiler.h"

#include "base/path.h"
#include "os/file.h"
#include "os/process.h"
#include "preload/names.h"

#include <stdlib.h>

/* The real paths of the scripts that launchers above this process have run, one on each line. */
#define LAUNCHED "CUBUILD_LAUNCHED"

bool compiler_is_short_form(const char *name) {
    return names_compiler(name) || names_other_cache(name) ||
           str_among(name, "nvcc_wrapper mpicc mpicxx mpic++");
}

Strs compiler_without_launchers(Strs command) {
    while (command.len > 1 && *command.items[1] != '-') {
        const char *name = path_base(command.items[0]), *next = command.items[1];
        bool is_us = str_eq(name, "cubuild");
        size_t words = is_us && str_eq(next, "launch") ? 2 : 1;
        if (is_us && words == 1 && !compiler_is_short_form(next) && !strchr(next, '/'))
            break;
        if ((!is_us && !names_other_cache(name)) || words == command.len ||
            *command.items[words] == '-')
            break;
        command = (Strs){command.items + words, command.len - words, 0};
    }
    return command;
}

/* Another cache's link would look for the compiler as we do, and could find ours. */
static bool is_real(Arena *arena, const char *path) {
    const char *real = file_is_program(path) ? file_real_path(arena, path) : NULL;
    return real && !str_eq(path_base(real), "cubuild") && !names_other_cache(path_base(real)) &&
           !file_is_same(file_info(real), file_info("/proc/self/exe")) &&
           !(env_get(LAUNCHED) && strs_contain(str_split(arena, env_get(LAUNCHED), "\n"), real));
}

static void add_toolkit(Arena *arena, Strs *folders, const char *root) {
    if (root)
        VEC_PUSH(arena, folders, path_join(arena, root, "bin"));
}

const char *compiler_find(Arena *arena, const char *name) {
    /* PyTorch takes its headers and libraries from this toolkit, whichever nvcc is in PATH. */
    const char *home = env_get("CUDA_HOME") ? env_get("CUDA_HOME") : env_get("CUDA_PATH");
    if (str_eq(name, "nvcc") && home && env_get("PYTORCH_NVCC") &&
        is_real(arena, path_join(arena, home, "bin/nvcc")))
        return path_join(arena, home, "bin/nvcc");
    const char *found = file_find_program(arena, name, NULL);
    if (found ? is_real(arena, found) : strchr(name, '/') != NULL)
        return found;
    Strs folders = str_split(arena, env_get("PATH") ? env_get("PATH") : "", ":");
    if (names_nvcc(path_base(name))) {
        add_toolkit(arena, &folders, env_get("CUDA_HOME"));
        add_toolkit(arena, &folders, env_get("CUDA_PATH"));
        add_toolkit(arena, &folders, env_get("CUDAToolkit_ROOT"));
        add_toolkit(arena, &folders, "/usr/local/cuda");
    }
    VEC_EACH (folder, folders)
        if (is_real(arena, path_join(arena, *folder, path_base(name))))
            return path_join(arena, *folder, path_base(name));
    return NULL;
}

void compiler_note_script(Arena *arena, const char *path) {
    const char *real = file_is_script(path) ? file_real_path(arena, path) : NULL;
    const char *others = env_get(LAUNCHED);
    if (real)
        setenv(LAUNCHED, str_format(arena, "%s\n%s", real, others ? others : ""), 1);
}

bool compiler_is_wrapper(Arena *arena, const char *path) {
    const char *real = file_real_path(arena, path);
    return !real || !names_compiler(path_base(real)) || file_is_script(real);
}
