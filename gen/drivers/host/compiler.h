/* What gcc or clang says about itself under a set of flags, and what it read. nvcc's driver uses
 * this for its host compiler too. */
#ifndef CUBUILD_DRIVERS_HOST_COMPILER_H
#define CUBUILD_DRIVERS_HOST_COMPILER_H

#include "deps/search_path.h"
#include "drivers/host/flags.h"
#include "drivers/steering.h"

#define HOST_VARIABLES                                                                             \
    "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH COMPILER_PATH GCC_EXEC_PREFIX SOURCE_DATE_EPOCH "     \
    "CCC_OVERRIDE_OPTIONS CLANG_NO_DEFAULT_CONFIG GCC_ROOT"

/* gcc names a system header by its real path where that is shorter, which hides the name that it
 * was asked for. This option stops that. */
#define KEEP_HEADER_NAMES "-fno-canonical-system-headers"

/* In a job's folder: what the host compile read. */
#define HOST_DEPFILE "host.d"

extern const DryRunStyle HOST_DRY_RUN;

typedef struct {
    bool answered, is_gcc;
    bool keeps_lines;       /* as in HostFlags, for the flags in its configuration files */
    bool has_hidden_inputs; /* through those flags */
    int version;            /* the major one */
    SearchFolders folders;
    Digest folders_then; /* what those paths led to when it answered */
    Strs programs;       /* the driver, the compiler proper, the assembler, and files of options */
} Compiler;

/* Sets `compiler` from what the process knows, or from `answers` once those hold the outcomes of
 * all that earlier calls asked. Otherwise returns the next question. `env` is NAME=value. */
Questions compiler_ask(Request *request, const char *program, const HostFlags *flags, Strs env,
                       Outcomes answers, const Compiler **compiler);

/* Why the command must run as it was given, or NULL. It must if the compiler cannot reach a folder
 * by its fixed name, or if `needs_trace` and what it reads cannot be traced. */
const char *compiler_why_declined(const Request *request, const Compiler *compiler,
                                  bool needs_trace);
/* The options that give fixed folders their readable names, if the compiler knows them. */
Strs compiler_name_options(const Request *request, const Compiler *compiler);
/* The program, the seed and those options. They come first, so that the user's own win. */
Strs compiler_begin_command(const Request *request, const Compiler *compiler, const char *program,
                            const HostFlags *flags);

typedef struct {
    const Compiler *compiler;
    const HostFlags *flags;
    const char *source; /* may be NULL */
    Inputs headers;
    bool keeps_names;     /* it was given KEEP_HEADER_NAMES, if it is gcc */
    bool may_precompiled; /* it compiled the source itself, and so may have read a precompiled
                             header */
} Preprocessing;

/* Adds the source, its headers, where they were looked for, and the compiler's programs. */
void compiler_trace(Trace *trace, Preprocessing run);
/* The files that a depfile names. Marks the trace as incomplete if there is none. */
Inputs compiler_read_depfile(Trace *trace, const char *path, DepfileStyle style);

#endif
