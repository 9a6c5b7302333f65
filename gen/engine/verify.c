#include "engine/verify.h"

#include "pool/pool.h"

#include <unistd.h>

void verify_take_compile(Verification *verification, const JobResult *fresh, const Trace *trace) {
    Arena *arena = verification->arena;
    CheckFacts *facts = &verification->facts;
    bool has_output = !fresh->status && fresh->output.data;
    facts->fresh[facts->compiles++] = has_output ? digest_of(fresh->output) : (Digest){0};
    facts->ran_whole = fresh->unstaged;
    VEC_EACH (input, trace->inputs)
        facts->inputs_were_edited |= input->stamp != STAMP_UNKNOWN && input_is_outdated(input);
    verification->fresh = (JobResult){fresh->status, .output = bytes_copy(arena, fresh->output)};
    VEC_EACH (message, fresh->messages)
        VEC_PUSH(arena, &verification->fresh.messages,
                 (Message){message->step, bytes_copy(arena, message->out),
                           bytes_copy(arena, message->err)});
}

static void report_difference(const Verification *verification, JobResult *result) {
    Arena *arena = verification->arena;
    const char *output = result->invocation.output;
    const char *reused = str_format(arena, "%s.reused", output);
    const char *compiled = str_format(arena, "%s.compiled", output);
    if (!result->invocation.only_lists)
        unlink(output);
    file_replace(reused, result->output, NULL);
    file_replace(compiled, verification->fresh.output, NULL);
    Error err;
    error_set(&err, STATUS_FAILED,
              "CUBUILD_VERIFY: the cache gave a WRONG result %s: a fresh compile differs.\n"
              "Compare %s with %s, and build with CUBUILD_NO_CACHE=1 meanwhile.",
              result->rung ? str_format(arena, "at rung %d", (int)result->rung) : "by resuming",
              reused, compiled);
    job_result_fail(arena, result, &err);
}

/* The machine may be the cause, so this says nothing about the cache. */
static void report_failed_compile(const Verification *verification, JobResult *result) {
    result->messages = verification->fresh.messages;
    Error err;
    error_set(&err, STATUS_FAILED,
              "CUBUILD_VERIFY: %s could not be checked, because the fresh compile failed",
              result->invocation.output);
    job_result_fail(verification->arena, result, &err);
}

bool verify_needs_compile(Verification *verification, JobResult *result, const Trace *trace,
                          Stats *stats) {
    if (verification->fresh.status == STATUS_CANCELLED) {
        result->status = STATUS_CANCELLED;
        return false;
    }
    CheckFacts *facts = &verification->facts;
    facts->is_asked_for = true;
    facts->rung = result->rung;
    facts->was_resumed = result->timeline.resumed.len;
    facts->uses_clock = trace->uses_clock;
    facts->reused = digest_of(result->output);
    Check check = ladder_for_check(facts);
    stats->verified += check == CHECK_EQUAL;
    stats->differed += check == CHECK_DIFFERENT;
    if (check == CHECK_DIFFERENT)
        report_difference(verification, result);
    else if (check == CHECK_FAILED)
        report_failed_compile(verification, result);
    return check == CHECK_COMPILE;
}
