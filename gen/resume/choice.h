/* Whether to resume, and where to stop for later compiles. This decides from facts alone. */
#ifndef CUBUILD_RESUME_CHOICE_H
#define CUBUILD_RESUME_CHOICE_H

#include "resume/cuts.h"

/* In nanoseconds. Nothing is kept that would save less. */
#define CHOICE_LEAST_GAIN 150000000
#define CHOICE_NO_ROOM "no room to keep the headers"
#define CHOICE_TOO_FEW "too few recent texts begin alike"

/* A recent run of the same tool with the same options. Here and below, a beginning is given as the
 * number of cuts that it reaches, so 0 is none. */
typedef struct {
    size_t shared;    /* the beginning that its text has in common with ours */
    bool is_own;      /* it was of the same source */
    bool has_printed; /* messages of a kind that rules out resuming */
    bool was_resumed;
    bool has_failed;     /* resuming it went wrong in a way that is likely to recur */
    int64_t nanoseconds; /* that it would have taken afresh; 0 if it has not ended */
    Bytes notes;         /* of its way of resuming */
} Sighting;
typedef VEC(Sighting) Sightings;

typedef struct {
    const Cuts *cuts;
    Sightings sightings; /* the latest first */
    size_t ready;        /* the longest beginning that has been parsed already */
    size_t witnesses;    /* how many sightings must share a beginning before it is worth parsing */
    bool may_prepare;
    bool is_forced; /* resume whether or not it pays */
} ChoiceFacts;

typedef struct {
    size_t beginning;     /* more than `ready` if it is to be parsed now */
    bool is_own;          /* a new beginning is likely to serve this source alone */
    const char *obstacle; /* why it is 0 */
} Choice;

/* An obstacle if recent runs say that an attempt would be wasted, or NULL. */
const char *choice_rules_out(const ChoiceFacts *facts);
Choice choice_make(const ChoiceFacts *facts);

#endif
