/* nvcc's command line, taken apart. */
#ifndef CUBUILD_DRIVERS_NVCC_ARGS_H
#define CUBUILD_DRIVERS_NVCC_ARGS_H

#include "drivers/args.h"

#define HOST_EXTENSIONS ".c .cc .cpp .cxx"
#define LINKED_EXTENSIONS ".o .obj .a .so .lib"

/* Reads options files and the NVCC_*_FLAGS variables into `flags`. */
Args args_of_nvcc(Arena *arena, const Paths *paths, Strs argv);

typedef enum {
    WORD_OTHER,
    WORD_INPUT,
    WORD_OUTPUT,
    WORD_LANGUAGE,
    WORD_LINK,
    WORD_DEPFILE
} WordRole;

/* What dividing a command needs to know of it. */
typedef struct {
    WordRole *roles;       /* of each of its words */
    bool has_hidden_roles; /* an options file or a variable holds a word that has one */
    bool is_plain;         /* no option stands in the way of staging its compiles */
    bool links, has_mode, wants_depfile;
    const char *language, *output, *output_dir; /* each as given, or NULL */
    DepfileRequest depfile;                     /* as given */
} NvccLayout;

NvccLayout args_layout_of_nvcc(Arena *arena, Strs argv);

/* nvcc pastes its files' names, and their real paths, between the double quotes of shell lines.
 * Fails on a name of which the shell would run a part. `output` may be NULL. */
bool args_check_names(Arena *arena, Strs inputs, const char *output, Error *err);

#endif
