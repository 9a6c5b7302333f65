/* The architectures that add nothing to a build, as its objects show, and what they cost. */
#ifndef CUBUILD_REPORT_SURPLUS_H
#define CUBUILD_REPORT_SURPLUS_H

#include "report/analysis.h"

typedef struct {
    const char *path;
    const char *label; /* that of the action that makes it */
} BuiltObject;
typedef VEC(BuiltObject) BuiltObjects;

/* `objects` are those of the build folders; a launcher's record names its own. Finds none unless
 * the build ended well, and every object can be read and is no newer than the record. */
Surpluses surplus_find(Arena *arena, const Recording *recording, BuiltObjects objects);

#endif
