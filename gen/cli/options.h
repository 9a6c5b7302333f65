/* The command line, as typed. What a build folder remembers is merged in while configuring. */
#ifndef CUBUILD_CLI_OPTIONS_H
#define CUBUILD_CLI_OPTIONS_H

#include "base/error.h"
#include "base/str.h"
#include "pool/pool.h"

/* A value that was not typed is NULL, 0 or false. */
typedef struct {
    Strs args;                 /* all of them, without the command's name */
    Strs words;                /* those that are not options */
    size_t words_after_dashes; /* how many of the words follow "--" */

    const char *root;      /* -C, or the current folder: absolute, with no symbolic link */
    const char *build_dir; /* -B, or "build", taken from the root: absolute, with none either */

    const char *arch, *profile, *toolkit, *cxx, *cudacxx, *python;
    const char *target, *sysroot, *emulator;
    Strs defines; /* name=value */
    bool fresh;

    PoolOptions pool;
    bool keep_going, dry_run, verbose, explain, no_cache;

    const char *prefix;
    bool no_build;

    Strs gpus;
    const char *under;
    bool kernels, all;

    const char *junit, *format, *shard;
    Strs cells;
    bool require_gpu, list, build, test, run, watch;

    const char *html, *trace, *cores;

    const char *from_cmake;

    struct Round *round; /* in a round of `cubuild watch` (round.h); otherwise NULL */

    bool standalone, json, zero, types, help, version;
} Options;

/* Each option belongs to a group, and each command takes some groups. */
enum {
    TAKES_FOLDERS = 1 << 0,
    TAKES_TOOLS = 1 << 1,
    TAKES_CONFIGURATION = 1 << 2,
    TAKES_RUNNER = 1 << 3,
    TAKES_STANDALONE = 1 << 4,
    TAKES_JSON = 1 << 5,
    TAKES_ZERO = 1 << 6,
    TAKES_INIT = 1 << 7,
    TAKES_INSTALL = 1 << 8,
    TAKES_DRY_RUN = 1 << 9,
    TAKES_GPU = 1 << 10,
    TAKES_INSPECT = 1 << 11,
    TAKES_UNDER = 1 << 12,
    TAKES_TESTS = 1 << 13,
    TAKES_MATRIX = 1 << 14,
    TAKES_NO_BUILD = 1 << 15,
    TAKES_REPORT = 1 << 16,
    TAKES_WATCH = 1 << 17,
    TAKES_SEQUEL = 1 << 18,
    TAKES_LIST = 1 << 19,
    TAKES_PROJECT = TAKES_FOLDERS | TAKES_TOOLS | TAKES_CONFIGURATION,
    TAKES_ALL_OF_WATCH = TAKES_PROJECT | TAKES_RUNNER | TAKES_SEQUEL | TAKES_TESTS | TAKES_UNDER,
};

/* Where the first argument that is no option or option's value stands, or `args.len`. */
size_t options_first_word(Strs args);
bool options_parse(Arena *arena, Strs args, const char *command, unsigned groups, Options *options,
                   Error *err);
void options_print_help(unsigned groups);

#endif
