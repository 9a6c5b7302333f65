/* The inside of the runner. runner.c chooses what starts when, and work.c carries out one action.
 */
#ifndef CUBUILD_BUILD_RUNNER_STATE_H
#define CUBUILD_BUILD_RUNNER_STATE_H

#include "build/progress.h"
#include "build/runner.h"
#include "build/schedule.h"
#include "report/recorder.h"

/* One build of those that share the pool. */
typedef struct {
    Build *build;
    const Graph *graph;
    Schedule schedule;
    size_t left;       /* of its pending actions */
    uint32_t first_id; /* in the record, of its first action */
    bool stopped;
} Part;

typedef struct {
    Arena *arena;
    const RunOptions *options;
    VEC(Part) parts;
    Session *session;
    Recorder *recorder;
    Progress progress;
    const char *latest_verb, *latest_label;
    size_t active, failed, reused;
    bool stopped;
} Runner;

/* The action may have ended by the time that this returns. */
void work_start(Runner *runner, Part *part, Node *node);
/* Completes an action whose inputs were made again and came out the same. */
void work_skip(Runner *runner, Part *part, Node *node);
/* With its cell's name, in a matrix. */
const char *work_verb(const Part *part, const Action *action);
/* Prints only under --explain. */
void work_explain(Runner *runner, const Part *part, const Action *action, const char *text);

#endif
