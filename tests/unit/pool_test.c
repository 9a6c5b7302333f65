/* The pool's queue and policy, as tables, over the fake executor and clock. */
#include "unit.h"

#include "fake_pool.h"
#include "os/clock.h"
#include "os/file.h"

#include <signal.h>

enum { KILLED = STATUS_SIGNAL + SIGKILL, MAX_TASKS = 5 };

/* The tasks of a row are named a, b, c and so on, and are submitted in that order. */
typedef struct {
    int priority;
    int ms; /* its length; 0 ends the list */
    uint64_t memory;
    int failures, status; /* this many attempts end with this status */
    const char *err;      /* and print this */
    uint64_t peak;        /* and use this much memory */
    /* If set, the task is heavy, and this has a letter for each answer of the remote executor: it
     * ran (o), it is given back for a retry (r), or it is declined (d). */
    const char *remote;
    /* What its `done` does: "stop", "interrupt", "offline", "online", "submit X", "withdraw X",
     * "cancel X". */
    const char *then;
    bool later;          /* only another task's "submit" submits it */
    int threads, useful; /* that it asks for, or that it can use if slots are idle */
    bool heavy;
} Spec;

/* `log` has "a@2" when a starts here at 2 ms, "a^" when it starts remotely, "a=0" when its `done`
 * gets that status, "a@2x3" when it is given three threads, and "-a" or "!a" when withdrawing it
 * succeeds or fails. */
typedef struct {
    const char *name;
    int slots;
    unsigned memory; /* 0 for plenty */
    Spec tasks[MAX_TASKS];
    const char *log;
    bool offline; /* the remote executor, which has one slot, starts out wanting nothing */
} Row;

/* A row leaves out the fields that it does not need. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
/* clang-format off */
static const Row ROWS[] = {
    {"the highest priority starts first", 1, 0, {{1, 1}, {3, 1}, {2, 1}},
     "b@0 b=0 c@1 c=0 a@2 a=0"},
    {"equal priorities start in order of arrival", 1, 0, {{1, 1}, {2, 1}, {1, 1}, {2, 1}},
     "b@0 b=0 d@1 d=0 a@2 a=0 c@3 c=0"},
    {"an urgent latecomer overtakes the queue", 1, 0,
     {{2, 1, .then = "submit c"}, {1, 1}, {9, 1, .later = true}}, "a@0 a=0 c@1 c=0 b@2 b=0"},
    {"tasks finish in order of ending time", 3, 0, {{3, 5}, {2, 1}, {1, 3}},
     "a@0 b@0 c@0 b=0 c=0 a=0"},
    {"a freed slot is filled at once", 2, 0, {{4, 9}, {3, 2}, {2, 3}, {1, 1}},
     "a@0 b@0 b=0 c@2 c=0 d@5 d=0 a=0"},
    {"a failure does not stop the others", 1, 0, {{2, 1, 10, 9, 1}, {1, 1}}, "a@0 a=1 b@1 b=0"},

    {"tasks that fit the memory run together", 4, 100, {{2, 1, 50}, {1, 2, 50}}, "a@0 b@0 a=0 b=0"},
    {"a task waits for memory", 4, 100, {{2, 3, 50}, {1, 1, 51}}, "a@0 a=0 b@3 b=0"},
    {"a task above the limit runs alone", 4, 100, {{3, 2, 10}, {2, 2, 500}, {1, 1, 10}},
     "a@0 a=0 b@2 b=0 c@4 c=0"},
    {"a user's command never waits for memory", 4, 100, {{2, 2, 500}, {1, 1, 0}},
     "a@0 b@0 b=0 a=0"},
    {"a small task jumps the queue", 4, 100, {{3, 2, 60}, {2, 1, 70}, {1, 9, 30}},
     "a@0 c@0 a=0 b@2 b=0 c=0"},
    {"no task jumps that would delay the most urgent", 4, 100, {{3, 2, 60}, {2, 1, 70}, {1, 9, 31}},
     "a@0 a=0 b@2 b=0 c@3 c=0"},
    {"those that jump must leave room together", 4, 100,
     {{4, 2, 40}, {3, 1, 70}, {2, 9, 20}, {1, 1, 20}}, "a@0 c@0 a=0 b@2 b=0 d@3 d=0 c=0"},
    {"a finished jumper makes room for the next", 4, 100,
     {{4, 5, 40}, {3, 1, 70}, {2, 1, 20}, {1, 1, 20}}, "a@0 c@0 c=0 d@1 d=0 a=0 b@5 b=0"},
    {"the most urgent task that fits is the one to jump", 4, 100,
     {{4, 2, 85}, {3, 1, 50}, {2, 2, 20}, {1, 1, 10}}, "a@0 d@0 d=0 a=0 b@2 c@2 b=0 c=0"},
    {"no task jumps for a slot", 1, 100, {{3, 1, 60}, {2, 1, 70}, {1, 1, 1}},
     "a@0 a=0 b@1 b=0 c@2 c=0"},

    {"a task holds a slot for each thread", 4, 0, {{3, 2, .threads = 3}, {2, 5}, {1, 1}},
     "a@0 b@0 a=0 c@2 c=0 b=0"},
    {"more threads than slots take all the slots", 2, 0, {{2, 2, .threads = 9}, {1, 1}},
     "a@0 a=0 b@2 b=0"},
    {"less urgent tasks do not starve one with threads", 2, 0,
     {{3, 2}, {2, 1, .threads = 2}, {1, 9}}, "a@0 a=0 b@2 b=0 c@3 c=0"},
    {"idle slots become threads, and come back", 4, 0,
     {{2, 1, .useful = 9, .then = "submit b"}, {1, 1, .useful = 9, .later = true}},
     "a@0x4 a=0 b@1x4 b=0"},
    {"a task gets no more threads than it can use", 8, 0, {{2, 1, .useful = 3}, {1, 1, .useful = 1}},
     "a@0x3 b@0 a=0 b=0"},
    {"queued tasks come before threads", 4, 0, {{3, 1, .useful = 9}, {2, 1, .threads = 2}, {1, 1}},
     "a@0 b@0 c@0 a=0 b=0 c=0"},
    {"tasks that start together divide the idle slots", 7, 0,
     {{3, 1, .useful = 9}, {2, 1, .useful = 9}, {1, 1, .useful = 9}},
     "a@0x3 b@0x2 c@0x2 a=0 b=0 c=0"},
    {"a part is left for what follows a heavy task", 6, 0,
     {{2, 1, .heavy = true}, {1, 1, .useful = 9}}, "a@0 b@0x3 a=0 b=0", true},
    {"threads stay within the memory limit", 8, 100, {{1, 1, 40, .useful = 9}}, "a@0x4 a=0"},
    {"a task does not wait for the memory of spare threads", 8, 100,
     {{2, 5, 50}, {1, 1, 40, .useful = 9}}, "a@0 b@0 b=0 a=0"},
    {"a task that lacked memory runs again with one thread", 4, 100,
     {{1, 1, 10, 1, KILLED, .peak = 30, .useful = 9}}, "a@0x4 a@1 a=0"},
    {"a young task starts again when a slot stays idle", 2, 0, {{2, 50}, {1, 900, .useful = 9}},
     "a@0 b@0 a=0 b@150x2 b=0"},
    {"an old task keeps its one thread", 2, 0, {{2, 250}, {1, 900, .useful = 9}},
     "a@0 b@0 a=0 b=0"},
    {"a slot that is soon taken again is not idle", 2, 0,
     {{2, 50, .then = "submit c"}, {1, 900, .useful = 9}, {1, 800, .later = true}},
     "a@0 b@0 a=0 c@50 c=0 b=0"},
    {"a task that has no use for threads does not start again", 2, 0,
     {{2, 50}, {1, 900, .useful = 1}}, "a@0 b@0 a=0 b=0"},
    {"a task does not start again for threads that would not fit", 2, 100,
     {{2, 50}, {1, 900, 80, .useful = 9}}, "a@0 b@0 a=0 b=0"},
    {"one idle slot makes one task start again", 3, 0,
     {{3, 50}, {2, 900, .useful = 9}, {1, 900, .useful = 9}}, "a@0 b@0 c@0 a=0 c@150x2 b=0 c=0"},
    {"a remote task gets no threads", 4, 0, {{1, 1, .remote = "o", .useful = 9}}, "a^ a=0"},

    {"a killed task runs again alone", 4, 100, {{3, 1, 10, 1, KILLED}, {2, 3, 10}},
     "a@0 b@0 b=0 a@3 a=0"},
    {"a killed task runs again only once", 1, 100, {{1, 1, 10, 9, KILLED}}, "a@0 a@1 a=137"},
    {"a failed allocation is retried", 1, 100, {{1, 1, 10, 1, 1, "LLVM ERROR: out of memory"}},
     "a@0 a@1 a=0"},
    {"a driver's killed child is retried", 1, 100,
     {{1, 1, 10, 1, 1, "gcc: fatal error: Killed signal terminated program cc1plus"}},
     "a@0 a@1 a=0"},
    {"a success that speaks of memory is final", 1, 100,
     {{1, 1, 10, 1, 0, "virtual memory exhausted"}}, "a@0 a=0"},
    {"a crash is final", 1, 100, {{1, 1, 10, 1, STATUS_SIGNAL + SIGSEGV}}, "a@0 a=139"},
    {"a user's command never runs twice", 1, 100, {{1, 1, 0, 1, KILLED}}, "a@0 a=137"},
    {"an evicted task runs again where twice its use fits", 4, 100,
     {{2, 1, 10, 1, KILLED, .peak = 30}, {1, 5, 40}}, "a@0 b@0 a@1 a=0 b=0"},
    {"an evicted task waits where twice its use does not fit", 4, 100,
     {{2, 1, 10, 1, KILLED, .peak = 31}, {1, 5, 40}}, "a@0 b@0 b=0 a@5 a=0"},

    {"a queued task can be withdrawn", 1, 0, {{4, 1, .then = "withdraw c"}, {3, 1}, {2, 1}, {1, 1}},
     "a@0 a=0 -c b@1 b=0 d@2 d=0"},
    {"a running task cannot be withdrawn", 2, 0, {{2, 1, .then = "withdraw b"}, {1, 2}},
     "a@0 b@0 a=0 !b b=0"},
    {"a finished task cannot be withdrawn", 1, 0, {{2, 1}, {1, 1, .then = "withdraw a"}},
     "a@0 a=0 b@1 b=0 !a"},
    {"a task that waits for its retry can be withdrawn", 2, 100,
     {{2, 1, 10, 1, KILLED}, {1, 2, 10, .then = "withdraw a"}}, "a@0 b@0 b=0 -a"},
    {"a task in the remote queue can be withdrawn", 1, 0,
     {{2, 1, .remote = "o", .then = "withdraw b"}, {1, 1, .remote = "o"}}, "a^ a=0 -b"},

    {"a cancelled task leaves the queue", 1, 0, {{3, 1, .then = "cancel b"}, {2, 1}, {1, 1}},
     "a@0 a=0 b=-1 c@1 c=0"},
    {"a cancelled task is killed, and not retried", 2, 100,
     {{4, 1, .then = "cancel b"}, {3, 9, 10}, {2, 5}, {1, 1}}, "a@0 b@0 a=0 c@1 b=-1 d@1 d=0 c=0"},
    {"cancelling a finished task does nothing", 1, 0, {{2, 1}, {1, 1, .then = "cancel a"}},
     "a@0 a=0 b@1 b=0"},

    {"stopping cancels the queue and lets running tasks finish", 2, 0,
     {{4, 1, .then = "stop"}, {3, 5}, {2, 1}, {1, 1}}, "a@0 b@0 a=0 c=-1 d=-1 b=0"},
    {"a task submitted after the stop is cancelled", 2, 0,
     {{2, 1, .then = "stop"}, {1, 2, .then = "submit c"}, {1, 1, .later = true}},
     "a@0 b@0 a=0 b=0 c=-1"},
    {"a stopped pool retries nothing", 2, 100, {{2, 1, 10, .then = "stop"}, {1, 2, 10, 1, KILLED}},
     "a@0 b@0 a=0 b=-1"},
    {"stopping cancels the remote queue", 1, 0,
     {{2, 1, .remote = "o", .then = "stop"}, {1, 1, .remote = "o"}}, "a^ a=0 b=-1"},
    {"a signal cancels running tasks too, and closes the remote executor", 2, 0,
     {{3, 1, .then = "interrupt"}, {2, 5}, {1, 1}}, "a@0 b@0 a=0 closed c=-1 b=-1"},

    {"only wanted tasks go to the remote executor", 1, 0, {{2, 1}, {1, 1, .remote = "o"}},
     "b^ a@0 b=0 a=0"},
    {"a wanted task waits for the remote executor", 4, 0,
     {{1, 1, .remote = "o"}, {2, 1, .remote = "o"}}, "b^ b=0 a^ a=0"},
    {"a task given back for a retry is offered again", 1, 0, {{1, 1, .remote = "rro"}},
     "a^ a^ a^ a=0"},
    {"a declined task runs here", 1, 0, {{1, 1, .remote = "rd"}}, "a^ a^ a@0 a=0"},
    {"a declined task keeps its priority", 1, 0, {{3, 1}, {1, 1}, {2, 1, .remote = "d"}},
     "c^ a@0 a=0 c@1 c=0 b@2 b=0"},
    {"a declined task stays here for its retry", 1, 100, {{1, 1, 10, 1, KILLED, .remote = "d"}},
     "a^ a@0 a@1 a=0"},
    {"queued tasks come here when the remote executor goes away", 1, 0,
     {{2, 1, .remote = "o", .then = "offline"}, {1, 1, .remote = "o"}}, "a^ a=0 b@0 b=0"},
    {"queued tasks leave when the remote executor arrives", 1, 0,
     {{2, 1, .remote = "o", .then = "online"}, {1, 1, .remote = "o"}}, "a@0 a=0 b^ b=0", true},
};
/* clang-format on */

static struct Scene {
    const Row *row;
    Pool *pool;
    Task *tasks[MAX_TASKS], *remote_task;
    int attempts[MAX_TASKS], remote_attempts[MAX_TASKS];
    bool online, was_online;
    int64_t start;
    Strs log;
} scene;

#define LOG(...) VEC_PUSH(arena, &scene.log, str_format(arena, __VA_ARGS__))

static int index_of(const Command *command) {
    return *command->argv.items[0] - 'a';
}

static void run(void *context, Arena *task_arena, const Command *command, Outcome *outcome) {
    (void)context, (void)task_arena;
    int i = index_of(command);
    const Spec *spec = &scene.row->tasks[i];
    LOG("%c@%d%s", 'a' + i, (int)((clock_now() - scene.start) / MILLISECOND),
        command->argv.len > 1 ? command->argv.items[1] : "");
    /* An attempt must not find the output of the attempt before it. */
    assert_false(file_exists(command->argv.items[0]));
    assert_true(file_write(command->argv.items[0], bytes_of("partial"), NULL));
    outcome->usage.cpu = spec->ms * MILLISECOND;
    if (scene.attempts[i]++ < spec->failures) {
        outcome->status = spec->status;
        outcome->err = bytes_of(spec->err ? spec->err : "");
        outcome->usage.peak_memory = spec->peak;
    }
}

static void submit(int i);

static void on_done(void *context, const Outcome *outcome) {
    const Spec *spec = context;
    const char *then = spec->then ? spec->then : "", *name;
    LOG("%c=%d", 'a' + (int)(spec - scene.row->tasks), outcome->status);
    if (str_eq(then, "stop"))
        pool_stop(scene.pool);
    else if (str_eq(then, "interrupt"))
        pool_interrupt(scene.pool, SIGINT);
    else if (str_among(then, "online offline"))
        scene.online = str_eq(then, "online");
    else if ((name = str_after(then, "submit ")))
        submit(*name - 'a');
    else if ((name = str_after(then, "cancel ")))
        pool_cancel(scene.pool, scene.tasks[*name - 'a']);
    else if ((name = str_after(then, "withdraw ")))
        LOG("%c%s", pool_withdraw(scene.pool, scene.tasks[*name - 'a']) ? '-' : '!', name);
}

static int count_useful(const Requirements *requirements) {
    return scene.row->tasks[*requirements->outputs.items[0] - 'a'].useful;
}

static void submit(int i) {
    const Spec *spec = &scene.row->tasks[i];
    Strs name = str_split(arena, str_format(arena, "%c", 'a' + i), " ");
    Requirements requirements = {
        spec->priority,
        spec->ms * MILLISECOND,
        .memory = spec->memory,
        .heavy = spec->remote || spec->heavy,
        .outputs = name,
        .threads = {spec->threads, spec->useful ? "x" : NULL, count_useful}};
    scene.tasks[i] = pool_submit(scene.pool, arena, (Command){.argv = name}, requirements, on_done,
                                 (void *)spec);
}

static Lack remote_try_start(Executor *executor, Task *task) {
    (void)executor;
    if (scene.remote_task)
        return LACKS_SLURM_CPU;
    LOG("%s^", task->command.argv.items[0]);
    scene.remote_task = task;
    return LACKS_NOTHING;
}

static bool remote_poll(Executor *executor, Result *result) {
    (void)executor;
    if (!scene.remote_task)
        return false;
    int i = index_of(&scene.remote_task->command);
    char answer = scene.row->tasks[i].remote[scene.remote_attempts[i]++];
    assert_true(answer);
    *result = (Result){scene.remote_task, .kind = answer == 'o'   ? RESULT_RAN
                                                  : answer == 'r' ? RESULT_RETRY
                                                                  : RESULT_DECLINED};
    scene.remote_task = NULL;
    return true;
}

static Capacity remote_capacity(const Executor *executor) {
    (void)executor;
    return (Capacity){1, .shared_folder = "/shared"};
}

static void remote_close(Executor *executor) {
    (void)executor;
    LOG("closed");
}

static bool remote_wants(const Executor *executor, const Task *task) {
    (void)executor;
    return scene.online && task->requirements.heavy;
}

static bool remote_update(Executor *executor, bool has_queued_tasks) {
    (void)executor, (void)has_queued_tasks;
    bool changed = scene.online != scene.was_online;
    scene.was_online = scene.online;
    return changed;
}

static void check_row(void **state) {
    static Executor remote = {remote_try_start, remote_poll,  remote_capacity,
                              remote_close,     remote_wants, .update = remote_update};
    const Row *row = *state;
    Executor *executors[] = {
        &remote, fake_executor_new(arena, row->slots, row->memory ? row->memory : 1000, run, NULL)};
    scene = (struct Scene){row, pool_new(arena, executors, 2), .online = !row->offline,
                           .was_online = !row->offline, .start = clock_now()};
    assert_int_equal(pool_limit(scene.pool), row->slots + 1);
    assert_string_equal(pool_shared_folder(scene.pool), "/shared");
    for (int i = 0; i < MAX_TASKS && row->tasks[i].ms; i++)
        if (!row->tasks[i].later)
            submit(i);
    for (int steps = 0; pool_step(scene.pool, true); steps++)
        assert_in_range(steps, 0, 100);
    assert_string_equal(strs_join(arena, scene.log, " "), row->log);
    assert_int_equal(pool_running(scene.pool), 0);
    pool_free(scene.pool);
}

static void say_hello(void *context, Arena *task_arena, const Command *command, Outcome *outcome) {
    (void)context, (void)task_arena, (void)command;
    outcome->out = bytes_of("hello");
}

static void keep_outcome(void *context, const Outcome *outcome) {
    *(Outcome *)context = *outcome;
}

TEST(an_outcome_arrives_in_a_later_step_with_its_times) {
    Pool *pool = fake_pool_open(arena, 3, say_hello, NULL);
    int64_t start = clock_now();
    Outcome outcome = {.status = 99};
    assert_int_equal(pool_width(pool), 7);
    assert_null(pool_shared_folder(pool));
    pool_submit(pool, arena, (Command){0}, (Requirements){0}, keep_outcome, &outcome);
    assert_true(pool_step(pool, true));
    assert_int_equal(pool_running(pool), 1);
    assert_int_equal(outcome.status, 99);
    assert_true(pool_step(pool, true));
    assert_string_equal(outcome.out.data, "hello");
    assert_int_equal(outcome.usage.started, start);
    assert_int_equal(clock_now(), start + MILLISECOND);
    assert_false(pool_step(pool, true));
    pool_free(pool);
}

TEST(a_caller_can_watch_a_task_that_has_not_ended) {
    Pool *pool = fake_pool_open(arena, 3, say_hello, NULL);
    Outcome outcome = {.status = 99};
    Task *task = pool_submit(pool, arena, (Command){0}, (Requirements){0}, keep_outcome, &outcome);
    assert_int_equal(pool_idle(pool), 2);
    assert_false(pool_has_started(pool, task));
    pool_step(pool, true);
    assert_int_equal(pool_idle(pool), 2);
    assert_true(pool_has_started(pool, task));
    pool_poll_within(pool, 0);
    pool_step(pool, true);
    assert_int_equal(outcome.status, 99);
    pool_step(pool, true);
    assert_int_equal(outcome.status, 0);
    assert_int_equal(pool_idle(pool), 3);
    pool_free(pool);
}

static void let_go(void *pool) {
    pool_hold(pool, -1);
}

TEST(a_held_pool_runs_its_loop_until_it_is_let_go) {
    Pool *pool = fake_pool_open(arena, 1, say_hello, NULL);
    pool_hold(pool, 1);
    loop_wake_on(pool_loop(pool), -1, 0, let_go, pool);
    assert_true(pool_step(pool, true));
    assert_false(pool_step(pool, true));
    pool_free(pool);
}

int main(void) {
    struct CMUnitTest tests[3 + COUNT(ROWS)] = {
        ENTRY(a_caller_can_watch_a_task_that_has_not_ended),
        ENTRY(an_outcome_arrives_in_a_later_step_with_its_times),
        ENTRY(a_held_pool_runs_its_loop_until_it_is_let_go)};
    for (size_t i = 0; i < COUNT(ROWS); i++)
        tests[3 + i] = (struct CMUnitTest){ROWS[i].name, check_row, unit_setup, unit_teardown,
                                           (void *)&ROWS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
