#include "test/suite.h"

#include "base/shell.h"
#include "base/units.h"
#include "os/clock.h"
#include "os/loop.h"
#include "os/process.h"
#include "pool/slots.h"
#include "test/devices.h"

#include <regex.h>
#include <stdio.h>

/* How often to ask for a GPU or a slot that another process holds. */
enum { RETRY_MILLISECONDS = 50 };
/* How much is kept from each end of a very long output. */
enum { KEPT_BYTES = 4 << 20 };

typedef struct Tester Tester;

typedef struct {
    Tester *tester;
    Suite *suite;
    TestResult *result;
    enum { WAITING, RUNNING, ENDED } state;
    Slot slot;
    Arena *scratch; /* holds its output while it runs */
} Trial;

struct Tester {
    Arena *arena;
    const TestOptions *options;
    Slots slots;
    Devices devices;
    Loop *loop;
    VEC(Trial) trials;
    size_t ended, counts[VERDICT_COUNT];
    bool told_of_waiting, any_timed_out;
};

static const char *title_of(const Trial *trial) {
    const char *name = trial->result->test->name;
    return trial->suite->is_cell
               ? str_format(trial->tester->arena, "%s: %s", trial->suite->name, name)
               : name;
}

static void conclude(Trial *trial, Verdict verdict, const char *reason) {
    static const char *const WORDS[VERDICT_COUNT] = {"PASS", "SKIP", "FAIL"};
    Tester *tester = trial->tester;
    TestResult *result = trial->result;
    result->verdict = verdict;
    result->reason = reason;
    trial->suite->counts[verdict]++;
    tester->counts[verdict]++;
    printf("[%zu/%zu] %s %s", ++tester->ended, tester->trials.len, WORDS[verdict], title_of(trial));
    if (trial->state == RUNNING)
        printf(" (%s)", units_duration(tester->arena, result->nanoseconds / MILLISECOND));
    printf("%s%s\n", reason ? ": " : "", reason ? reason : "");
    trial->state = ENDED;
    Bytes output = result->output;
    if (output.len && (verdict != TEST_PASSED || tester->options->verbose)) {
        fwrite(output.data, 1, output.len, stdout);
        fputs(output.data[output.len - 1] == '\n' ? "" : "\n", stdout);
    }
    fflush(stdout);
}

/* A zero byte ends a line, as it does for grep. */
static bool matches(const char *pattern, Bytes output) {
    regex_t regex;
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
        return false;
    bool found = false;
    for (size_t at = 0; !found && at <= output.len; at += strlen(output.data + at) + 1)
        found = regexec(&regex, output.data + at, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

/* Returns why the test failed, or NULL when it passed. */
static const char *find_fault(Arena *arena, const Test *test, const Outcome *end) {
    if (end->timed_out)
        return str_format(arena, "ran past its limit of %g s", test->milliseconds / 1000.0);
    if (end->signal)
        return str_format(arena, "died of signal %d (%s)", end->signal, strsignal(end->signal));
    if (end->status)
        return str_format(arena, "exit status %d", end->status);
    if (*test->expect && !matches(test->expect, end->out))
        return str_format(arena, "its output does not match '%s'", test->expect);
    return NULL;
}

static void give_back(Trial *trial) {
    slots_release(&trial->tester->slots, trial->slot);
    devices_release(&trial->tester->devices, trial);
}

static void on_end(void *context, const Outcome *end) {
    Trial *trial = context;
    Tester *tester = trial->tester;
    /* A test that we killed on an interrupt has no result. */
    if (loop_signal(tester->loop))
        return;
    Arena *arena = tester->arena;
    const Test *test = trial->result->test;
    give_back(trial);
    tester->any_timed_out |= end->timed_out;
    trial->result->nanoseconds = end->usage.wall;
    trial->result->output =
        end->start_error ? bytes_of(str_format(arena, "cubuild: error: %s\n", end->start_error))
                         : bytes_copy(arena, end->out);
    const char *fault = find_fault(arena, test, end);
    if (test->skip_code && end->status == test->skip_code && !end->signal && !end->timed_out &&
        !end->lacked_resources)
        conclude(trial, TEST_SKIPPED, str_format(arena, "%s, its skip_code", fault));
    else
        conclude(trial, fault ? TEST_FAILED : TEST_PASSED, fault);
    arena_free(trial->scratch);
}

static void start(Trial *trial, const char *gpus) {
    Tester *tester = trial->tester;
    Arena *arena = tester->arena;
    const Test *test = trial->result->test;
    Command command = {test->argv,
                       .cwd = test->cwd,
                       .one_stream = true,
                       .own_group = true,
                       .timeout = test->milliseconds * MILLISECOND,
                       .keep_bytes = KEPT_BYTES};
    strs_append(arena, &command.env, test->env);
    VEC_PUSH(arena, &command.env, str_format(arena, "PWD=%s", test->cwd));
    if (test->gpus)
        VEC_PUSH(arena, &command.env, str_format(arena, "CUDA_VISIBLE_DEVICES=%s", gpus));
    if (tester->options->verbose)
        printf("env %s %s\n", shell_join(arena, command.env), shell_join(arena, command.argv));
    fflush(stdout);
    trial->state = RUNNING;
    trial->scratch = arena_new();
    loop_spawn(tester->loop, trial->scratch, &command, on_end, trial);
}

static void start_what_can(Tester *tester) {
    VEC_EACH (trial, tester->trials) {
        if (trial->state != WAITING)
            continue;
        if (!slots_try_acquire(&tester->slots, &trial->slot))
            return;
        GpuRequirements requirements = {trial->result->test, trial->suite->is_cell};
        const char *gpus =
            requirements.test->gpus ? devices_take(&tester->devices, requirements, trial) : "";
        if (gpus)
            start(trial, gpus);
        else
            give_back(trial);
    }
    if (!tester->slots.used && tester->ended < tester->trials.len && !tester->told_of_waiting) {
        fputs("cubuild: waiting for a GPU that another cubuild is testing on\n", stderr);
        tester->told_of_waiting = true;
    }
}

/* Concludes the tests whose GPUs this machine lacks. If the machine has the GPUs, but the cell has
 * no code for them, the test is skipped even under --require-gpu. */
static void set_aside_impossible(Tester *tester) {
    bool asked = false;
    VEC_EACH (trial, tester->trials) {
        const Test *test = trial->result->test;
        if (*test->skip_reason)
            conclude(trial, TEST_SKIPPED, test->skip_reason);
        if (*test->skip_reason || !test->gpus)
            continue;
        tester->devices = asked ? tester->devices : devices_open(tester->arena);
        asked = true;
        const char *lack = devices_lack(&tester->devices, (GpuRequirements){test, false});
        if (lack)
            conclude(trial, tester->options->require_gpu ? TEST_FAILED : TEST_SKIPPED, lack);
        else if ((lack = devices_lack(&tester->devices,
                                      (GpuRequirements){test, trial->suite->is_cell})))
            conclude(trial, TEST_SKIPPED, lack);
    }
}

static void do_nothing(void *context) {
    (void)context;
}

/* Returns the signal that interrupted the tests, or 0. */
static int run_all(Tester *tester) {
    Loop *loop = tester->loop = loop_new();
    loop_catch_signals(loop, do_nothing, NULL);
    while (!loop_signal(loop) && tester->ended < tester->trials.len) {
        start_what_can(tester);
        loop_wake_on(loop, -1, RETRY_MILLISECONDS, do_nothing, NULL);
        loop_step(loop, true);
    }
    /* A test that timed out may have started processes outside its group. */
    if (tester->any_timed_out)
        process_end_descendants();
    int signal = loop_signal(loop);
    loop_free(loop);
    return signal;
}

const char *suite_summary(Arena *arena, const size_t counts[VERDICT_COUNT]) {
    Buf text = buf_new(arena);
    buf_printf(&text, "%zu passed", counts[TEST_PASSED]);
    if (counts[TEST_SKIPPED])
        buf_printf(&text, ", %zu skipped", counts[TEST_SKIPPED]);
    if (counts[TEST_FAILED])
        buf_printf(&text, ", %zu failed", counts[TEST_FAILED]);
    return text.data;
}

int suites_run(Arena *arena, Suites suites, const TestOptions *options) {
    int64_t started = clock_now();
    Tester tester = {arena, .options = options};
    VEC_EACH (suite, suites)
        VEC_EACH (result, suite->results)
            VEC_PUSH(arena, &tester.trials, (Trial){&tester, suite, .result = result});
    Error err;
    if (!slots_for_runner(arena, options->jobs, &tester.slots, &err))
        return error_report(&err);
    set_aside_impossible(&tester);
    int signal = run_all(&tester);
    VEC_EACH (trial, tester.trials) {
        if (trial->state == RUNNING)
            give_back(trial);
        if (!signal && trial->result->verdict == TEST_FAILED)
            printf("failed: %s: %s\n", title_of(trial), trial->result->reason);
    }
    if (signal) {
        fputs("cubuild: interrupted\n", stderr);
        process_die_by(signal);
    }
    printf("cubuild: %zu test%s in %s: %s\n", tester.ended, tester.ended == 1 ? "" : "s",
           units_duration(arena, (clock_now() - started) / MILLISECOND),
           suite_summary(arena, tester.counts));
    return tester.counts[TEST_FAILED] ? STATUS_FAILED : STATUS_OK;
}
