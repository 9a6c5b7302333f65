/* cubuild test */
#include "cli/test.h"

#include "base/path.h"
#include "base/shell.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/folder.h"
#include "graph/saved.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/lock.h"

#include <regex.h>
#include <stdio.h>
#include <unistd.h>

const char *cli_claim_junit(Arena *arena, const Options *options) {
    if (!options->junit || options->dry_run)
        return NULL;
    const char *here = folder_current(arena);
    const char *path = here ? path_resolve(arena, here, options->junit) : options->junit;
    if (file_can_be_replaced(arena, path))
        unlink(path);
    return path;
}

int cli_run_suites(Arena *arena, const Options *options, Suites suites, const char *junit) {
    size_t count = 0;
    VEC_EACH (suite, suites) {
        count += suite->results.len;
        for (size_t i = 0; options->dry_run && i < suite->results.len; i++) {
            const Test *test = suite->results.items[i].test;
            printf("TEST %s%s%s\n", suite->is_cell ? suite->name : "", suite->is_cell ? ": " : "",
                   test->name);
            if (options->verbose)
                puts(shell_join(arena, test->argv));
        }
    }
    TestOptions how = {options->pool.jobs, options->verbose, options->require_gpu};
    int status = count && !options->dry_run ? suites_run(arena, suites, &how) : STATUS_OK;
    Error err;
    if (status != STATUS_USAGE && junit && !suites_write_junit(arena, suites, junit, &err))
        return error_report(&err);
    return status;
}

/* A pattern that is a test's whole name means that test alone. */
static bool mark_matches(Arena *arena, const Graph *graph, const char *pattern, bool *chosen,
                         Error *err) {
    Strs names = {0};
    VEC_EACH (test, graph->tests) {
        if (str_eq(test->name, pattern))
            return chosen[test - graph->tests.items] = true;
        if (names.len <= 20)
            VEC_PUSH(arena, &names, names.len < 20 ? test->name : "...");
    }
    regex_t regex;
    int code = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (code) {
        char problem[128];
        regerror(code, &regex, problem, sizeof problem);
        return error_set(err, STATUS_USAGE, "'%s' is no regular expression: %s", pattern, problem);
    }
    bool any = false;
    VEC_EACH (test, graph->tests)
        if (regexec(&regex, test->name, 0, NULL, 0) == 0)
            any = chosen[test - graph->tests.items] = true;
    regfree(&regex);
    return any || error_set(err, STATUS_USAGE, "no test matches '%s'; the tests are: %s", pattern,
                            strs_join(arena, names, ", "));
}

static bool choose(Arena *arena, const Graph *graph, Strs patterns, Suite *suite, Error *err) {
    if (!graph->tests.len)
        return error_set(err, STATUS_USAGE, "cubuild.lua declares no test");
    bool *chosen = ARENA_ARRAY(arena, bool, graph->tests.len);
    VEC_EACH (pattern, patterns)
        if (!mark_matches(arena, graph, *pattern, chosen, err))
            return false;
    for (size_t i = 0; i < graph->tests.len; i++)
        if (chosen[i] || !patterns.len)
            VEC_PUSH(arena, &suite->results, (TestResult){.test = &graph->tests.items[i]});
    return true;
}

static bool choose_saved(Arena *arena, const Options *options, Suite *suite, Error *err) {
    if (!folder_check_trust(arena, options, err))
        return false;
    const Graph *graph =
        graph_load(arena, path_join(arena, options->build_dir, STATE_FOLDER "/graph"));
    if (!graph || !str_eq(graph->build_dir, options->build_dir))
        return error_set(err, STATUS_USAGE, "nothing is built in %s; leave out --no-build",
                         path_display(options->build_dir, options->root));
    return choose(arena, graph, options->words, suite, err);
}

/* `watch --test` takes targets too. Puts in `goals` those whose names choose no test, and returns
 * the other words. */
static Strs take_targets(Arena *arena, Graph *graph, Strs words, FileIds *goals) {
    Strs patterns = {0};
    bool *unused = ARENA_ARRAY(arena, bool, graph->tests.len);
    VEC_EACH (word, words)
        if (mark_matches(arena, graph, *word, unused, NULL) ||
            !cli_add_goal(arena, graph, *word, goals, NULL))
            VEC_PUSH(arena, &patterns, *word);
    return patterns;
}

static bool choose_and_build(Arena *arena, const Options *options, Suite *suite, Error *err) {
    int lock = cli_lock_build_folder(arena, options, err);
    Graph *graph = lock == LOCK_FAILED ? NULL : configure_load(arena, options, err);
    FileIds goals = graph ? graph_default_files(arena, graph) : (FileIds){0};
    Strs patterns = graph && options->round ? take_targets(arena, graph, options->words, &goals)
                                            : options->words;
    bool ok = graph && choose(arena, graph, patterns, suite, err);
    if (ok) {
        VEC_EACH (result, suite->results)
            VEC_EACH (file, result->test->needs)
                VEC_PUSH(arena, &goals, *file);
        int status = cli_run_goals(arena, options, graph, goals, lock);
        if (status == STATUS_FAILED)
            *suite = (Suite){suite->name, .problem = "the build failed"};
        else if (status)
            ok = error_set(err, status, "no test was run");
    }
    lock_release(lock);
    return ok;
}

int cli_test(Arena *arena, const Options *options) {
    const char *junit = cli_claim_junit(arena, options);
    Suite suite = {.name = path_base(options->root)};
    Error err;
    if (!(options->no_build ? choose_saved : choose_and_build)(arena, options, &suite, &err))
        return error_report(&err);
    int status = cli_run_suites(arena, options, (Suites){&suite, 1, 0}, junit);
    return suite.problem ? STATUS_FAILED : status;
}
