/* cubuild report */
#include "cli/cli.h"

int cli_report(Arena *arena, const Options *options) {
    (void)arena;
    Error err;
    error_set(&err, STATUS_USAGE, "no build is recorded in %s", options->build_dir);
    return error_report(&err);
}
