/* An object's history. A run is written as three characters: its command, its stage's label and its
 * context. A '-' is an unset digest. */
#include "store/records.h"
#include "unit.h"

static const Digest KEY = {1, 2};

static Digest digest(int letter) {
    return (Digest){letter == '-' ? 0 : (uint64_t)letter, 0};
}

static History parse(const char *text) {
    History history = {0};
    Strs words = str_split(arena, text, " ");
    VEC_EACH (word, words) {
        const char *run = *word;
        VEC_PUSH(arena, &history,
                 (LastRun){arena_copy(arena, run + 1, 1), 900, 300, digest(run[2]), digest('k'),
                           digest(run[0])});
    }
    return history;
}

static const char *show_run(const LastRun *run) {
    assert_int_equal(run->nanoseconds, 900);
    assert_int_equal(run->probe_nanoseconds, 300);
    assert_true(digest_eq(run->key, digest('k')));
    int command = digest_is_set(run->command) ? (int)run->command.low : '-';
    return str_format(arena, "%c%s%c", command, run->label, (int)run->context.low);
}

static const char *show(History history) {
    Strs words = {0};
    VEC_EACH (run, history)
        VEC_PUSH(arena, &words, show_run(run));
    return strs_join(arena, words, " ");
}

/* These two follow release 0.1.0, whose histories name no commands. */

static void store_as_released(Cache *cache, History history) {
    Buf buf = buf_new(arena);
    put_number(&buf, history.len);
    VEC_EACH (run, history) {
        put_str(&buf, run->label);
        put_number(&buf, (uint64_t)run->nanoseconds);
        put_number(&buf, (uint64_t)run->probe_nanoseconds);
        put_digest(&buf, run->context);
        put_digest(&buf, run->key);
    }
    cache_put(cache, KEY, buf_bytes(&buf));
}

static History load_as_released(Cache *cache) {
    Reader reader = cache_get(cache, arena, KEY);
    History history = {0};
    for (size_t count = record_get_count(&reader); count && !reader.failed; count--) {
        LastRun run = {.label = get_str(&reader)};
        run.nanoseconds = (int64_t)get_number(&reader);
        run.probe_nanoseconds = (int64_t)get_number(&reader);
        run.context = get_digest(&reader);
        run.key = get_digest(&reader);
        VEC_PUSH(arena, &history, run);
    }
    return history;
}

typedef struct {
    const char *name;
    const char *released; /* what is there at first, or NULL */
    const char *compiles; /* the runs of each, oldest first, with commas between compiles */
    const char *expected;
} AddRow;

#define SIXTEEN "Ax1 Ay1,Bx1 By1,Cx1,Dx1,Ex1,Fx1,Gx1,Hx1,Ix1,Jx1,Kx1,Lx1,Mx1,Nx1,Ox1,Px1"
#define P_TO_C "Px1 Ox1 Nx1 Mx1 Lx1 Kx1 Jx1 Ix1 Hx1 Gx1 Fx1 Ex1 Dx1 Cx1"

static const AddRow ADDS[] = {
    {"a missing history is empty", NULL, "", ""},
    {"a command's runs keep their order", NULL, "Ax1 Ay2", "Ax1 Ay2"},
    {"one command does not overwrite another", NULL, "Ax1 Ay1,Bx2", "Bx2 Ax1 Ay1"},
    {"a command replaces all of its own runs", NULL, "Ax1 Ay1,Bx2,Ax3", "Ax3 Bx2"},
    {"a compile without runs changes nothing", NULL, "Ax1, ", "Ax1"},
    {"sixteen commands are kept", NULL, SIXTEEN, P_TO_C " Bx1 By1 Ax1 Ay1"},
    {"a seventeenth drops the oldest", NULL, SIXTEEN ",Qx1", "Qx1 " P_TO_C " Bx1 By1"},
    {"a repeated command drops none", NULL, SIXTEEN ",Bx2", "Bx2 " P_TO_C " Ax1 Ay1"},
    {"a history in the released layout loads", "-x1 -y2", "", "-x1 -y2"},
    {"released runs stay behind new ones", "-x1 -y2", "Ax3,Bx4", "Bx4 Ax3 -x1 -y2"},
};

static void test_add(void **state) {
    const AddRow *row = *state;
    Cache cache = {.arena = arena, .dir = "cache", .limit = UINT32_MAX};
    if (row->released)
        store_as_released(&cache, parse(row->released));
    Strs compiles = str_split(arena, row->compiles, ",");
    VEC_EACH (compile, compiles) {
        History runs = parse(*compile);
        VEC_EACH (run, runs)
            run->command = (Digest){0};
        history_add(&cache, KEY, digest(runs.len ? **compile : 'A'), runs);
    }
    History history = history_load(&cache, arena, KEY);
    assert_string_equal(show(history), row->expected);
    /* The released reader sees the same runs, without their commands. */
    VEC_EACH (run, history)
        run->command = (Digest){0};
    assert_string_equal(show(load_as_released(&cache)), show(history));
}

typedef struct {
    const char *name, *history, *wanted, *expected;
} FindRow;

static const FindRow FINDS[] = {
    {"an empty history has no run", "", "Ax1", "none"},
    {"a command's own run comes before a newer one", "Bx1 Ay1 Ax1", "Ax1", "Ax1"},
    {"a new command takes the newest run", "Cx1 Bx1", "Ax1", "Cx1"},
    {"another stage's run does not fit", "Ay1", "Ax1", "none"},
    {"a run with other tools or options does not fit", "Ax2", "Ax1", "none"},
    {"the context counts for more than the command", "Ax2 Cx3 Bx1", "Ax1", "Bx1"},
    {"an unset context fits any run", "Bx1 Ax2", "Ax-", "Ax2"},
    {"a released run serves any command", "Bx2 -x1", "Ax1", "-x1"},
};

static void test_find(void **state) {
    const FindRow *row = *state;
    const char *wanted = row->wanted, label[] = {wanted[1], 0};
    const LastRun *run =
        history_find(parse(row->history), label, digest(wanted[0]), digest(wanted[2]));
    assert_string_equal(run ? show_run(run) : "none", row->expected);
}

int main(void) {
    Arena *list = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_ISOLATED_ROWS(list, tests, ADDS, test_add);
    ADD_ISOLATED_ROWS(list, tests, FINDS, test_find);
    int failed = _cmocka_run_group_tests("history", tests.items, tests.len, NULL, NULL);
    arena_free(list);
    return failed;
}
