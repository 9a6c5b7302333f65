/* Writes and checks the copies of a plan (plan/stage.h), with which stages start early. */
#ifndef CUBUILD_ENGINE_COPIES_H
#define CUBUILD_ENGINE_COPIES_H

#include "plan/stage.h"
#include "store/cache.h"

/* What is still to be replaced in the outputs of a stage that read a stand-in. Zero for nothing. */
typedef struct {
    const char *stand_in, *original;
} Renaming;

/* Each of these three returns false if it has written nothing. */

/* From the finished original. */
bool copy_write(const Copy *copy);
/* From an original whose maker still runs, if it has its ending. */
bool copy_write_early(const Copy *copy, Renaming renaming);
/* From what `maker` wrote in the run whose record has this key. */
bool copy_write_last(const Copy *copy, const Stage *maker, Cache *cache, Digest record);

bool copy_equals_original(const Copy *copy);

/* Zero unless the finished original can take the place of the stand-in. */
Renaming copy_renaming(Arena *arena, const Copy *copy);
/* False if one of the stage's outputs cannot be read or written. */
bool renaming_apply(Renaming renaming, const Stage *stage);

#endif
