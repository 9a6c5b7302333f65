/* The record of a build, its analysis and the simulation, on builds whose answers are known. */
#include "unit.h"

#include "os/clock.h"
#include "report/forms.h"
#include "report/shown.h"

#define DATE (1700000000 * SECOND)

static ActionRun action(uint32_t id, const char *label) {
    return (ActionRun){id, .verb = "CUDA", .label = label, .ending = ENDING_OK, .opened = DATE};
}

/* `needs` is a digit for each earlier stage. With no `seconds` it is a reused one. */
static StageRun *stage(ActionRun *run, const char *label, int start, int seconds,
                       const char *needs) {
    StageRun added = {label,
                      !seconds,
                      DATE + start * SECOND,
                      seconds * SECOND,
                      seconds * SECOND,
                      .memory = seconds ? 100 : 0};
    for (; *needs; needs++)
        VEC_PUSH(arena, &added.needs, (uint32_t)(*needs - '0'));
    VEC_PUSH(arena, &run->stages, added);
    return &run->stages.items[run->stages.len - 1];
}

static ActionRun command(uint32_t id, int start, int seconds) {
    ActionRun run = action(id, str_format(arena, "%u.cu", id));
    stage(&run, "link", start, seconds, "");
    return run;
}

/* 20 s of work. Its longest chain is 1 + 4 + 2 + 1 = 8 s. */
static ActionRun three_architectures(uint32_t id) {
    ActionRun run = action(id, "a.cu");
    stage(&run, "preprocess 900", 0, 1, "");
    stage(&run, "cicc compute_80", 1, 4, "0");
    stage(&run, "cicc compute_86", 1, 4, "0");
    stage(&run, "cicc compute_90a", 5, 4, "0");
    stage(&run, "ptxas sm_80", 5, 2, "1");
    stage(&run, "ptxas sm_86", 7, 2, "2");
    stage(&run, "ptxas sm_90a", 9, 2, "3");
    stage(&run, "host compile", 11, 1, "456");
    return run;
}

static Bytes encode(const ActionRun *runs, size_t count, int64_t own_cpu) {
    Recording whole = {"/project", .slots = 2, .cores = 2, .date = DATE, .own_cpu = own_cpu};
    Buf entries = buf_new(arena);
    record_put_opening(&entries, &whole);
    for (size_t i = 0; i < count; i++)
        record_put_action(&entries, &runs[i]);
    record_put_closing(&entries, &whole);
    return record_chunk(arena, buf_bytes(&entries));
}

static Recording *decode(Bytes file) {
    Recording *recording = ARENA_NEW(arena, Recording);
    assert_true(record_read(arena, file, "record", recording, NULL));
    return recording;
}

#define RECORDED(runs) decode(encode(runs, COUNT(runs), 0))
#define assert_takes(recording, model, cores, milliseconds)                                        \
    assert_int_equal((simulate(recording, model, cores).wall + 1000) / MILLISECOND, milliseconds)

TEST(one_source_spreads_by_stages_and_not_by_files) {
    ActionRun runs[] = {three_architectures(1)};
    const Recording *recording = RECORDED(runs);
    for (Model model = 0; model < MODEL_COUNT; model++)
        assert_takes(recording, model, 1, 20000);
    assert_takes(recording, MODEL_STAGES, 2, 12000);
    assert_takes(recording, MODEL_STAGES, 256, 8000);
    assert_takes(recording, MODEL_FILES, 256, 20000);
    /* Three processes on two cores: 1 + 6 * 3 / 2 + 1. */
    assert_takes(recording, MODEL_THREADS, 2, 11000);
    assert_takes(recording, MODEL_THREADS, 256, 8000);
    assert_int_equal(simulate(recording, MODEL_STAGES, 2).memory, 200);
    assert_int_equal(simulate(recording, MODEL_STAGES, 256).memory, 300);
}

TEST(the_longest_chain_goes_first) {
    /* In the record's order, or by their own times, 1 and 2 would go first, and it would take 8. */
    ActionRun runs[] = {command(1, 0, 2), command(2, 0, 2), command(3, 2, 1), command(4, 3, 5)};
    VEC_PUSH(arena, &runs[2].dependants, 4);
    for (Model model = 0; model < MODEL_COUNT; model++) {
        assert_takes(RECORDED(runs), model, 2, 6000);
        assert_takes(RECORDED(runs), model, 64, 6000);
    }
}

TEST(only_about_two_files_for_a_core_are_open) {
    /* A stage of 11 s goes before those of 6 s, but its file has less work than one with two of
     * them. On two cores it starts at once as the fifth file, and after the first as the sixth. */
    ActionRun runs[6] = {action(1, "long.cu")};
    stage(&runs[0], "cicc", 0, 11, "")->memory = 1000;
    for (uint32_t i = 1; i < COUNT(runs); i++) {
        runs[i] = action(i + 1, "wide.cu");
        for (int j = 0; j < 2; j++)
            stage(&runs[i], "cicc", 0, 6, "")->memory = i == 1 ? 500 : 100;
    }
    /* The memory tells what ran beside it. */
    assert_int_equal(simulate(decode(encode(runs, 5, 0)), MODEL_STAGES, 2).memory, 1500);
    assert_int_equal(simulate(decode(encode(runs, 6, 0)), MODEL_STAGES, 2).memory, 1100);
}

TEST(reused_stages_and_skipped_actions_pass_the_order_on) {
    ActionRun runs[] = {action(1, "a.cu"), action(2, "lib.a"), command(3, 5, 2)};
    stage(&runs[0], "preprocess", 0, 1, "");
    stage(&runs[0], "cicc compute_80", 0, 0, "0");
    stage(&runs[0], "host compile", 1, 3, "1");
    VEC_PUSH(arena, &runs[0].dependants, 2);
    VEC_PUSH(arena, &runs[1].dependants, 3);
    for (Model model = 0; model < MODEL_COUNT; model++)
        assert_takes(RECORDED(runs), model, 16, 6000);
    Analysis analysis = analysis_new(arena, RECORDED(runs));
    assert_int_equal(analysis.critical_wall, 6 * SECOND);
    assert_int_equal(analysis.critical_path.len, 3);
    assert_int_equal(analysis.total.reused, 1);
}

TEST(the_runner_has_one_thread) {
    ActionRun runs[100];
    for (uint32_t i = 0; i < COUNT(runs); i++)
        runs[i] = command(i + 1, 0, 1);
    const Recording *recording = decode(encode(runs, COUNT(runs), 4 * SECOND));
    assert_takes(recording, MODEL_FILES, 256, 1000);
    assert_in_range(simulate(recording, MODEL_STAGES, 256).wall, 4 * SECOND, 5 * SECOND);
}

/* Whatever the graph, no schedule beats the floor, and a greedy one is within their sum. */
TEST(random_builds_keep_to_the_bounds) {
    uint32_t random = 1;
    ActionRun runs[200];
    for (uint32_t i = 0; i < COUNT(runs); i++) {
        runs[i] = action(i + 1, "a.cu");
        for (uint32_t j = 0; j < i % 7; j++) {
            random = random * 1103515245 + 12345;
            stage(&runs[i], "cicc", 0, (int)(random >> 16) % 9,
                  j ? str_format(arena, "%u", (random >> 8) % j) : "");
        }
        VEC_PUSH(arena, &runs[i].dependants, i + 2 + (random >> 20) % 60);
    }
    const Recording *recording = RECORDED(runs);
    Analysis analysis = analysis_new(arena, recording);
    int64_t work = analysis.total.wall, chain = analysis.critical_wall;
    assert_int_equal(simulate(recording, MODEL_STAGES, 1).wall, work);
    assert_int_equal(simulate(recording, MODEL_STAGES, 10000).wall, chain);
    for (unsigned cores = 2; cores < 100; cores *= 2) {
        int64_t floor = work / cores > chain ? work / cores : chain;
        assert_in_range(simulate(recording, MODEL_STAGES, cores).wall, floor, work / cores + chain);
        assert_in_range(simulate(recording, MODEL_FILES, cores).wall, floor, work);
        assert_in_range(simulate(recording, MODEL_THREADS, cores).wall, floor - 1000, work);
    }
}

static const char *rows(Tallies tallies) {
    Strs list = {0};
    VEC_EACH (row, tallies)
        VEC_PUSH(arena, &list, str_format(arena, "%s=%d", row->name, (int)(row->wall / SECOND)));
    return strs_join(arena, list, "|");
}

TEST(the_analysis_adds_up) {
    ActionRun runs[] = {three_architectures(7), command(9, 12, 3)};
    VEC_PUSH(arena, &runs[0].dependants, 9);
    runs[0].stages.items[1].memory = 700;
    runs[0].stages.items[3].memory = 650;
    runs[0].stages.items[6].wall += SECOND / 1000;
    runs[0].stages.items[7].started += SECOND / 1000;
    runs[0].stages.items[7].wall -= SECOND / 1000;
    Analysis analysis = analysis_new(arena, RECORDED(runs));
    assert_string_equal(rows(analysis.by_stage),
                        "cicc=12|ptxas=6|link=3|preprocess=1|host compile=0");
    assert_string_equal(rows(analysis.by_arch), "90a=7|80=6|86=6|host and shared=3");
    assert_string_equal(rows(analysis.by_source), "CUDA a.cu=20|CUDA 9.cu=3");
    Strs path = {0};
    VEC_EACH (slice, analysis.critical_path)
        VEC_PUSH(arena, &path, (*slice)->label);
    assert_list(path, "preprocess 900|cicc compute_90a|ptxas sm_90a|host compile|link");
    assert_int_equal(analysis.critical_wall, 11 * SECOND);
    /* The one of 650 starts just as the one of 700 ends. */
    assert_int_equal(analysis.peak_memory, 800);
    assert_int_equal(analysis.slots_used, 2);
    assert_int_equal((int)(analysis_slot_use(&analysis) * 1000), 23 * 1000 / 30);
}

TEST(headers_are_ranked_by_the_last_compile_of_each_output) {
    ActionRun runs[] = {action(0, "a.cu"), action(0, "b.cu"), action(0, "a.cu")};
    const char *own[] = {"/project/old.h", "/project/b.h", "/project/a.h"};
    for (size_t i = 0; i < COUNT(runs); i++) {
        runs[i].output = runs[i].label;
        runs[i].full_time = (int64_t)(i + 1) * SECOND;
        VEC_PUSH(arena, &runs[i].headers, (HeaderRead){"/usr/include/stdio.h", false});
        VEC_PUSH(arena, &runs[i].headers, (HeaderRead){own[i], true});
        VEC_PUSH(arena, &runs[i].headers, (HeaderRead){own[i], true});
    }
    HeaderCount count = {.arena = arena};
    headers_add_recorded(&count, RECORDED(runs));
    HeaderCosts ranked = headers_ranked(&count, "/project");
    Strs list = {0};
    VEC_EACH (cost, ranked)
        VEC_PUSH(
            arena, &list,
            str_format(arena, "%s %zu %d", cost->path, cost->compiles, (int)(cost->time / SECOND)));
    assert_list(list, "a.h 1 3|b.h 1 2|/usr/include/stdio.h 2 5");
}

TEST(a_torn_or_damaged_chunk_loses_only_itself) {
    ActionRun runs[] = {three_architectures(0)};
    Bytes chunk = encode(runs, 1, 0);
    for (size_t at = 16; at < chunk.len; at++) {
        Buf file = buf_new(arena);
        buf_add(&file, chunk.data, at);
        buf_add(&file, chunk.data, chunk.len);
        buf_add(&file, chunk.data, chunk.len);
        file.data[file.len - chunk.len + at] ^= 1;
        const Recording *recording = decode(buf_bytes(&file));
        assert_int_equal(recording->actions.len, 1);
        assert_int_equal(recording->damaged, 2);
    }
}

/* With a sound checksum, so that the entries' own checks are what is tried. */
TEST(no_byte_of_an_entry_can_break_the_report) {
    ActionRun runs[] = {three_architectures(1), command(2, 12, 1)};
    VEC_PUSH(arena, &runs[0].dependants, 2);
    VEC_PUSH(arena, &runs[1].dependants, 1);
    Buf entries = buf_new(arena);
    record_put_action(&entries, &runs[0]);
    record_put_action(&entries, &runs[1]);
    Bytes opening = encode(NULL, 0, 0);
    for (size_t bit = 0; bit < entries.len * 8; bit += 3) {
        Buf file = buf_new(arena_new());
        char *changed = arena_copy(file.arena, entries.data, entries.len);
        changed[bit / 8] = (char)(changed[bit / 8] ^ 1 << bit % 8);
        Bytes chunk = record_chunk(file.arena, (Bytes){changed, entries.len});
        buf_add(&file, opening.data, opening.len);
        buf_add(&file, chunk.data, chunk.len);
        Analysis analysis = analysis_new(file.arena, decode(buf_bytes(&file)));
        analysis_forecast(file.arena, &analysis, (Indexes){0});
        json_t *trace = json_loads(report_trace(file.arena, &analysis).data, 0, NULL);
        assert_non_null(trace);
        json_decref(trace);
        arena_free(file.arena);
    }
}

TEST(another_version_is_named) {
    Bytes chunk = encode(NULL, 0, 0);
    char *other = arena_copy(arena, chunk.data, chunk.len);
    other[16] = 9;
    Recording recording;
    Error err;
    assert_false(record_read(arena, (Bytes){other, chunk.len}, "r", &recording, &err));
    assert_string_equal(err.message,
                        "r is a record of version 9, and this cubuild reads version 1");
}

TEST(names_are_shown_as_harmless_utf8) {
    assert_string_equal(shown(arena, "<b>\"é€😀\".cu"), "<b>\"é€😀\".cu");
    assert_string_equal(shown(arena, "\033[2J\n\177\302\233"), "\\x1b[2J\\x0a\\x7f\\xc2\\x9b");
    assert_string_equal(shown(arena, "\377\200\300\257\355\240\200\364\220\200\200\342\202"),
                        "\\xff\\x80\\xc0\\xaf\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80\\xe2\\x82");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(one_source_spreads_by_stages_and_not_by_files),
        ENTRY(the_longest_chain_goes_first),
        ENTRY(only_about_two_files_for_a_core_are_open),
        ENTRY(reused_stages_and_skipped_actions_pass_the_order_on),
        ENTRY(the_runner_has_one_thread),
        ENTRY(random_builds_keep_to_the_bounds),
        ENTRY(the_analysis_adds_up),
        ENTRY(headers_are_ranked_by_the_last_compile_of_each_output),
        ENTRY(a_torn_or_damaged_chunk_loses_only_itself),
        ENTRY(no_byte_of_an_entry_can_break_the_report),
        ENTRY(another_version_is_named),
        ENTRY(names_are_shown_as_harmless_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
