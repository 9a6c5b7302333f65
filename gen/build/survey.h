/* Gathers the premises of a build, as far as they concern files that a user may edit. */
#ifndef CUBUILD_BUILD_SURVEY_H
#define CUBUILD_BUILD_SURVEY_H

#include "build/premises.h"
#include "graph/graph.h"

typedef struct {
    const Graph *graph;
    FileIds goals;
    bool with_tests; /* the programs of the tests count too, since they may be scripts */

    Premises before;
    int64_t since; /* the file time at which the build began */
    Stamp journal; /* as it was then */
} Survey;

/* What configuring looked at. The graph may be that of a description which failed. */
Premises survey_configuring(Arena *arena, const Graph *graph);
/* That, and all that the goals may read, as it is now. Makes the root the current folder. */
Premises survey_before_build(Arena *arena, Survey *survey);
/* The same with what the build has learnt, each as it was before the build read it. */
Premises survey_after_build(Arena *arena, const Survey *survey, bool failed);

#endif
