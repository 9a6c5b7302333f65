/* A plan: the stages that make one command's output. A driver writes it, and after that it does not
 * change. The edges between stages follow from their files. */
#ifndef CUBUILD_PLAN_STAGE_H
#define CUBUILD_PLAN_STAGE_H

#include "deps/text.h"
#include "deps/trace.h"
#include "pool/pool.h"

typedef enum {
    FILE_PLAIN,
    FILE_ID,   /* tells the object from others in a link; may hold the seed, or be left unwritten */
    FILE_STUB, /* generated code that launches kernels; holds its own path and line numbers */
    FILE_UNUSED /* is written, and read by no stage */
} FileRole;

typedef struct {
    const char *path;
    FileRole role;
} StageFile;
typedef VEC(StageFile) StageFiles;

/* A copy of one stage's output, which other stages read in its place so that they can start before
 * that stage has ended. The engine fills it with a guess. If the original turns out to differ, all
 * that was made from the guess is dropped and made again. */
typedef struct {
    const char *path, *original;
    /* If set, the original is written early, and the guess is its content once it ends in this.
     * Otherwise the guess is what its maker wrote last time. */
    const char *ending;
    /* The guess if there was no last time, for a copy with one reader; or NULL. The reader only
     * quotes it, so an original of the same length can be put in its place in what that wrote. */
    const char *stand_in;
} Copy;

/* What to expect of a stage that has never run. */
typedef struct {
    int64_t nanoseconds;
    uint64_t memory;
    unsigned memory_per_byte;      /* more for each byte of its inputs */
    unsigned memory_per_gauge;     /* more for each byte that the plan's gauge needed */
    unsigned nanoseconds_per_byte; /* known only when it starts, so no priority depends on this */
} Estimate;

typedef struct Stage Stage;

/* A cheaper way to a key for a stage. A probe is a short stage that reads the same preprocessed
 * text and id. Two texts whose probes have one fingerprint give the same outputs, except for the
 * stub, which the probe writes too. The stage must read a text and an id, and write a stub. */
typedef struct {
    /* The probe's files have the roles of the stage's, and are in `folder`. */
    Stage (*make_probe)(Arena *arena, const Stage *stage, const char *folder);
    /* Of a probe that has run. Unset when its outputs cannot be read. */
    Digest (*fingerprint)(const Stage *probe);
    /* A summary of the code that the stage surely used, and whether a new text changes that code.
     */
    Bytes (*outline)(Arena *arena, Bytes text, Bytes stub);
    bool (*is_edited)(Bytes outline, Bytes text);
} Shortcut;

struct Stage {
    const char *label; /* for people, and to find the stage's times again */
    Command command;
    StageFiles inputs, outputs; /* the intermediate files, all of them */
    Estimate estimate;
    Threads threads;
    Resumable resumable; /* the engine adds the digest of `tools` */

    /* Its key is made of these, and of its inputs. */
    const char *key_version; /* NULL when its outputs are not worth storing */
    Strs tools;              /* paths: its program first, and "" for a file that is missing */
    Strs options;            /* its arguments, without the paths of intermediate files */
    const char *environment; /* what the tool itself reads from variables, or NULL */

    bool preprocesses;        /* its output is preprocessed text */
    bool is_silent;           /* a later stage prints its messages again, so they are not shown */
    bool links;               /* it reads the objects that the plan's trace has summed up */
    bool ignores_lines;       /* line numbers reach none of its outputs but the stub */
    bool stub_ignores_lines;  /* the stub's line numbers cannot reach the command's output */
    bool stub_is_compiled;    /* a later stage may quote the stub in a message */
    bool messages_lack_lines; /* its messages hold no line numbers of the source */
    bool holds_folder;        /* its outputs hold the working folder's path */
    bool needs_essence;       /* it has no key but by `essence` */
    bool uses_remote;         /* its outputs are worth a round trip to the remote cache */
    bool is_heavy;            /* worth running on another machine, which must have these files: */
    Strs toolkit_files, other_files;

    /* Each of the rest may be NULL. */
    const Shortcut *shortcut;
    /* All that decides its outputs besides its tools, where that is less than its options and its
     * inputs. Called when those are there. `text` is the preprocessed text that it reads, if any.
     * Unset when the inputs cannot be read. */
    Digest (*essence)(const Stage *stage, const Text *text);
    /* If its messages hold this, they may not be the compiler's own, and the command is planned
     * again with `is_plain`. "" stands for any message or failure. */
    const char *doubtful;
    /* The files whose size and mtime it records. Called when its inputs are there. */
    Strs (*dated_files)(Arena *arena, const Stage *stage);
    /* Called just before it runs. If it returns false, the stage has failed. */
    bool (*prepare)(Arena *arena, const Stage *stage);
    /* Called once after it has run. True when `again` must run, and count in its place. */
    bool (*amend)(Arena *arena, const Stage *stage, const Outcome *outcome, Stage *again);
    const void *detail; /* the driver's own */
};

typedef enum {
    PLAN_IN_STAGES,
    PLAN_WHOLE,   /* one stage makes the output, which only rung 1 can reuse */
    PLAN_AS_GIVEN /* one stage runs the user's own command, and nothing is stored */
} PlanKind;

typedef struct Plan Plan;
struct Plan {
    PlanKind kind;
    VEC(Stage) stages; /* in the order of their messages; each needs only earlier ones */
    VEC(Copy) copies;
    const char *unstaged; /* what in the compiler's own plan could not be followed, or NULL */
    const char *declined; /* why it runs as given */
    const char *caveat;   /* what reuse is off for this compiler, or NULL */
    int failure_status; /* the compiler's exit status whichever stage fails, or 0 for the stage's */
    Bytes warnings;     /* that the compiler printed about its command line */
    const char *gauge;  /* the label of the stage that only parses, from which others are estimated;
                           or NULL */

    Digest options;       /* all that decides the output, but for the files that are read */
    bool ignores_lines;   /* line numbers do not reach the output by themselves */
    bool rereads_sources; /* the text is only for the key, and the last stage reads the sources */
    bool warnings_are_errors; /* with that, how the code is spelled can make it fail */
    bool lambdas_hold_lines;  /* they do where the code asks for the name of a lambda */
    bool holds_folder;        /* the output may hold the working folder's path */
    bool holds_mtimes;        /* it holds the mtimes and sizes of its sources */
    bool holds_seed;          /* it holds the seed, whatever the ids say */
    const char *seed_in_id;   /* how an id spells the seed */
    const char *stub_in_text; /* what a message holds if it quotes a stub */
    /* For leaving out prototypes that the code never names (deps/prototypes.h): the end of the name
     * of the header that the compiler puts first, or NULL to leave out none; and the options that
     * decide what is said of a prototype, which are the same for many sources. */
    const char *preamble;
    Digest shared_options;

    /* Adds all that the command reads, starting with its source. For a plan in stages it is called
     * after the preprocessors, with the headers that they entered. For another, after its stage. */
    void (*trace)(const Plan *plan, Trace *trace, Inputs headers);
    /* Adds and returns what only the last stage turned out to read. May be NULL. */
    Inputs (*trace_late)(const Plan *plan, Trace *trace);
    /* Whether the last stage would find those same files now. A key leaves out the folders in which
     * they are looked for. Adds the places that it tries. May be NULL. */
    bool (*would_read)(const Plan *plan, Trace *trace, Inputs late);
    const void *detail; /* the driver's own */
};

/* The first file with this role, or NULL. */
static inline const StageFile *stage_file(StageFiles files, FileRole role) {
    VEC_EACH (file, files)
        if (file->role == role)
            return file;
    return NULL;
}

/* The copy with this path, or NULL. */
static inline const Copy *plan_copy_at(const Plan *plan, const char *path) {
    VEC_EACH (copy, plan->copies)
        if (str_eq(copy->path, path))
            return copy;
    return NULL;
}

/* Whether the stage writes this file, or the original of this copy. */
static inline bool plan_stage_makes(const Plan *plan, const Stage *stage, const char *path) {
    const Copy *copy = plan_copy_at(plan, path);
    VEC_EACH (file, stage->outputs)
        if (str_eq(file->path, copy ? copy->original : path))
            return true;
    return false;
}

#endif
