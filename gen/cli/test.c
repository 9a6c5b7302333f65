/* cubuild test */
#include "cli/test.h"

#include "base/path.h"
#include "base/shell.h"
#include "cli/cli.h"
#include "cli/configure.h"
#include "cli/folder.h"
#include "cli/prebuild.h"
#include "graph/saved.h"
#include "os/file.h"
#include "os/glob.h"
#include "os/lock.h"
#include "test/choice.h"
#include "test/discover.h"

#include <stdio.h>
#include <unistd.h>

const char *cli_claim_junit(Arena *arena, const Options *options) {
    if (!options->junit || options->dry_run || options->list)
        return NULL;
    const char *here = folder_current(arena);
    const char *path = here ? path_resolve(arena, here, options->junit) : options->junit;
    if (file_can_be_replaced(arena, path))
        unlink(path);
    return path;
}

TestWords cli_split_words(const Options *options) {
    Strs words = options->words;
    size_t before = words.len - options->words_after_dashes;
    if (before == words.len)
        return (TestWords){.choices = words};
    size_t first = before + str_eq(words.items[before], "--");
    return (TestWords){{words.items, before, 0}, {words.items + first, words.len - first, 0}};
}

static void print_dry_run(Arena *arena, Suites suites, const TestOptions *how) {
    VEC_EACH (suite, suites) {
        VEC_EACH (result, suite->results) {
            printf("TEST %s%s%s\n", suite->is_cell ? suite->name : "", suite->is_cell ? ": " : "",
                   result->name);
            if (how->verbose)
                puts(shell_join(arena, suite_command(arena, result, how)));
        }
    }
}

/* Standard output gets only the names. */
static int print_list(const Suite *suite) {
    int status = suite->problem ? STATUS_FAILED : STATUS_OK;
    VEC_EACH (result, suite->results) {
        if (!result->reason) {
            puts(result->name);
            continue;
        }
        fprintf(stderr, "cubuild: error: %s: %s\n", result->name, result->reason);
        if (result->output.len)
            fwrite(result->output.data, 1, result->output.len, stderr);
        status = STATUS_FAILED;
    }
    return status;
}

static size_t count_tests(Suites suites) {
    size_t count = 0;
    VEC_EACH (suite, suites)
        count += suite->results.len;
    return count;
}

static bool find_tests(Arena *arena, Suites suites, Strs patterns, const TestOptions *how,
                       Error *err) {
    if (!count_tests(suites))
        return true;
    if (!discover_tests(arena, suites, how, err))
        return false;
    if (!count_tests(suites))
        return error_set(err, STATUS_USAGE, "no program lists a test when it is given %s",
                         how->arguments.len ? shell_join(arena, how->arguments)
                                            : "this GTEST_FILTER or shard");
    VEC_EACH (suite, suites)
        if (!choice_narrow(arena, patterns, &suite->results, err))
            return false;
    return true;
}

int cli_run_suites(Arena *arena, const Options *options, Suites suites, TestWords words,
                   const char *junit) {
    TestOptions how = {options->pool.jobs, options->verbose, options->require_gpu, words.arguments};
    Error err;
    /* Nothing was built, so a program's answer could be out of date. */
    if (options->dry_run) {
        print_dry_run(arena, suites, &how);
        return STATUS_OK;
    }
    if (!find_tests(arena, suites, words.choices, &how, &err))
        return error_report(&err);
    if (options->list)
        return print_list(suites.items);
    int status = count_tests(suites) ? suites_run(arena, suites, &how) : STATUS_OK;
    if (status != STATUS_USAGE && junit && !suites_write_junit(arena, suites, junit, &err))
        return error_report(&err);
    return status;
}

/* `watch --test` takes targets too. Adds the word to `goals` if it is one, and chooses no test. */
static bool take_target(Arena *arena, const Options *options, Graph *graph, const char *word,
                        FileIds *goals) {
    return options->round && !choice_matches_declared(arena, graph, word) &&
           cli_add_goal(arena, graph, word, goals, NULL);
}

/* "--" used to do no more than end the options. A command that worked then means the same now. */
static bool all_words_choose(Arena *arena, const Options *options, Graph *graph) {
    VEC_EACH (test, graph->tests)
        if (test->framework)
            return false;
    FileIds unused = {0};
    for (size_t i = options->words.len - options->words_after_dashes; i < options->words.len; i++)
        if (!choice_matches_declared(arena, graph, options->words.items[i]) &&
            !take_target(arena, options, graph, options->words.items[i], &unused))
            return false;
    return true;
}

/* Chooses among the description's tests, and adds to `goals` what they need. */
static bool choose(Arena *arena, const Options *options, Graph *graph, Suite *suite,
                   TestWords *words, FileIds *goals, Error *err) {
    if (!graph->tests.len)
        return error_set(err, STATUS_USAGE, "cubuild.lua declares no test");
    TestWords typed = all_words_choose(arena, options, graph)
                          ? (TestWords){.choices = options->words}
                          : cli_split_words(options);
    words->arguments = typed.arguments;
    VEC_EACH (word, typed.choices)
        if (!take_target(arena, options, graph, *word, goals))
            VEC_PUSH(arena, &words->choices, *word);
    suite->results = choice_all(arena, graph);
    if (!choice_narrow(arena, words->choices, &suite->results, err))
        return false;
    VEC_EACH (result, suite->results)
        VEC_EACH (file, result->test->needs)
            VEC_PUSH(arena, goals, *file);
    return true;
}

static bool choose_saved(Arena *arena, const Options *options, Suite *suite, TestWords *words,
                         Error *err) {
    if (!folder_check_trust(arena, options, err))
        return false;
    Graph *graph = graph_load(arena, path_join(arena, options->build_dir, STATE_FOLDER "/graph"));
    if (!graph || !str_eq(graph->build_dir, options->build_dir))
        return error_set(err, STATUS_USAGE, "nothing is built in %s; leave out --no-build",
                         path_display(options->build_dir, options->root));
    return choose(arena, options, graph, suite, words, &(FileIds){0}, err);
}

static bool choose_and_build(Arena *arena, const Options *options, Suite *suite, TestWords *words,
                             Error *err) {
    int lock = cli_lock_build_folder(arena, options, err);
    Graph *graph = lock == LOCK_FAILED ? NULL : configure_load(arena, options, err);
    FileIds goals = graph ? graph_default_files(arena, graph) : (FileIds){0};
    bool ok = graph && choose(arena, options, graph, suite, words, &goals, err);
    if (ok) {
        int status =
            (options->list ? prebuild_goals : cli_run_goals)(arena, options, graph, goals, lock);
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
    TestWords words = {0};
    Error err;
    if (!(options->no_build ? choose_saved : choose_and_build)(arena, options, &suite, &words,
                                                               &err))
        return error_report(&err);
    int status = cli_run_suites(arena, options, (Suites){&suite, 1, 0}, words, junit);
    return suite.problem ? STATUS_FAILED : status;
}
