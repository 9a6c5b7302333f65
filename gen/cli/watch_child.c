#include "cli/watch_child.h"

#include "base/path.h"
#include "cli/cli.h"
#include "cli/round.h"
#include "os/clock.h"
#include "os/keeper.h"
#include "os/process.h"
#include "os/terminal.h"

#include <fcntl.h>
#include <stdio.h>

/* A build has an allocation to give back, and a server that its compiler started may stay. */
static int run_round(Arena *arena, Round *round, Strs args) {
    Keeper keeper = {5 * SECOND, .spares_orphans = true};
    if (!keeper_split(&keeper))
        return keeper.worker.status;
    Options options = {.round = round};
    Error err;
    if (!options_parse(arena, args, WATCH_NAME, TAKES_ALL_OF_WATCH | TAKES_WATCH, &options, &err))
        return error_report(&err);
    round->survey.with_tests = options.test;
    return (options.test ? cli_test : options.run ? cli_run : cli_build)(arena, &options);
}

static int run_program(Arena *arena, Strs argv) {
    Keeper keeper = {.grace = 2 * SECOND};
    Terminal terminal = terminal_save();
    if (keeper_split(&keeper))
        return process_become(arena, argv);
    terminal_restore(&terminal);
    const Child *program = &keeper.worker;
    const char *name = path_base(argv.items[0]);
    if (!keeper.was_stopped && program->signal)
        fprintf(stderr, "cubuild: %s died of signal %d (%s)\n", name, program->signal,
                strsignal(program->signal));
    else if (!keeper.was_stopped && program->status)
        fprintf(stderr, "cubuild: %s ended with status %d\n", name, program->status);
    return program->status;
}

bool watch_child_claims(Strs args) {
    return args.len > 1 &&
           str_among(args.items[0], ROUND_COMMAND " " ROUND_OR_TARGET_COMMAND " " PROGRAM_COMMAND);
}

int watch_child_main(Arena *arena, Strs args) {
    if (str_eq(args.items[0], PROGRAM_COMMAND))
        return run_program(arena, (Strs){args.items + 1, args.len - 1, 0});
    Round round = {arena, .may_mean_target = str_eq(args.items[0], ROUND_OR_TARGET_COMMAND)};
    if (!str_to_count(args.items[1], &round.pipe) || fcntl(round.pipe, F_SETFD, FD_CLOEXEC) != 0)
        return STATUS_USAGE;
    return run_round(arena, &round, (Strs){args.items + 2, args.len - 2, 0});
}
