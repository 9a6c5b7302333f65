/* cubuild launch: one compiler command of anyone's build. */
#include "base/path.h"
#include "cli/cli.h"
#include "cli/compiler.h"
#include "cli/launched.h"
#include "drivers/drivers.h"
#include "os/file.h"
#include "os/intercept.h"
#include "os/process.h"
#include "preload/names.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A wrapper may do anything with its arguments. So it runs as it is, and each compiler that it
 * starts comes back to the launcher. That needs the remote cache's credentials, which only a script
 * or a program with a compiler's name is trusted with. */
static int become_wrapper(Arena *arena, Strs argv) {
    const char *path = file_find_program(arena, argv.items[0], NULL);
    if (path && !env_get(JOB_VARIABLE) && intercept_start(arena, false) &&
        (file_is_script(path) || compiler_is_short_form(path_base(path))))
        execvp(argv.items[0], process_argv(arena, argv));
    return process_become(arena, argv);
}

/* Such a file can be read only once, or is another one in each process. */
static bool names_descriptor(Strs argv) {
    VEC_EACH (word, argv)
        if (strstr(*word, "/dev/stdin") || strstr(*word, "/dev/fd/") ||
            strstr(*word, "/proc/self/fd/"))
            return true;
    return false;
}

int cli_launch(Arena *arena, Strs args) {
    JobSpec spec = {.caller = FOR_LAUNCHER};
    const char *base = env_get("CUBUILD_BASE_DIR");
    for (; args.len >= 2 && str_among(args.items[0], "--base-dir --seed"); args.len -= 2) {
        *(str_eq(args.items[0], "--seed") ? &spec.seed : &base) = args.items[1];
        spec.caller = FOR_EMITTED_FILE;
        args.items += 2;
    }
    spec.only_plans = args.len && str_eq(args.items[0], "--check");
    args = (Strs){args.items + spec.only_plans, args.len - spec.only_plans, 0};
    Error err;
    if (!args.len || *args.items[0] == '-') {
        error_set(&err, STATUS_USAGE,
                  "launch takes a compiler and its arguments, as in "
                  "'cubuild launch nvcc -c kernel.cu'");
        return error_report(&err);
    }
    strs_append(arena, &spec.argv, compiler_without_launchers(args));
    const char *name = spec.argv.items[0];
    bool is_nvcc = names_nvcc(path_base(name));
    spec.driver = drivers_claiming(name);
    const char *program = spec.driver ? compiler_find(arena, name) : name;
    if (!program) {
        error_set(&err, 127, "cannot find the real %s%s", name,
                  is_nvcc ? ": put the toolkit's bin folder into PATH" : "");
        return error_report(&err);
    }
    spec.argv.items[0] = program;
    if (spec.driver)
        compiler_note_script(arena, program);
    /* A script named nvcc stands for nvcc, since toolkits come with such scripts. */
    bool is_wrapper = !spec.driver || (!is_nvcc && compiler_is_wrapper(arena, program));
    if (is_wrapper && spec.only_plans) {
        puts("not staged or cached: the compiler is not nvcc, gcc or clang. Those that it runs may "
             "be.");
        return STATUS_FAILED;
    }
    if (is_wrapper)
        return become_wrapper(arena, spec.argv);
    if ((env_get(JOB_VARIABLE) || names_descriptor(spec.argv)) && !spec.only_plans)
        return process_become(arena, spec.argv);
    setenv(JOB_VARIABLE, "1", 1);
    spec.driver = drivers_for_command(arena, spec.driver, spec.argv);
    return launched_run(arena, spec, base);
}
