/* Each look-up here only fills the local cache, and then tries the same rung again. A command that
 * misses everywhere waits for one round trip at rung 1, one at rung 2, and one before each cicc,
 * ptxas and nvlink, with no slot held. */
#include "stages/job_state.h"

/* One question to the remote cache, and where its answer leads. */
typedef struct Question {
    Job *job;
    Step *step;
    Wants wants;
    void (*then)(struct Question *question);
    Digest manifest;
    Variant variant;
    Wake *done;
    void *context;
} Question;

static Remote *remote_of(const Job *job) {
    return job->cache ? job->session->remote : NULL;
}

static Question *new_question(Job *job, Step *step) {
    Question *question = ARENA_NEW(job->arena, Question);
    *question = (Question){job, .step = step};
    return question;
}

static void want(Question *question, RecordKind kind, Digest key) {
    VEC_PUSH(question->job->arena, &question->wants, (Want){kind, .key = key});
}

static bool found(const Question *question, RecordKind kind) {
    VEC_EACH (item, question->wants)
        if (item->kind == kind && item->found)
            return true;
    return false;
}

static void on_answer(void *context) {
    Question *question = context;
    pool_hold(question->job->session->pool, -1);
    question->then(question);
}

static bool ask(Question *question, void (*then)(Question *question)) {
    Job *job = question->job;
    question->then = then;
    bool asked = remote_of(job) &&
                 remote_fetch(remote_of(job), job->arena, question->wants, on_answer, question);
    if (asked)
        pool_hold(job->session->pool, 1);
    job->asked |= asked;
    job->refused |= !asked;
    return asked;
}

static bool ask_next(Question *question, RecordKind kind, Digest key, void (*then)(Question *)) {
    question->wants.len = 0;
    want(question, kind, key);
    return ask(question, then);
}

/* Only the variant that holds here joins the local manifest, with this machine's stamps. */
static void after_result(Question *question) {
    Job *job = question->job;
    if (found(question, RECORD_RESULT)) {
        manifest_add(job->cache, question->manifest, &question->variant);
        job->fetched = reuse_find_by_content(job);
    }
    if (job->fetched)
        job_deliver(job);
    else
        share_admit(job);
}

static void after_manifest(Question *question) {
    Job *job = question->job;
    if (!reuse_match_foreign(job, question->wants.items[0].manifest, &question->variant) ||
        !ask_next(question, RECORD_RESULT, question->variant.result, after_result))
        share_admit(job);
}

bool share_find_by_content(Job *job) {
    if (!remote_of(job))
        return false;
    Question *question = new_question(job, NULL);
    question->manifest = reuse_manifest_key(job);
    return digest_is_set(question->manifest) &&
           ask_next(question, RECORD_MANIFEST, question->manifest, after_manifest);
}

static void after_text(Question *question) {
    Job *job = question->job;
    job->fetched = found(question, RECORD_RESULT);
    if (job->fetched && reuse_find_by_text(job)) {
        job_deliver(job);
        return;
    }
    job->fetched = false;
    if (found(question, RECORD_PLAIN)) {
        job->peaks = peaks_load(job->cache, job->arena, job->identity);
        steps_prioritize(job);
    }
    steps_resume(job);
}

bool share_find_by_text(Job *job) {
    if (!remote_of(job))
        return false;
    Question *question = new_question(job, NULL);
    Digest candidates[MAX_CANDIDATES];
    for (size_t i = 0, count = reuse_candidates(job, candidates); i < count; i++)
        want(question, RECORD_RESULT, candidates[i]);
    /* Another machine's times and peaks are better than guesses, and its history leads to rung 3.
     */
    if (!job->history.len)
        want(question, RECORD_PLAIN, job->identity);
    if (!cache_has(job->cache, job->peaks.key))
        want(question, RECORD_PLAIN, job->peaks.key);
    return ask(question, after_text);
}

/* The other stages take little more than a round trip, or hardly ever hit alone. */
static bool is_shared(const Step *step) {
    StageKind kind = step->stage->kind;
    return remote_of(step->job) &&
           (kind == STAGE_CICC || kind == STAGE_PTXAS || kind == STAGE_NVLINK);
}

static void after_step(Question *question) {
    question->step->fetched |= found(question, RECORD_STAGE);
    question->step->state = STEP_WAITING;
    steps_advance(question->job);
}

static bool ask_for_step(Question *question) {
    if (!ask(question, after_step))
        return false;
    question->step->state = STEP_BUSY;
    return true;
}

bool share_find_step(Step *step) {
    if (!is_shared(step) || step->asked)
        return false;
    step->asked = true;
    Question *question = new_question(step->job, step);
    Digest candidates[MAX_CANDIDATES];
    size_t count = keys_candidates(step->job, step->keys, step->stage->makes_module_id, candidates);
    for (size_t i = 0; i < count; i++)
        want(question, RECORD_STAGE, candidates[i]);
    return ask_for_step(question);
}

bool share_find_for_probe(Step *step, Wants wants) {
    if (!is_shared(step) || step->asked_for_probe ||
        cache_has(step->job->cache, wants.items[0].key))
        return false;
    step->asked_for_probe = true;
    Question *question = new_question(step->job, step);
    VEC_EACH (item, wants)
        want(question, item->kind, item->key);
    return ask_for_step(question);
}

static void after_pointee(Question *question) {
    question->step->fetched |= found(question, RECORD_STAGE);
    question->done(question->context);
}

static void after_pointer(Question *question) {
    Job *job = question->job;
    Reader pointer = {.failed = true};
    if (job->cache)
        pointer = cache_get(job->cache, job->arena, question->wants.items[0].key);
    Digest key = get_digest(&pointer);
    if (pointer.failed || cache_has(job->cache, key) ||
        !ask_next(question, RECORD_STAGE, key, after_pointee))
        question->done(question->context);
}

bool share_find_by_pointer(Step *step, Digest key, Wake *done, void *context) {
    if (!is_shared(step) || !digest_is_set(key) || cache_has(step->job->cache, key))
        return false;
    Question *question = new_question(step->job, step);
    question->done = done;
    question->context = context;
    return ask_next(question, RECORD_PLAIN, key, after_pointer);
}

void share_upload(const Job *job, RecordKind kind, Digest key) {
    if (remote_of(job))
        remote_upload(remote_of(job), (Upload){kind, .key = key});
}

void share_upload_step(const Step *step) {
    if (is_shared(step))
        share_upload(step->job, RECORD_STAGE, step->past.key);
}

static void admit(Job *job) {
    job->admitted = true;
    job->session->compiling++;
    job_compile(job);
}

/* The jobs that were started early, to ask ahead, must not all fill the disk with their texts. */
void share_admit(Job *job) {
    Session *session = job->session;
    if (!remote_of(job) || job->course != COURSE_USUAL || job->args.makes == MAKES_DEVICE_LINK) {
        job_compile(job);
    } else if (session->compiling < session_width(session)) {
        admit(job);
    } else {
        Job **place = &session->held_back;
        while (*place)
            place = &(*place)->next_held_back;
        *place = job;
    }
}

void share_admit_next(Session *session) {
    Job *next = session->held_back;
    session->compiling--;
    if (next) {
        session->held_back = next->next_held_back;
        admit(next);
    }
}

void share_count(const Job *job) {
    Session *session = job->session;
    if (job->fetched)
        remote_credit(session->remote, job->result.saved > 0 ? job->result.saved : 0);
    if (job->asked || job->refused)
        session->cache->unsaved.remote[job->fetched ? REMOTE_HITS
                                       : job->asked ? REMOTE_MISSES
                                                    : REMOTE_SKIPPED]++;
}
