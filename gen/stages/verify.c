/* CUBUILD_VERIFY: a job that reused anything is done again with no reuse, and must give the same.
 */
#include "stages/job_state.h"

#include <unistd.h>

bool verify_is_due(const Job *job) {
    return job->session->verify && job->result.rung != RUNG_NONE && !job->trace.uses_clock;
}

static bool inputs_were_edited(const Job *job) {
    VEC_EACH (input, job->trace.inputs)
        if (input->stamp != STAMP_UNKNOWN && input_is_outdated(input))
            return true;
    return false;
}

static void report_difference(Job *job, const Job *check) {
    const char *output = job->args.output;
    const char *reused = str_format(job->arena, "%s.reused", output);
    const char *compiled = str_format(job->arena, "%s.compiled", output);
    unlink(output);
    file_replace(reused, job->output, NULL);
    file_replace(compiled, check->output, NULL);
    job->session->cache->unsaved.differed++;
    Error err;
    error_set(&err, STATUS_FAILED,
              "CUBUILD_VERIFY: the cache gave a WRONG result at rung %d: a fresh compile %s.\n"
              "Compare %s with %s, and build with CUBUILD_NO_CACHE=1 meanwhile.",
              (int)job->result.rung, check->result.status ? "fails" : "differs", reused, compiled);
    job_fail(job, &err);
}

void verify_compare(Job *check) {
    Job *job = check->parent;
    if (check->result.status == STATUS_CANCELLED) {
        job->result.status = STATUS_CANCELLED;
        job_end(job);
    } else if (!check->result.status && bytes_eq(check->output, job->output)) {
        job->session->cache->unsaved.verified++;
        job_publish(job);
    } else if (inputs_were_edited(job)) {
        job_publish(job);
    } else {
        report_difference(job, check);
    }
}
