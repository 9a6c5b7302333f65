#include "engine/results.h"

static Digest source_times(Inputs inputs) {
    Digest times = {0};
    VEC_EACH (input, inputs)
        if (input->listed)
            digest_add_number(&times, (uint64_t)file_info(input->path).mtime);
    return times;
}

static bool load(const Results *results, Digest key, Inputs inputs, ResultRecord *record) {
    return result_load(results->store->cache, results->arena, key, record) &&
           digests_confirm(results->store->digests, record->hidden) &&
           (!results->needs_mtimes || !digest_is_set(record->mtimes) ||
            digest_eq(record->mtimes, source_times(inputs)));
}

Found results_find_by_content(const Results *results, Digest manifest) {
    Found found = {0};
    if (manifest_find(results->store->digests, results->arena, manifest, results->conditions,
                      &found.variant) &&
        load(results, found.variant.result, found.variant.inputs, &found.record))
        found.key = found.variant.result;
    return found;
}

Found results_find_by_text(const Results *results, Candidates candidates, const Plan *plan,
                           Trace *trace) {
    for (size_t i = 0; i < candidates.len; i++) {
        Found found = {candidates.items[i].key, .holds_seed = candidates.items[i].holds_seed};
        if (load(results, found.key, trace->inputs, &found.record) &&
            locale_holds(found.record.locale) &&
            (!plan->would_read || plan->would_read(plan, trace, found.record.hidden)))
            return found;
    }
    return (Found){0};
}

bool results_store(const Results *results, Digest key, ResultRecord record, const Plan *plan,
                   Inputs inputs) {
    /* The preprocessed text is a snapshot of the listed files, but the others are read later. */
    VEC_EACH (input, inputs)
        if ((!input->listed || plan->rereads_sources) && input_is_outdated(input))
            return false;
    if (!inputs_settled(record.hidden) ||
        (plan->rereads_sources && !digests_confirm(results->store->digests, inputs)))
        return false;
    record.locale = locale_of_messages(record.messages);
    if (plan->holds_mtimes)
        record.mtimes = source_times(inputs);
    result_store(results->store->cache, key, &record);
    store_share(results->store, RECORD_RESULT, key);
    return true;
}

Conditions results_conditions(const Results *results, const Plan *plan, const Trace *trace,
                              bool holds_seed) {
    /* Another checkout would not name a header by this checkout's absolute path. */
    bool holds_folder = plan->holds_folder;
    VEC_EACH (input, trace->inputs)
        holds_folder |= input->listed && paths_rebase(results->arena, &trace->site->paths,
                                                      input->path) != input->path;
    return (Conditions){holds_folder ? results->conditions.folder : (Digest){0},
                        holds_seed ? results->conditions.seed : (Digest){0}};
}
