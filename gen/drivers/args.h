/* A compiler's command line, taken apart. */
#ifndef CUBUILD_DRIVERS_ARGS_H
#define CUBUILD_DRIVERS_ARGS_H

#include "plan/driver.h"

typedef enum {
    MAKES_OBJECT,
    MAKES_DEVICE_CODE,
    MAKES_DEVICE_LINK,
    MAKES_HOST_OBJECT,
    MAKES_LIST /* only a depfile */
} Makes;

typedef struct {
    /* Why the command must run as it is, or NULL. The rest is filled in even so, where it can be.
     */
    const char *declined;
    Makes makes;
    const char *compiler;
    /* Every argument but those about the output, the depfile and threads. Paths are rebased. */
    Strs flags;
    Strs inputs;
    /* Words that hold the value of an option which we do not know. They are in `flags` too. */
    Strs unknown_values;
    const char *output;
    DepfileRequest depfile;
    const char *host_compiler; /* -ccbin, or NULL */
    bool compiles;             /* see Invocation */
    bool rebased, relocatable, has_seed, native_gpu;
} Args;

Invocation args_invocation(const Args *args, DepfileStyle style);
/* Keeps the first reason. */
void args_decline(Arena *arena, Args *args, const char *format, ...) PRINTF_LIKE(3, 4);
/* The first input, as every checkout names it. */
const char *args_source_name(Arena *arena, const Paths *paths, const Args *args);
/* Sets `code` and `macros` for relocatable device code. `source` must be set. */
void args_identify_code(Arena *arena, const Paths *paths, const Args *args, Identity *identity);
/* A plan of one stage: the user's own command if it is `declined`, and otherwise `argv`. */
Plan args_plan_whole(const Request *request, const char *declined, Strs argv, const char *label,
                     uint64_t memory);

#endif
