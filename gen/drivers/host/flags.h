/* What the flags of a gcc or clang command mean for reuse. */
#ifndef CUBUILD_DRIVERS_HOST_FLAGS_H
#define CUBUILD_DRIVERS_HOST_FLAGS_H

#include "drivers/args.h"

typedef struct {
    bool keeps_lines;  /* line numbers may reach the output */
    bool keeps_folder; /* so may the working folder */
    bool native_cpu, lto, sanitized;
    Strs definitions; /* the values of -D */
    Strs forced_includes;
    Strs tool_folders; /* of -B, for a CUDA source */
    Strs search_flags; /* those that can change where headers are looked for */
} HostFlags;

/* Whether this is one of clang's options for CUDA that read and write no file unseen. */
bool host_flag_is_for_cuda(const char *word);
/* Whether clang compiles this input as CUDA. `language` is that of the -x before it, or NULL. */
bool host_input_is_cuda(const char *path, const char *language);
/* Whether the next word is this option's value. */
bool host_flag_takes_value(const char *word);
/* Declines a command that reads or writes files which we would not see. For a CUDA source it
 * `makes` an object or device code, and otherwise a host object. */
Args args_of_host(Arena *arena, const Paths *paths, Strs argv, HostFlags *flags);

#endif
