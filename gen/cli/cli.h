/* The commands. Each returns the exit status. */
#ifndef CUBUILD_CLI_CLI_H
#define CUBUILD_CLI_CLI_H

#include "build/runner.h"
#include "cli/options.h"

typedef int CommandMain(Arena *arena, const Options *options);

CommandMain cli_arch, cli_doctor, cli_init;
CommandMain cli_inspect, cli_report, cli_run, cli_show;
CommandMain cli_build, cli_cache, cli_clean, cli_gen, cli_install;

typedef VEC(unsigned) Gpus;
/* Appends what --gpu names, each as its number: 86 for sm_86. */
bool cli_parse_gpus(Arena *arena, const Options *options, Gpus *gpus, Error *err);
CommandMain cli_matrix, cli_test, cli_watch;

/* These two take their arguments raw, since they are another program's. */
int cli_launch(Arena *arena, Strs args);
int cli_wrap(Arena *arena, Strs command);
/* Appends the files of a target, or an output by its path from the root or the build folder, or
 * else the objects of a source. */
bool cli_add_goal(Arena *arena, Graph *graph, const char *name, FileIds *goals, Error *err);
RunOptions cli_run_options(const Options *options, int lock);
/* Runs the built-in runner as the options say. `lock` is the build folder's. */
int cli_run_goals(Arena *arena, const Options *options, const Graph *graph, FileIds goals,
                  int lock);

/* Creates the build folder and takes its lock (os/lock.h), after waiting for another cubuild if
 * need be. Fails, creating nothing, where there is no description. */
int cli_lock_build_folder(Arena *arena, const Options *options, Error *err);

#endif
