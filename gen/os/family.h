/* Processes with their descendants, as /proc shows them. */
#ifndef CUBUILD_OS_FAMILY_H
#define CUBUILD_OS_FAMILY_H

#include "base/str.h"

typedef struct {
    int pid, parent;
    uint64_t resident; /* bytes */
} Relative;
typedef VEC(Relative) Family;

/* The running processes, of which those from before `eldest` may be left out. 0 asks for all. */
Family family_census(Arena *arena, int eldest);
/* The process and those of its descendants that the census has, as they are now, each after its
 * parent. */
Family family_of(Arena *arena, Family census, int pid);
/* Sends SIGKILL to a process and to its descendants. */
void family_kill(int pid);

#endif
