/* What a user's helpers have lately been asked to parse. Each run leaves a small file with the
 * digests of its cuts, so that launchers, which know nothing of each other, can see what they
 * share. The files only guide the choice: no result depends on them. */
#ifndef CUBUILD_RESUME_SIGHTINGS_H
#define CUBUILD_RESUME_SIGHTINGS_H

#include "resume/choice.h"

typedef struct {
    const char *folder; /* the holders' */
    Digest family;      /* of the tool and its options */
    const char *source;
    const char *text; /* its path, which is another in each job */
    const Cuts *cuts;
    int64_t started; /* by clock_wall */
} Subject;

/* Returns the family's runs in other jobs, and records that this one has begun. */
Sightings sightings_begin(Arena *arena, const Subject *subject);
/* `ending` needs neither `shared` nor `is_own`. */
void sightings_end(const Subject *subject, Sighting ending);

#endif
