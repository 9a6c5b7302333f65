/* Which actions the goals need, which of those are out of date and why, and in what order to run.
 */
#ifndef CUBUILD_BUILD_SCHEDULE_H
#define CUBUILD_BUILD_SCHEDULE_H

#include "build/journal.h"
#include "graph/graph.h"

typedef struct Node {
    const Action *action;
    enum { NODE_UNSEEN, NODE_VISITING, NODE_CLEAN, NODE_PENDING } state;
    /* Why it must run. NULL while that depends on what the actions before it will write. */
    const char *reason;
    size_t waiting_for;
    VEC(struct Node *) dependants;
    int64_t own_time, time_after; /* expected, in nanoseconds; the latter to the build's end */
} Node;

typedef struct {
    Arena *arena;
    const Graph *graph;
    Journal *journal;
    Node *nodes;
    Digest *rule_digests;
    VEC(Node *) pending; /* each after those that it needs */
    VEC(Node *) ready;   /* a heap */
} Schedule;

/* Fails on a cycle. */
bool schedule_plan(Arena *arena, const Graph *graph, Journal *journal, FileIds goals,
                   Schedule *schedule, Error *err);
/* The ready node with the longest chain after it, or NULL. */
Node *schedule_take(Schedule *schedule);
/* Whether `a` has a node to take, which is more urgent than any of `b`'s. */
bool schedule_is_ahead(const Schedule *a, const Schedule *b);
/* Makes the nodes that waited only for this one ready. */
void schedule_complete(Schedule *schedule, Node *node);

/* Why the action must run as things stand now, or NULL. */
const char *schedule_check(Schedule *schedule, const Action *action);
/* All that decides an action's result, apart from the content of files. */
Digest schedule_command_digest(const Schedule *schedule, const Action *action);

#endif
