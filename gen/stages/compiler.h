/* What a host compiler says about itself under a set of flags. */
#ifndef CUBUILD_STAGES_COMPILER_H
#define CUBUILD_STAGES_COMPILER_H

#include "base/digest.h"
#include "base/map.h"
#include "base/str.h"

typedef struct {
    bool answered;
    Strs dirs;          /* searched for headers, in order */
    size_t first_angle; /* the dirs before this one serve only #include "..." */
    Strs missing_dirs;  /* would be searched if they existed */
    Strs programs;      /* the driver, the compiler proper and the assembler */
} Compiler;

/* Asks once, and keeps the answer in `known`, in `arena`. `env` is NAME=value. */
const Compiler *compiler_ask(Arena *arena, Map *known, const char *program, Strs flags, Strs env);

/* A wrapper around the compiler can take flags, or the compiler itself, from any variable. For one
 * this is a digest of the command that it would run now. Unset for gcc or clang itself. */
Digest compiler_unwrap(Arena *arena, Map *known, const char *program, const char *cwd);

#endif
