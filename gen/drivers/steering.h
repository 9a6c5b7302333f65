/* What decides a compiler's output without standing on its command line. Each function adds to a
 * key. */
#ifndef CUBUILD_DRIVERS_STEERING_H
#define CUBUILD_DRIVERS_STEERING_H

#include "deps/trace.h"

/* Of those that are set. `names` are separated by spaces. */
void steering_add_variables(Digest *key, const char *names);
/* The real path that `search` (NULL for PATH) leads to. The program's content is an input. */
void steering_add_program(Site *site, Digest *key, const char *name, const char *search);
/* What -march=native is worked out from. */
void steering_add_processor(Arena *arena, Digest *key);

/* How to make a compiler print the commands that it would run, and run none. */
typedef struct {
    const char *own_names; /* a compiler that is no wrapper has one of these in its name */
    const char *flags;
    const char *mark; /* starts the line of each command */
} DryRunStyle;

/* A wrapper around a compiler can take flags, or the compiler itself, from any variable. If
 * `program` is one, this adds the commands that its dry run prints. It blocks, once for each site
 * and set of arguments. `flag` is one more argument, or NULL. */
void steering_add_wrapper(Site *site, Digest *key, const DryRunStyle *style, const char *program,
                          const char *flag);

#endif
