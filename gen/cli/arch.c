/* cubuild arch */
#include "cli/cli.h"
#include "cli/configure.h"

int cli_arch(Arena *arena, const Options *options) {
    return configure_print(arena, options, "rules.commands.arch");
}
