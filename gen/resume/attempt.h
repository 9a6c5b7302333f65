/* What the ways of resuming have in common. */
#ifndef CUBUILD_RESUME_ATTEMPT_H
#define CUBUILD_RESUME_ATTEMPT_H

#include "pool/executors/resume.h"
#include "resume/choice.h"

typedef struct {
    Arena *arena;
    const ResumeOrder *order; /* its folder exists, and is empty */
    const char *holders;      /* their folder */
    Digest family;
    Bytes text; /* that the tool reads */
    Cuts cuts;
    ChoiceFacts facts; /* but for `ready` and `witnesses` */
} Attempt;

typedef struct {
    const char *obstacle;    /* why the tool must run afresh, or NULL */
    bool has_failed;         /* the same would go wrong again */
    const char *failed_note; /* if set, it would only while the notes hold this */
    Outcome outcome;         /* without an obstacle */
    int64_t cpu;             /* of processes that we did not wait for, whatever came of them */
    int64_t head_start; /* the CPU time that a fresh run would have needed besides the outcome's */
} Resumed;

typedef struct {
    Cuts (*cut)(Arena *arena, Bytes text);
    /* Of all but the text that decides the tool's state at a cut, leaving out what names the
     * source. Unset, with an obstacle, if the tool cannot be resumed. */
    Digest (*family)(Arena *arena, const ResumeOrder *order, const char **obstacle);
    Resumed (*run)(const Attempt *attempt);
    bool must_be_silent; /* a run that prints anything has to be done afresh */
    /* What later runs should know of one that has ended; may be NULL. */
    Bytes (*notes)(const Attempt *attempt);
} Way;

extern const Way HELD_PREPROCESSOR, HELD_FRONT_END, PRECOMPILED_HEADER;

#endif
