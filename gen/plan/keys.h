/* The keys of the cache. Everything that an entry depends on is in its key, or is checked when the
 * entry is found. */
#ifndef CUBUILD_PLAN_KEYS_H
#define CUBUILD_PLAN_KEYS_H

#include "deps/text.h"
#include "plan/driver.h"

/* Raising this disowns every whole result: those in a cache, and the objects in a build folder. A
 * stage has a version of its own. */
#define RESULT_VERSION "2"

/* Two keys for one thing. The loose one leaves aside what cannot reach the outputs, such as line
 * numbers, and is unset where there is no such thing. */
typedef struct {
    Digest loose, exact;
} Keys;

/* What stays the same for one object through all edits. */
typedef struct {
    Digest history; /* the key of its history */
    uint32_t seed;  /* keeps its id apart from those of other objects; never 0 */
} ObjectKeys;

/* `name` tells the object from every other. Where it is NULL, `output` must do. */
ObjectKeys keys_of_object(const Identity *identity, const char *name, const char *output);

/* Rung 1. `language` is that of the messages. */
Digest keys_of_command(const Identity *identity, Digest language);
Digest keys_of_manifest(Digest command, Digest source);
/* For the result of a command that ran whole, which only a manifest leads to. */
Digest keys_of_whole_result(Digest command, Inputs inputs, Bytes output);

/* Rungs 2 and 5. */
typedef struct {
    Texts texts;
    Digest tools;        /* of every stage after the preprocessors */
    Digest direct_reads; /* see Trace */
    Digest sizes;        /* of the source and its headers, if the output holds them */
    Digest sources;      /* see keys_of_sources; unset unless the plan `rereads_sources` */
    Digest language, folder;
    bool has_messages; /* a preprocessor printed something */
} ResultInputs;

/* A preprocessed text lacks the columns, the comments and the macros that a compile of the sources
 * themselves may record or quote. So the exact key of such a compile also holds this. */
Digest keys_of_sources(Digest command, Inputs inputs);
Keys keys_of_result(const Plan *plan, const ResultInputs *inputs, bool ignores_lines);

/* Of the record that leads to a result by its texts without the prototypes that they never name.
 * `bare` is their digest. */
Digest keys_of_bare_text(const Plan *plan, const ResultInputs *inputs, Digest bare);
/* Of the verdict on whether some prototypes cause messages. `contexts` is a digest of theirs. */
Digest keys_of_verdict(const Plan *plan, const ResultInputs *inputs, Digest contexts);

/* Rungs 3 and 4. */
typedef struct {
    const Text *text;    /* the preprocessed text that the stage reads, or NULL */
    VEC(Digest) files;   /* its other inputs */
    VEC(uint64_t) dates; /* the size and mtime of each dated file */
    Digest direct_reads;
    Digest essence; /* see Stage; unset if it has none */
    Digest locale;  /* of messages (store/locale.h) */
} StageInputs;

/* A stage's tools and options, without its inputs. */
Digest keys_of_context(const Stage *stage, Digest tools, Digest folder);
Keys keys_of_stage(const Stage *stage, Digest context, const StageInputs *inputs,
                   bool ignores_lines);
/* What to put into StageInputs, from what a stage's `essence` has returned. */
Digest keys_of_essence(const Stage *stage, Digest tools, Digest essence, Digest language);
Digest keys_of_probe(Digest context, Digest fingerprint, bool is_renumbered);

/* The key to store under: the loose one, unless there is none or the entry may hold line
 * numbers. `seed` is 0 unless the entry holds the seed. */
Digest keys_choose(Keys keys, bool printed_lines, uint32_t seed);

/* Every key under which an entry may have been stored, the likeliest first. */
typedef struct {
    struct {
        Digest key;
        bool holds_seed;
    } items[4];
    size_t len;
} Candidates;

/* `seed` is 0 if the entry cannot hold one. */
Candidates keys_to_try(Keys keys, uint32_t seed);

#endif
