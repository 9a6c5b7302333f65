/* A job is a state machine. `advance`, at the end of this file, is the only function that changes
 * its state, and it runs only from the event queue. Each state has one function, which does what
 * can be done now and returns the next state, or the same one to wait for an event. */
#include "engine/job.h"

#include "base/path.h"
#include "engine/bare_text.h"
#include "engine/citations.h"
#include "engine/inquiry.h"
#include "engine/results.h"
#include "engine/steps.h"
#include "engine/verify.h"
#include "os/clock.h"
#include "os/file_clock.h"
#include "store/locale.h"

#include <unistd.h>

#define TRIAL_PRIORITY (3600 * SECOND)

typedef enum {
    JOB_NEW,
    JOB_CHOOSING, /* the ladder has its next move */
    JOB_FINDING,  /* a look-up is under way */
    JOB_QUEUED,   /* enough other jobs are compiling */
    JOB_PLANNING,
    JOB_PREPROCESSING,
    JOB_AWAITING_VERDICT, /* another job is checking the same new prototypes */
    JOB_ON_TRIAL,         /* this one is */
    JOB_RUNNING,
    JOB_CHECKING, /* it has its output, which CUBUILD_VERIFY may compare with a fresh one */
    JOB_ENDED,
    JOB_REPLACED /* another job has taken over its command */
} JobState;

typedef enum {
    PURPOSE_USUAL,
    PURPOSE_PLAIN, /* again, since its messages may not have been the compiler's own */
    PURPOSE_CHECK  /* with no reuse, and only to hand the output to another job */
} Purpose;

typedef struct {
    Arena *arena;
    Session *session;
    JobSpec spec;
    Purpose purpose;
    JobState state;
    Event event;

    Request request;
    Digest command; /* its key */
    ObjectKeys object;
    CommandFacts facts;

    Results results; /* its store is NULL when nothing may be reused or stored */
    Visit visit;
    Digest manifest;
    Keys keys;
    Digest sizes; /* that are in those keys */
    Found found;
    Attempt *attempt; /* where the answer to the look-up under way goes; or NULL */
    BareText bare;
    Steps *trial;
    Peaks trial_peaks;

    bool is_admitted;
    Inquiry *inquiry;
    Plan plan;
    Steps *steps;
    Peaks peaks;
    Trace trace;

    Verification verification;
    bool is_being_checked;
    JobResult result;
} Job;

static void advance(void *context);

static void post_new_job(Session *session, const JobSpec *spec, Purpose purpose) {
    Arena *arena = arena_new();
    Job *job = ARENA_NEW(arena, Job);
    *job = (Job){arena,
                 session,
                 *spec,
                 purpose,
                 .event = {session->events, advance, .context = job},
                 .request = {arena, &session->site, spec->argv,
                             .from_description = spec->caller != FOR_LAUNCHER,
                             .keep_open = session->keep_open},
                 .results = {arena, .needs_mtimes = session->verify},
                 .visit.arena = arena,
                 .trace = {&session->site, arena, .since = clock_file_time()},
                 .verification.arena = arena,
                 .result.timeline.arena = arena};
    if (session->store.cache && purpose != PURPOSE_CHECK && !spec->only_plans)
        job->results.store = &session->store;
    job->request.is_plain = purpose != PURPOSE_USUAL || !job->results.store;
    event_post(&job->event);
}

void job_start(Session *session, const JobSpec *spec) {
    post_new_job(session, spec, PURPOSE_USUAL);
    events_drain(session->events);
}

static JobState fail(Job *job, const Error *err) {
    job_result_fail(job->arena, &job->result, err);
    return JOB_ENDED;
}

/* JOB_NEW */

static void identify(Job *job) {
    const Invocation *invocation = &job->request.invocation;
    const Paths *paths = &job->session->site.paths;
    Identity identity = job->spec.driver->identify(&job->request);
    if (job->request.fixed_cwd)
        digest_add_str(&identity.command, job->request.fixed_cwd);
    const char *output = path_resolve(job->arena, paths->cwd,
                                      job->spec.known_as ? job->spec.known_as : invocation->output);
    job->object =
        keys_of_object(&identity, job->spec.seed, paths_rebase(job->arena, paths, output));
    job->command = keys_of_command(&identity, locale_language());
    job->request.seed = invocation->has_seed ? 0 : job->object.seed;
    job->results.conditions = (Conditions){paths->folder, .seed = {job->request.seed, 1}};
}

static JobState begin(Job *job) {
    Invocation *invocation = &job->request.invocation;
    Error err;
    job->request.fixed_cwd = paths_fixed_cwd(job->arena, &job->session->site.paths);
    if (!job->spec.driver->parse(&job->request, &err))
        return fail(job, &err);
    if (!file_find_program(job->arena, job->spec.argv.items[0], NULL))
        invocation->declined = "the compiler is missing";
    /* The compiler's own guard against this would see only a temporary output. */
    if (!invocation->declined && !invocation->only_lists &&
        file_is_same(file_info(invocation->source), file_info(invocation->output)))
        invocation->declined = "the output is the source";
    job->result.declined = invocation->declined;
    job->result.passed_back = invocation->declined && !job->request.from_description &&
                              (!invocation->compiles || job->spec.only_plans);
    if (job->result.passed_back)
        return JOB_ENDED;
    if (invocation->output)
        file_clock_measure(path_dir(job->arena, invocation->output));
    if (!invocation->declined)
        identify(job);
    job->facts = (CommandFacts){invocation, .has_cache = job->results.store};
    return JOB_CHOOSING;
}

/* JOB_FINDING */

static Digest take_by_content(void *context) {
    Job *job = context;
    job->found = results_find_by_content(&job->results, job->manifest);
    return job->found.key;
}

static Digest take_among(Job *job, Candidates candidates) {
    job->found = results_find_by_text(&job->results, candidates, &job->plan, &job->trace);
    return job->found.key;
}

static Digest take_by_text(void *context) {
    Job *job = context;
    return take_among(job, keys_to_try(job->keys, job->request.seed));
}

static void on_found(void *context, bool found) {
    Job *job = context;
    *job->attempt = found ? FOUND : MISSED;
    job->attempt = NULL;
    event_post(&job->event);
}

static JobState find(Job *job, Attempt *attempt, Query query) {
    query.done = on_found;
    query.context = job;
    job->attempt = attempt;
    store_find(job->results.store, &job->visit, query);
    return JOB_FINDING;
}

static JobState find_by_content(Job *job) {
    Input source =
        digests_read(&job->session->site.digests, job->request.invocation.source, job->trace.since);
    job->manifest = keys_of_manifest(job->command, source.digest);
    Query query = {take_by_content, .conditions = job->results.conditions};
    VEC_PUSH(job->arena, &query.wants, (Want){RECORD_MANIFEST, .key = job->manifest});
    return find(job, &job->facts.by_content, query);
}

/* Unset unless the output records them. */
static Digest source_sizes(const Job *job) {
    Digest sizes = {0};
    VEC_EACH (input, job->trace.inputs)
        if (job->plan.holds_mtimes && input->listed)
            digest_add_number(&sizes, file_info(input->path).size);
    return sizes;
}

static ResultInputs result_inputs(const Job *job) {
    ResultInputs inputs = steps_report(job->steps).inputs;
    inputs.direct_reads = job->trace.direct_reads;
    inputs.sizes = job->sizes;
    if (job->plan.rereads_sources)
        inputs.sources = keys_of_sources(job->command, job->trace.inputs);
    inputs.language = locale_language();
    inputs.folder = job->session->site.paths.folder;
    return inputs;
}

static JobState find_by_text(Job *job) {
    job->sizes = source_sizes(job);
    ResultInputs inputs = result_inputs(job);
    job->facts.ignores_lines = ladder_result_ignores_lines(&job->plan, &inputs);
    job->keys = keys_of_result(&job->plan, &inputs, job->facts.ignores_lines);
    Candidates candidates = keys_to_try(job->keys, job->request.seed);
    Query query = {.take = take_by_text};
    for (size_t i = 0; i < candidates.len; i++)
        VEC_PUSH(job->arena, &query.wants, (Want){RECORD_RESULT, .key = candidates.items[i].key});
    /* Another machine's times and peaks are better than guesses, and its history leads to rung 3.
     */
    const Digest hints[] = {job->object.history, job->peaks.key};
    for (size_t i = 0; i < COUNT(hints); i++)
        if (!cache_has(job->results.store->cache, hints[i]))
            VEC_PUSH(job->arena, &query.wants, (Want){RECORD_PLAIN, .key = hints[i]});
    return find(job, &job->facts.by_text, query);
}

static Digest take_by_bare_text(void *context) {
    Job *job = context;
    ResultInputs inputs = result_inputs(job);
    if (!bare_text_load(&job->bare, job->results.store->cache, job->arena, job->request.seed) ||
        !citations_hold(job->bare.citations, inputs.texts, &job->trace))
        return (Digest){0};
    bare_text_compare(&job->bare, &job->plan, &inputs);
    job->facts.has_new_prototypes = digest_is_set(job->bare.verdict);
    return job->bare.key;
}

static JobState find_by_bare_text(Job *job) {
    ResultInputs inputs = result_inputs(job);
    job->bare = bare_text_read(job->arena, &job->plan, &inputs);
    Query query = {.take = take_by_bare_text};
    VEC_PUSH(job->arena, &query.wants, (Want){RECORD_PLAIN, .key = job->bare.key});
    return find(job, &job->facts.by_bare_text, query);
}

static Digest take_last_result(void *context) {
    Job *job = context;
    return take_among(job, (Candidates){{{job->bare.result, job->bare.holds_seed}}, 1});
}

static JobState find_last_result(Job *job) {
    Query query = {.take = take_last_result};
    VEC_PUSH(job->arena, &query.wants, (Want){RECORD_RESULT, .key = job->bare.result});
    return find(job, &job->facts.last_result, query);
}

static JobState await_lookup(Job *job) {
    return job->attempt ? JOB_FINDING : JOB_CHOOSING;
}

/* JOB_QUEUED and JOB_PLANNING */

/* A description's command is planned and traced even if it is not cached. */
static bool is_left_as_typed(const Job *job) {
    return job->request.invocation.declined && !job->request.from_description;
}

static JobState await_room(Job *job) {
    Request *request = &job->request;
    /* A CUBUILD_VERIFY compile skips admission, since the job that waits for it may hold the last
     * place. */
    job->is_admitted = job->purpose != PURPOSE_CHECK && session_admit(job->session, &job->event);
    if (!job->is_admitted && job->purpose != PURPOSE_CHECK)
        return JOB_QUEUED;
    Error err;
    request->folder = session_folder(job->session, job->arena, &err);
    if (!request->folder)
        return fail(job, &err);
    /* Under its own name, from which a compiler may name its intermediate files. */
    const char *output = request->invocation.output ? request->invocation.output : "output";
    request->temp_output = str_format(job->arena, "%s/out/%s", request->folder, path_base(output));
    /* A compiler that is killed leaves its temporary files there. */
    if (!is_left_as_typed(job))
        VEC_PUSH(job->arena, &request->env, str_format(job->arena, "TMPDIR=%s", request->folder));
    if (request->fixed_cwd && !is_left_as_typed(job))
        VEC_PUSH(job->arena, &request->env, str_format(job->arena, "PWD=%s", request->fixed_cwd));
    VEC_PUSH(job->arena, &request->env, JOB_VARIABLE "=1");
    if (!folder_create_for(request->temp_output, &err))
        return fail(job, &err);
    job->inquiry = inquiry_new(job->spec.driver, request, job->session->pool, job->spec.priority,
                               &job->event, &job->result.timeline);
    return JOB_PLANNING;
}

static void load_history(Job *job) {
    Digest identity = job->object.history;
    if (job->plan.kind == PLAN_AS_GIVEN) {
        identity = (Digest){0};
        digest_add_strs(&identity, job->spec.argv);
    }
    peaks_reload(&job->peaks, job->session->store.cache, job->arena, identity);
    if (job->results.store && job->plan.kind == PLAN_IN_STAGES)
        steps_take_history(job->steps,
                           history_load(job->results.store->cache, job->arena, identity));
}

static StepsSetup setup_of(Job *job) {
    return (StepsSetup){job->arena,
                        job->session,
                        &job->plan,
                        &job->event,
                        job->results.store,
                        &job->visit,
                        &job->trace,
                        &job->result.timeline,
                        &job->peaks,
                        job->request.folder,
                        job->command,
                        job->request.seed,
                        .priority = job->spec.priority};
}

static JobState make_plan(Job *job) {
    JobResult *result = &job->result;
    job->plan = job->spec.driver->plan(&job->request);
    job->facts.plan = &job->plan;
    result->unstaged = job->plan.unstaged;
    result->declined = job->plan.declined;
    result->caveat = job->plan.caveat;
    if (job->spec.only_plans) {
        VEC_EACH (stage, job->plan.stages)
            VEC_PUSH(job->arena, &result->timeline.ran, stage->label);
        return JOB_ENDED;
    }
    /* A check must not write over the output that it is to be compared with. */
    if (job->purpose == PURPOSE_CHECK && job->plan.kind == PLAN_AS_GIVEN)
        return JOB_ENDED;
    Message warnings = {0, bytes_of(""), job->plan.warnings};
    job_result_add_messages(job->arena, result, (Messages){&warnings, 1, 0});
    job->steps = steps_new(setup_of(job));
    load_history(job);
    return JOB_CHOOSING;
}

/* For a command that turns out to do what its plan cannot stand in for. */
static JobState run_as_given(Job *job, const char *reason) {
    job->request.invocation.declined = reason;
    job->result.messages = (Messages){0};
    return make_plan(job);
}

static JobState await_plan(Job *job) {
    if (is_left_as_typed(job))
        return make_plan(job);
    InquiryState state = inquiry_advance(job->inquiry);
    if (state == INQUIRY_WAITING)
        return JOB_PLANNING;
    if (state == INQUIRY_CANCELLED) {
        job->result.status = STATUS_CANCELLED;
        return JOB_ENDED;
    }
    /* A source that was saved just before we started must not look as if it changed under us. */
    if (job->request.answers.len)
        clock_settle_past(job->request.answers.items[0].usage.started);
    job->trace.since = clock_file_time();
    return make_plan(job);
}

/* JOB_PREPROCESSING */

static void trace_inputs(Job *job, const StepsReport *report) {
    Inputs headers = {0};
    VEC_EACH (text, report->inputs.texts)
        VEC_EACH (header, (*text)->headers)
            VEC_PUSH(job->arena, &headers, *header);
    job->plan.trace(&job->plan, &job->trace, headers);
    steps_trace_tools(job->steps);
}

static JobState await_preprocessors(Job *job) {
    if (!steps_advance(job->steps, true))
        return JOB_PREPROCESSING;
    StepsReport report = steps_report(job->steps);
    job->facts.trace = &job->trace;
    job->facts.has_failed = report.status;
    job->result.nanoseconds = report.early_time;
    job_result_add_messages(job->arena, &job->result, report.early);
    if (!report.status)
        trace_inputs(job, &report);
    Findings findings = {report.status && report.status != STATUS_CANCELLED,
                         fixed_folders_are_used(job->session->site.paths.fixed),
                         .unseen_read = job->trace.unseen_read};
    const char *reason = ladder_why_run_as_given(&job->plan, findings);
    return reason ? run_as_given(job, reason) : JOB_CHOOSING;
}

/* JOB_AWAITING_VERDICT and JOB_ON_TRIAL */

static JobState end_trial(Job *job, TrialVerdict verdict) {
    Error err;
    job->facts.verdict = verdict;
    bare_text_unlock(&job->bare);
    return bare_text_end_trial(&job->plan, &err) ? JOB_CHOOSING : fail(job, &err);
}

static JobState await_verdict(Job *job) {
    Cache *cache = job->results.store->cache;
    /* The lock comes first, or a trial could end between the two. */
    bool may_begin = pool_signal(job->session->pool) || bare_text_lock(&job->bare);
    job->facts.verdict = bare_text_load_verdict(&job->bare, cache);
    if (job->facts.verdict != TRIAL_UNKNOWN) {
        bare_text_unlock(&job->bare);
        return JOB_CHOOSING;
    }
    if (!may_begin) {
        session_poll(job->session, &job->event);
        return JOB_AWAITING_VERDICT;
    }
    if (!bare_text_begin_trial(&job->bare, job->arena, &job->plan))
        return end_trial(job, TRIAL_LOUD);
    StepsSetup setup = setup_of(job);
    job->trial_peaks = peaks_load(NULL, job->arena, (Digest){0});
    setup.store = NULL;
    setup.peaks = &job->trial_peaks;
    setup.trial = "check of";
    /* Other jobs may be waiting for it. */
    setup.priority += TRIAL_PRIORITY;
    job->trial = steps_new(setup);
    return JOB_ON_TRIAL;
}

static JobState await_trial(Job *job) {
    if (!steps_advance(job->trial, false))
        return JOB_ON_TRIAL;
    StepsReport report = steps_report(job->trial);
    TrialVerdict verdict = bare_text_judge_trial(&job->bare, report.status, report.late);
    if (report.status != STATUS_CANCELLED && report.status < STATUS_SIGNAL &&
        !scratch_is_full(&job->session->scratch))
        bare_text_store_verdict(&job->bare, job->results.store->cache, verdict);
    return end_trial(job, verdict);
}

/* Reusing and storing the whole result. */

/* Lets rung 1 find the result under `key` from now on. */
static void record_variant(Job *job, Digest key, bool holds_seed, bool is_new) {
    const Trace *trace = &job->trace;
    const char *obstacle = ladder_why_not_recorded(&job->request.invocation, trace);
    if (obstacle && !job->request.invocation.links)
        timeline_add_reason(&job->result.timeline,
                            str_format(job->arena, "rung 1 is off, as %s", obstacle));
    if (obstacle)
        return;
    Variant variant = {results_conditions(&job->results, &job->plan, trace, holds_seed), key,
                       job->result.messages, job->result.nanoseconds, trace->inputs};
    store_add_variant(job->results.store, &job->visit,
                      keys_of_manifest(job->command, trace->inputs.items[0].digest), &variant,
                      is_new);
}

static JobState reuse(Job *job, Rung rung) {
    const Found *found = &job->found;
    JobResult *result = &job->result;
    result->rung = rung;
    result->output = found->record.output;
    result->saved = rung == RUNG_CONTENT ? found->variant.nanoseconds : found->record.nanoseconds;
    result->nanoseconds += result->saved;
    /* The next edit starts from this state of the source, so that is what a probe compares with. */
    history_add(job->results.store->cache, job->object.history, job->command,
                found->record.history);
    if (rung == RUNG_CONTENT) {
        job->trace.inputs = found->variant.inputs;
        result->messages = found->variant.messages;
    } else {
        VEC_EACH (input, found->record.hidden)
            trace_named(&job->trace, input->path);
        job_result_add_messages(job->arena, result, found->record.messages);
        record_variant(job, found->key, found->holds_seed, false);
    }
    return JOB_CHECKING;
}

static void store(Job *job, const StepsReport *report, Inputs hidden) {
    Store *store = job->results.store;
    bool in_stages = job->plan.kind == PLAN_IN_STAGES;
    ResultRecord record = {.output = job->result.output,
                           .messages = report->late,
                           .hidden = hidden,
                           .nanoseconds = report->late_time};
    if (in_stages) {
        record.history = report->runs;
        history_add(store->cache, job->object.history, job->command, report->runs);
        peaks_store(&job->peaks);
        store_share(store, RECORD_PLAIN, job->object.history);
        store_share(store, RECORD_PLAIN, job->peaks.key);
    }
    job->result.declined = ladder_why_not_stored(&job->plan, &job->trace);
    if (job->result.declined || scratch_is_full(&job->session->scratch) ||
        (in_stages && !digest_eq(job->sizes, source_sizes(job))))
        return;
    uint32_t seed = report->holds_seed ? job->request.seed : 0;
    bool holds_lines = job->trace.hides_line_macro;
    Digest key = in_stages ? keys_choose(job->keys, holds_lines || report->printed_lines, seed)
                           : keys_of_whole_result(job->command, job->trace.inputs, record.output);
    if (!results_store(&job->results, key, record, &job->plan, job->trace.inputs))
        return;
    record_variant(job, key, seed != 0, true);
    Buf citations = buf_new(job->arena);
    if (digest_is_set(job->bare.key) && !holds_lines &&
        (!report->printed_lines ||
         citations_make(&citations, report->late, &job->plan, report->inputs.texts, &job->trace)))
        bare_text_store(&job->bare, store, key, seed, buf_bytes(&citations));
}

/* JOB_CHOOSING */

static JobState choose(Job *job) {
    Move move = ladder_for_command(&job->facts);
    timeline_add_reason(&job->result.timeline, move.reason);
    switch (move.kind) {
    case MOVE_FIND_BY_CONTENT:
        return find_by_content(job);
    case MOVE_PLAN:
        return JOB_QUEUED;
    case MOVE_PREPROCESS:
        return JOB_PREPROCESSING;
    case MOVE_FIND_BY_TEXT:
        return find_by_text(job);
    case MOVE_FIND_BY_BARE_TEXT:
        return find_by_bare_text(job);
    case MOVE_FIND_LAST_RESULT:
        return find_last_result(job);
    case MOVE_FIND_VERDICT:
        return JOB_AWAITING_VERDICT;
    case MOVE_REUSE:
        return reuse(job, move.rung);
    default:
        /* The last look-up may have brought another machine's history. */
        if (job->facts.by_text == MISSED)
            load_history(job);
        return JOB_RUNNING;
    }
}

/* JOB_RUNNING */

static Bytes depfile_of(const Job *job) {
    const Invocation *invocation = &job->request.invocation;
    bool ours = job->request.from_description;
    return depfile_render(job->arena, &invocation->depfile, job->trace.inputs,
                          ours ? DEPFILE_ESCAPED : invocation->depfile_style,
                          ours || invocation->is_rebased ? &job->session->site.paths : NULL);
}

static bool write_depfile(Job *job, Error *err) {
    const DepfileRequest *depfile = &job->request.invocation.depfile;
    return !depfile->path || !depfile->target || job->purpose == PURPOSE_CHECK ||
           file_replace(depfile->path, depfile_of(job), err);
}

/* A command that ran as given has written its own output. */
static JobState end_as_given(Job *job, const StepsReport *report) {
    Error err;
    if (!job->request.from_description)
        return JOB_ENDED;
    trace_inputs(job, report);
    return write_depfile(job, &err) ? JOB_ENDED : fail(job, &err);
}

static Findings read_output(Job *job, Error *err) {
    const Request *request = &job->request;
    Bytes *output = &job->result.output;
    *output = bytes_of("");
    Findings findings = {
        .has_second_file =
            folder_list(job->arena, path_dir(job->arena, request->temp_output)).len > 1};
    findings.lacks_output = !request->invocation.only_lists &&
                            !file_read(job->arena, request->temp_output, output, err);
    findings.output_names_folder =
        !findings.lacks_output && bytes_contain(*output, request->folder);
    return findings;
}

static JobState take_output(Job *job, const StepsReport *report) {
    const Plan *plan = &job->plan;
    Error err;
    Findings findings = read_output(job, &err);
    const char *reason = ladder_why_run_as_given(plan, findings);
    if (reason || findings.lacks_output)
        return reason ? run_as_given(job, reason) : fail(job, &err);
    if (plan->kind == PLAN_WHOLE)
        trace_inputs(job, report);
    Inputs hidden = plan->trace_late ? plan->trace_late(plan, &job->trace) : (Inputs){0};
    reason = ladder_why_run_as_given(plan, (Findings){.unseen_read = job->trace.unseen_read});
    if (reason)
        return run_as_given(job, reason);
    if (report->is_unsound)
        job->result.declined = "the disk was full, or a stage's files changed under it";
    else if (job->results.store)
        store(job, report, hidden);
    return JOB_CHECKING;
}

static JobState await_stages(Job *job) {
    if (!steps_advance(job->steps, false))
        return JOB_RUNNING;
    StepsReport report = steps_report(job->steps);
    JobResult *result = &job->result;
    PlanKind kind = job->plan.kind;
    if (report.needs_plain_plan && job->purpose == PURPOSE_USUAL &&
        report.status != STATUS_CANCELLED) {
        post_new_job(job->session, &job->spec, PURPOSE_PLAIN);
        return JOB_REPLACED;
    }
    result->status = report.status;
    result->rung = report.rung;
    result->saved = report.saved;
    result->nanoseconds += report.late_time;
    job_result_add_messages(job->arena, result, report.late);
    if (!report.status)
        return kind == PLAN_AS_GIVEN ? end_as_given(job, &report) : take_output(job, &report);
    if (kind == PLAN_IN_STAGES && job->request.invocation.removes_output &&
        job->purpose != PURPOSE_CHECK)
        unlink(job->request.invocation.output);
    /* A compiler writes its depfile as soon as it has preprocessed. */
    if (kind == PLAN_IN_STAGES && report.preprocessed && report.status != STATUS_CANCELLED)
        write_depfile(job, NULL);
    return JOB_ENDED;
}

/* JOB_CHECKING */

static void on_checked(void *context, const JobResult *fresh) {
    Job *job = context;
    verify_take_compile(&job->verification, fresh, &job->trace);
    job->is_being_checked = false;
    event_post(&job->event);
}

static JobState start_check(Job *job) {
    JobSpec spec = job->spec;
    spec.done = on_checked;
    spec.context = job;
    job->is_being_checked = true;
    post_new_job(job->session, &spec, PURPOSE_CHECK);
    return JOB_CHECKING;
}

static JobState write_output(Job *job) {
    const Invocation *invocation = &job->request.invocation;
    Error err;
    if (invocation->only_lists && !invocation->depfile.path) {
        Message printed = {SIZE_MAX, job->result.output, bytes_of("")};
        job_result_add_messages(job->arena, &job->result, (Messages){&printed, 1, 0});
    }
    bool written =
        write_depfile(job, &err) &&
        (invocation->only_lists || (job->spec.caller == FOR_RUNNER ? file_update : file_replace)(
                                       invocation->output, job->result.output, &err));
    return written ? JOB_ENDED : fail(job, &err);
}

static JobState await_check(Job *job) {
    JobResult *result = &job->result;
    if (job->is_being_checked)
        return JOB_CHECKING;
    result->invocation = job->request.invocation;
    if (result->invocation.only_lists)
        result->output = depfile_of(job);
    if (job->purpose == PURPOSE_CHECK)
        return JOB_ENDED;
    if (job->session->verify && job->results.store &&
        verify_needs_compile(&job->verification, result, &job->trace,
                             &job->results.store->cache->unsaved))
        return start_check(job);
    return result->status ? JOB_ENDED : write_output(job);
}

/* JOB_ENDED */

static void report(Job *job) {
    JobResult *result = &job->result;
    Store *store = job->results.store;
    result->invocation = job->request.invocation;
    result->inputs = job->trace.inputs;
    result->since = job->trace.since;
    result->untraceable = job->trace.untraceable;
    if (job->purpose != PURPOSE_CHECK && !job->spec.only_plans)
        job_result_note_unstaged(job->arena, result, job->spec.argv.items[0],
                                 job->session->store.cache);
    if (store && result->status != STATUS_CANCELLED) {
        store_count_visit(store, &job->visit, result->saved);
        job_result_count(result, store->cache->arena, &store->cache->unsaved);
    }
    job->spec.done(job->spec.context, result);
}

static void discard(Job *job) {
    event_forget(&job->event);
    if (job->is_admitted)
        session_dismiss(job->session);
    peaks_store(&job->peaks);
    if (job->request.folder)
        folder_remove(job->request.folder);
    arena_free(job->arena);
}

static void advance(void *context) {
    static JobState (*const IN_STATE[JOB_ENDED])(Job *) = {[JOB_NEW] = begin,
                                                           [JOB_CHOOSING] = choose,
                                                           [JOB_FINDING] = await_lookup,
                                                           [JOB_QUEUED] = await_room,
                                                           [JOB_PLANNING] = await_plan,
                                                           [JOB_PREPROCESSING] =
                                                               await_preprocessors,
                                                           [JOB_AWAITING_VERDICT] = await_verdict,
                                                           [JOB_ON_TRIAL] = await_trial,
                                                           [JOB_RUNNING] = await_stages,
                                                           [JOB_CHECKING] = await_check};
    Job *job = context;
    while (job->state < JOB_ENDED) {
        JobState next = IN_STATE[job->state](job);
        if (next == job->state)
            return;
        job->state = next;
    }
    if (job->state == JOB_ENDED)
        report(job);
    discard(job);
}
