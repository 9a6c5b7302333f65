/* Loads and stores the results of whole commands, which rungs 1, 2 and 5 reuse. */
#ifndef CUBUILD_ENGINE_RESULTS_H
#define CUBUILD_ENGINE_RESULTS_H

#include "plan/keys.h"
#include "store/store.h"

/* One command's view of the store. */
typedef struct {
    Arena *arena;
    Store *store;
    Conditions conditions; /* as they are now */
    /* With line information an output holds its sources' mtimes. An old one does no harm to a
     * build, but CUBUILD_VERIFY would take it for a difference, so there it must make a miss. */
    bool needs_mtimes;
} Results;

typedef struct {
    Digest key; /* unset when nothing was found */
    ResultRecord record;
    Variant variant; /* that led to it, at rung 1 */
    bool holds_seed; /* at the other rungs */
} Found;

Found results_find_by_content(const Results *results, Digest manifest);
Found results_find_by_text(const Results *results, Candidates candidates, const Plan *plan,
                           Trace *trace);

/* Fills in the record's locale and mtimes. Stores nothing, and returns false, if one of the files
 * that the stages read by themselves has changed since it was traced. */
bool results_store(const Results *results, Digest key, ResultRecord record, const Plan *plan,
                   Inputs inputs);
/* The conditions under which rung 1 may give a result of this plan. */
Conditions results_conditions(const Results *results, const Plan *plan, const Trace *trace,
                              bool holds_seed);

#endif
