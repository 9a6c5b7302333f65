/* cubuild matrix */
#include "build/runner.h"
#include "cli/cells.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/test.h"
#include "test/choice.h"

#include <ctype.h>
#include <stdio.h>

static bool check_options(const Options *options, Error *err) {
    if (options->words.len > 1)
        return error_set(err, STATUS_USAGE, "matrix takes one name; choose cells with --cell");
    if (options->format && !str_among(options->format, "json github gitlab"))
        return error_set(err, STATUS_USAGE, "--format takes json, github or gitlab, not '%s'",
                         options->format);
    if (options->format && (options->build || options->test))
        return error_set(err, STATUS_USAGE, "--format only lists; leave out --build and --test");
    if (!options->test && (options->junit || options->require_gpu))
        return error_set(err, STATUS_USAGE, "--junit and --require-gpu need --test");
    return true;
}

/* One for each cell that has a graph. */
static Builds plan_builds(Arena *arena, const Options *options, Cells cells) {
    Builds builds = {0};
    VEC_EACH (cell, cells) {
        if (!cell->graph)
            continue;
        FileIds goals =
            (options->test ? graph_test_files : graph_default_files)(arena, cell->graph);
        VEC_PUSH(arena, &builds, (Build){cell->graph, goals, cell->name, .lock = cell->lock});
    }
    return builds;
}

/* Without -k a cell stops at its first failure, and the others go on. */
static int build_cells(Arena *arena, const Options *options, Builds builds) {
    RunOptions run = cli_run_options(options, builds.len ? builds.items[0].lock : 0);
    return builds.len ? runner_build_all(arena, builds, &run) : STATUS_OK;
}

static Suite suite_of(Arena *arena, const Cell *cell, const Build *build) {
    Suite suite = {cell->name, true, .problem = cell->problem};
    if (!build)
        return suite;
    if (build->first_failure)
        suite.problem = build->first_failure;
    else if (build->unfinished)
        suite.problem = "its build did not run to the end";
    else if (!suite.problem)
        suite.results = choice_all(arena, build->graph);
    return suite;
}

static bool has_failed(const Suite *suite) {
    return suite->problem || suite->counts[TEST_FAILED];
}

static const char *detail_of(Arena *arena, const Options *options, const Suite *suite) {
    if (suite->problem)
        return str_replace(arena, suite->problem, "\n", " ");
    if (options->dry_run)
        return "configured";
    if (!options->test)
        return "built";
    return suite->results.len ? suite_summary(arena, suite->counts) : "built; it has no test";
}

/* Returns how many cells failed. */
static size_t print_table(Arena *arena, const Options *options, Cells cells, Suites suites) {
    int width = (int)strlen("cell");
    VEC_EACH (cell, cells)
        width = (int)strlen(cell->name) > width ? (int)strlen(cell->name) : width;
    printf("\n%-*s  %-12s  detail\n", width, "cell", "result");
    size_t failed = 0;
    for (size_t i = 0; i < cells.len; i++) {
        const Suite *suite = &suites.items[i];
        const char *result = cells.items[i].problem ? "CANNOT BUILD"
                             : has_failed(suite)    ? "FAILED"
                                                    : "ok";
        printf("%-*s  %-12s  %s\n", width, suite->name, result, detail_of(arena, options, suite));
        failed += has_failed(suite);
    }
    printf("cubuild: %zu of %zu cell%s ok\n", cells.len - failed, cells.len,
           cells.len == 1 ? "" : "s");
    return failed;
}

static int run_cells(Arena *arena, const Options *options, Strs arguments) {
    const char *junit = cli_claim_junit(arena, options);
    Cells cells = {0};
    Error err;
    if (!cells_list(arena, options, &cells, &err))
        return error_report(&err);
    cells_configure(arena, cells);
    Builds builds = plan_builds(arena, options, cells);
    int status = build_cells(arena, options, builds);
    cells_unlock(cells);
    if (status == STATUS_USAGE)
        return status;
    Suites suites = {ARENA_ARRAY(arena, Suite, cells.len), cells.len, cells.len};
    const Build *build = builds.items;
    for (size_t i = 0; i < cells.len; i++)
        suites.items[i] = suite_of(arena, &cells.items[i], cells.items[i].graph ? build++ : NULL);
    TestWords words = {.arguments = arguments};
    status = options->test ? cli_run_suites(arena, options, suites, words, junit) : STATUS_OK;
    if (!cells.len)
        puts("cubuild: this shard has no cell");
    else if (status != STATUS_USAGE && print_table(arena, options, cells, suites))
        return STATUS_FAILED;
    return status;
}

/* Takes the arguments for the tests out of the words. "--" used to do no more than end the
 * options, so the matrix's name may follow it, alone. */
static Strs take_arguments(Options *options) {
    Strs words = options->words;
    if (!options->test || (words.len == 1 && isalnum((unsigned char)*words.items[0])))
        return (Strs){0};
    TestWords split = cli_split_words(options);
    options->words = split.choices;
    return split.arguments;
}

int cli_matrix(Arena *arena, const Options *typed) {
    Options own = *typed, *options = &own;
    Strs arguments = take_arguments(options);
    Error err;
    if (!check_options(options, &err))
        return error_report(&err);
    return options->build || options->test ? run_cells(arena, options, arguments)
                                           : configure_print(arena, options, "rules.matrix.list");
}
